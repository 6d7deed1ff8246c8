"""Picks one note in a file, and makes notes ready for another."""

import textwrap
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import history, wordings
from memsyncd.index.catalog import Files
from memsyncd.index.wordings import Wording
from memsyncd.model import Key
from memsyncd.notes.format import NewNote
from memsyncd.notes.note import Kind, Note
from memsyncd.notes.typed import BULLET, unbulleted
from memsyncd.ops.facts import as_one
from memsyncd.query.pick import only_one
from memsyncd.record.transaction import Draft
from memsyncd.session import Session
from memsyncd.workspace import contexts


class Picked(NamedTuple):
    key: Key
    folded: str
    line: int | None
    is_heading: bool = False


def current_notes(draft: Draft, key: Key) -> list[Note]:
    """A file's notes. In a store that keeps them by context, those of the active one."""
    context = contexts.of_browso(draft.atlas, key)[1] or ""
    return [
        n for n in draft.notes(key) if not n.is_frame and (not n.identity or n.section.startswith(context))
    ]


def new_note(session: Session, key: Key, text: str, *, is_block: bool = False) -> NewNote:
    return NewNote(text, datetime.now().astimezone(), contexts.of_browso(session.atlas, key)[1], is_block)


def located(session: Session, found: list[Wording], line: int | None = None) -> dict[Wording, Picked]:
    """Those that are in a scope that is still recorded, and on that line."""
    found = [wording for wording in found if wording.key.scope not in session.atlas.retired]
    lines = {file: history.note_lines(session.index, file) for file in {each.file for each in found}}
    picks = {each: Picked(each.key, each.folded, lines[each.file][each.id]) for each in found}
    return {wording: picked for wording, picked in picks.items() if line in (None, picked.line)}


def pick(session: Session, text: str, files: Files, line: int | None = None) -> Picked:
    found = located(session, wordings.matching(session.index, text, files, wordings.CURRENT), line)
    hint = "give more of its text, its file with --in, or its --line"
    return found[only_one(session.index, session.atlas, text, as_one(session.atlas, list(found)), hint)]


def find(notes: list[Note], picks: Iterable[Picked]) -> list[Note]:
    """The picked notes, in a version of their file that may be newer than the one they were picked from."""
    saying: defaultdict[tuple[str, bool], list[Note]] = defaultdict(list)
    for note in notes:
        if not note.is_frame or note.kind is Kind.HEADING:
            saying[note.words.casefold(), note.is_frame].append(note)
    found = []
    for _, folded, line, is_heading in picks:
        if not (same := saying.get((folded, is_heading))):
            raise Refused(
                "that note has just been changed by another program", "look at it again with memsync show"
            )
        after = bisect_left(same, line or 0, key=lambda note: note.line)
        found.append(
            nearest := min(same[max(after - 1, 0) : after + 1], key=lambda n: abs(n.line - (line or 0)))
        )
        same.remove(nearest)
    return found


def lifted(session: Session, key: Key, notes: list[Note], content: bytes | None) -> NewNote:
    """A note of `content` and those nested in it, ready to be added to the file `key`."""
    check_is_text(notes, content)
    text, is_item = textwrap.dedent("\n".join(note.text for note in notes)), notes[0].kind is Kind.ITEM
    as_it_is = notes[0].kind is Kind.CODE or (is_item and not BULLET.match(text))
    return new_note(session, key, unbulleted(text, BULLET) if is_item else text, is_block=as_it_is)


def check_is_text(notes: list[Note], content: bytes | None) -> None:
    """A note's text has a stand-in for each byte that is not UTF-8, which must not be written back."""
    if any("\ufffd" in note.text for note in notes) and "\ufffd".encode() not in (content or b""):
        raise Refused("that note holds bytes that are not UTF-8", "change it with memsync edit PATH")
