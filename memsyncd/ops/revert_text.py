"""revert --note TEXT, with no change named: undoes the change that brought that text into a note."""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import catalog, history, tracing, wordings
from memsyncd.index.catalog import Files
from memsyncd.index.wordings import Wording
from memsyncd.model import Action, Key
from memsyncd.notes.excising import without_statement
from memsyncd.notes.note import LABEL_DEPTH, Note, family
from memsyncd.notes.policy import Conflict, Selection
from memsyncd.notes.texts import added_lines
from memsyncd.notes.words import gist
from memsyncd.ops import facts
from memsyncd.ops.notes import Picked, check_is_text, find, located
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
    older: frozenset[str] = frozenset()
    """The words of notes that stand under it or explain it, but were there before it. They stay."""
    later: frozenset[str] = frozenset()
    """The words of notes that were nested in it later."""
    old_frame: frozenset[str] | None = None
    """The headings that its file had before it arrived, which stay. None if all do."""
    is_new_file: bool = False
    is_part: bool = False
    """It has been merged with other notes, so only its own sentences or clauses go."""
    force: bool = False

    @property
    def keys(self) -> Iterable[Key]:
        return [self.picked.key]

    def run(self, session: Session, draft: Draft) -> tuple[Conflict, ...]:
        key, notes = self.picked.key, draft.notes(self.picked.key)
        (head,) = find(notes, [self._picked_in(draft)])
        if self.is_part:
            rest = without_statement(head.text, gist(self.first_text))
        else:
            rest = added_lines(head.kind, self.first_text, head.text)
        if rest and not (self.folded and self.folded in gist(rest).casefold()):
            check_is_text([head], draft[key])
            draft[key] = session.atlas.format(key).reword(draft[key] or b"", head, rest)
            return ()
        gone = [note for note in facts.parts(session.atlas, key, notes, head) if note.words not in self.older]
        facts.take_out(draft, key, [head], self.folded, also=self._emptied_frame(notes, gone), but=self.older)
        if self.is_new_file and not (draft[key] or b"").strip():
            draft[key] = None
        if self.is_part:
            return (Conflict(key, self.first_text, head.text, None),)
        return (
            (Conflict(key, head.text, head.text, None),) if any(n.words in self.later for n in gone) else ()
        )

    def _picked_in(self, draft: Draft) -> Picked:
        """Another part of the same merged note may have been cut out just now."""
        words, key = gist(self.first_text), self.picked.key
        if self.is_part and draft[key] != draft.replacement(key).before:
            wholes = (
                note for note in draft.notes(key) if note.is_content and without_statement(note.text, words)
            )
            return next((Picked(key, note.words.casefold(), note.line) for note in wholes), self.picked)
        return self.picked

    def _emptied_frame(self, notes: list[Note], gone: list[Note]) -> list[Note]:
        """The headings and table heads that are no older than the note, and are left empty."""
        found, top = list[Note](), gone[0]
        while self.old_frame is not None and top.parent >= 0 and (top := notes[top.parent]).is_frame:
            if top.words in self.old_frame or len(family(notes, top)) > len(gone) + len(found) + 1:
                break
            found.append(top)
        return found


def plan_for_text(session: Session, planner: Planner, text: str, files: Files) -> list[Undo | Removal]:
    index, atlas, folded = session.index, session.atlas, wordings.fold(text)
    found = located(session, wordings.matching(index, text, files, wordings.CURRENT))
    if not found and (undo := _heading_step(session, planner, text, files)):
        return [undo]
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
    first, seqs = chain[-1], frozenset({chain[-1].born})
    if first.previous:
        undo = planner.of_step(first)._replace(force=True)
        added = _added_statement(session, first) if first != wording else None
        is_apart = added and without_statement(wording.text, added)
        return [Removal(seqs, picked, folded, added or "", is_part=True) if is_apart else undo]
    if any(tracing.is_merged(index, each) for each in chain):
        if without_statement(wording.text, gist(first.text)) or not tracing.is_merged(index, wording):
            return [Removal(seqs, picked, folded, first.text, is_part=True)]
        # Its words are woven into the others', so the merge is undone first.
        part = Picked(chain[1].key, chain[1].folded, None)
        return [planner.of_step(wording), Removal(seqs, part, folded, first.text)]
    older, later = _ages_of_parts(session, wording, first.born)
    removal = Removal(seqs, picked, folded, first.text, older, later)
    if history.at_seq(index, first.born).change.action is Action.FIRST:
        return [removal]
    then = history.state_at(index, first.born - 1, catalog.file_with(index, picked.key))
    content = session.repository.content(then[0].after if then and not then[0].fault else None)
    old_frame = frozenset(note.words for note in session.atlas.notes(picked.key, content) if note.is_frame)
    return [removal._replace(old_frame=old_frame, is_new_file=content is None)]


def _added_statement(session: Session, wording: Wording) -> str | None:
    """The words that a rewording put before or behind the earlier ones, if it did nothing else."""
    (source, *others), now = wordings.sources(session.index, wording), gist(wording.text)
    before = gist(source.text).rstrip(".")
    return now.replace(before, "", 1).strip(" .,;") if before in now and not others else None


def _ages_of_parts(session: Session, wording: Wording, arrival: int) -> tuple[frozenset[str], frozenset[str]]:
    """Of the notes that go with it, those that are older than it, and the nested ones that are newer."""
    index, key = session.index, wording.key
    notes = session.atlas.notes(key, session.repository.content(history.readable_blob(index, wording.file)))
    head = notes[wordings.numbers_now(index, wording.file)[wording.id]]
    parts = [note for note in facts.parts(session.atlas, key, notes, head)[1:] if not note.is_frame]
    ids, nested = history.note_ids(index, wording.file) if parts else {}, set(family(notes, head))
    births = {note: wordings.of_note(index, ids[note.number])[0].born for note in parts}
    return (
        frozenset(
            note.words
            for note, born in births.items()
            if born < arrival or (born > arrival and head.depth == LABEL_DEPTH)
        ),
        frozenset(note.words for note, born in births.items() if born > arrival and note in nested),
    )


def _heading_step(session: Session, planner: Planner, text: str, files: Files) -> Undo | None:
    """For a text that a rewording brought into a heading."""
    for seq, file, before, after in wordings.reworded_headings(session.index, wordings.fold(text), files):
        edits = planner.edits(seq)
        for edit in (edit for edit in edits if edit.file == file):
            notes = session.atlas.notes(edit.key, session.repository.content(edit.after))
            chosen = frozenset((edit.key, note.number) for note in notes if note.text == after != before)
            return planner.undo(edits, Selection(chosen), ())
    return None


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
