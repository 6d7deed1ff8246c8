"""Removes notes."""

from collections.abc import Sequence
from itertools import groupby

from memsyncd.index import wordings
from memsyncd.index.catalog import Files
from memsyncd.model import Action, Key
from memsyncd.notes import likeness
from memsyncd.notes.excising import without_lines
from memsyncd.notes.note import Note
from memsyncd.ops import facts
from memsyncd.ops.leftovers import with_leftovers
from memsyncd.ops.notes import Picked, find, located
from memsyncd.query.pick import nothing_contains
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session


def pick_all(session: Session, text: str, files: Files) -> list[Picked]:
    """Every note that has the text, in a file that memsync may write to. The others are named afterwards."""
    atlas = session.atlas
    found = located(session, wordings.with_words(session.index, wordings.fold(text), files)).values()
    if not found:
        raise nothing_contains(text)
    writable = [
        each
        for each in found
        if not atlas.traits(each.key)[1].history_only and each.key.scope not in atlas.absent
    ]
    return writable or list(found)


def forget(
    session: Session, picks: Sequence[Picked], text: str, *, dry_run: bool, within: Files = Files()
) -> Outcome:
    """`text` is what the notes were picked by, and `within` where to look for it again."""

    def plan(draft: Draft) -> None:
        by_file = groupby(sorted(picks, key=lambda each: each.key), lambda each: each.key)
        heads = {key: find(draft.notes(key), group) for key, group in by_file}
        for key, notes in heads.items():
            if draft[key] is not None:  # A topic may have gone with its index line.
                facts.take_out(draft, key, _trim(draft, key, notes, wordings.fold(text)), wordings.fold(text))
        facts.drop_emptied_topics(draft)

    return with_leftovers(session, session.write(plan, Action.FORGET, dry_run=dry_run), text, within)


def _trim(draft: Draft, key: Key, heads: list[Note], folded: str) -> list[Note]:
    """Of a block of plain lines, only those with the text go. Returns the notes that go whole."""
    is_only_note = sum(note.is_content for note in draft.notes(key)) == 1
    whole = []
    for head in sorted(heads, reverse=True):
        is_listing = is_only_note or all(map(likeness.label, head.text.split("\n")))
        if is_listing and "\ufffd" not in head.text and (rest := without_lines(head, folded)):
            draft[key] = draft.atlas.format(key).reword(draft[key] or b"", head, rest)
        else:
            whole.append(head)
    return [draft.notes(key)[head.number] for head in whole] if len(whole) < len(heads) else heads
