"""revert --note TEXT, with no change named: undoes the change that brought that text into a note."""

import shlex
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import catalog, history, tracing, wordings
from memsyncd.index.catalog import Files
from memsyncd.index.wordings import Wording
from memsyncd.model import Action, Key
from memsyncd.notes.note import Note, family
from memsyncd.notes.policy import Conflict
from memsyncd.notes.texts import added_lines
from memsyncd.notes.words import gist
from memsyncd.ops import facts
from memsyncd.ops.notes import Picked, find, located
from memsyncd.ops.undoing import Planner, Undo
from memsyncd.query import phrases
from memsyncd.query.phrases import quoted_words
from memsyncd.query.pick import only_one
from memsyncd.record.transaction import Draft
from memsyncd.session import Session

_HINT = "give more of its text, or the id of its change"


class Removal(NamedTuple):
    """Takes out a note that arrived with the text, as it stands now."""

    seqs: frozenset[int]
    picked: Picked
    folded: str
    first_text: str
    later: frozenset[str]
    """The words of the notes in its file that arrived after it."""
    old_frame: frozenset[str] | None
    """The headings that its file had before it arrived, which stay. None if all do."""
    is_new_file: bool
    force: bool = False

    @property
    def keys(self) -> Iterable[Key]:
        return [self.picked.key]

    def run(self, session: Session, draft: Draft) -> tuple[Conflict, ...]:
        key, notes = self.picked.key, draft.notes(self.picked.key)
        (head,) = find(notes, [self.picked])
        has_later = any(note.words.casefold() in self.later for note in family(notes, head)[1:])
        rest = added_lines(head.kind, self.first_text, head.text)
        if rest and self.folded not in gist(rest).casefold():
            draft[key] = session.atlas.format(key).reword(draft[key] or b"", head, rest)
            return ()
        gone = facts.parts(session.atlas, key, notes, head)
        facts.take_out(draft, key, [*self._emptied_frame(notes, gone), head], self.folded)
        if self.is_new_file and not (draft[key] or b"").strip():
            draft[key] = None
        return (Conflict(key, head.text, head.text, None),) if has_later else ()

    def _emptied_frame(self, notes: list[Note], gone: list[Note]) -> list[Note]:
        """The outermost heading or table head that is no older than the note, and is left empty."""
        top, size = gone[0], len(gone)
        while self.old_frame is not None and top.parent >= 0 and (parent := notes[top.parent]).is_frame:
            if parent.words in self.old_frame or len(family(notes, parent)) > size + 1:
                break
            top, size = parent, size + 1
        return [top] if top.is_frame else []


def plan_for_text(session: Session, planner: Planner, text: str, files: Files) -> list[Undo | Removal]:
    index, atlas, folded = session.index, session.atlas, wordings.fold(text)
    found = located(session, wordings.matching(index, text, files, wordings.CURRENT))
    if not found:
        raise _what_became_of(session, text, files)
    main = only_one(index, atlas, text, facts.as_one(atlas, list(found)), _HINT)
    steps = _steps(session, planner, main, found[main], folded)
    if isinstance(steps[-1], Undo):
        # The rewording may have brought the text into the fact's description and index line too.
        others = (
            _steps(session, planner, each, picked, folded) for each, picked in found.items() if each != main
        )
        steps += [step for other in others if isinstance(other[-1], Undo) for step in other]
    return steps


def _steps(
    session: Session, planner: Planner, wording: Wording, picked: Picked, folded: str
) -> list[Undo | Removal]:
    index, chain = session.index, list(tracing.ancestry(session.index, wording, folded))
    first, steps = chain[-1], list[Undo | Removal]()
    # A note that was merged with others is parted from them, so that they stay.
    for whole, part in pairwise(chain):
        if tracing.is_merged(index, whole):
            steps.append(planner.of_step(whole)._replace(force=True))
            picked = Picked(part.key, part.folded, None)
    if first.previous:
        undo = planner.of_step(first)._replace(force=True)
        return [*steps, undo._replace(followed={}) if steps else undo]
    old_frame, is_new_file = None, False
    if history.at_seq(index, first.born).change.action is not Action.FIRST:
        then = history.state_at(index, first.born - 1, catalog.file_with(index, picked.key))
        content = session.repository.content(then[0].after if then and not then[0].fault else None)
        old_frame = frozenset(n.words for n in session.atlas.notes(picked.key, content) if n.is_frame)
        is_new_file = content is None
    later = wordings.arrived_after(index, picked.key, first.born)
    return [
        *steps,
        Removal(frozenset({first.born}), picked, folded, first.text, later, old_frame, is_new_file),
    ]


def _what_became_of(session: Session, text: str, files: Files) -> Refused:
    """The user may want that note back or gone for good, and only they know which."""
    index = session.index
    once = wordings.matching(index, text, files, wordings.EVER)
    # A note that was removed several times is still one note to the user.
    once = list({each.folded: each for each in reversed(facts.as_one(session.atlas, once))}.values())[::-1]
    last = only_one(index, session.atlas, text, once, _HINT)
    change = history.short_id_at(index, last.died or last.born)
    back = f"memsync revert {change} --note {shlex.quote(text)}"
    now = next((each for each in tracing.descendants(index, last) if each.died is None), None)
    details = [f"then  {gist(last.text)}"]
    if not wordings.heirs(index, last):
        message = f"that note is gone already: it was removed in {change}. Nothing was changed."
        return Refused(message, f"to bring it back: {back}", tuple(details))
    hint = f"to bring those words back: {back}"
    if now:
        details.append(f"now   {gist(now.text)}  ({phrases.file_name(session.atlas, now.key)})")
        details.append(f"To remove the note as it stands: memsync forget {quoted_words(now.text)}")
    fate = "" if now else ", and has been removed since"
    return Refused(
        f"that note was reworded later, in {change}{fate}. Nothing was changed.", hint, tuple(details)
    )
