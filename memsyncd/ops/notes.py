"""Picks one note in a file, and makes notes ready for another."""

import textwrap
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import history, wordings
from memsyncd.index.catalog import Files
from memsyncd.model import Key
from memsyncd.notes.document import Kind
from memsyncd.notes.format import Format, NewNote
from memsyncd.notes.note import Note
from memsyncd.notes.typed import BULLET, unbulleted
from memsyncd.query.pick import only_one
from memsyncd.record.transaction import Draft
from memsyncd.session import Session
from memsyncd.workspace import contexts


class Picked(NamedTuple):
    key: Key
    folded: str
    line: int | None


def current_notes(draft: Draft, key: Key) -> list[Note]:
    """A file's notes. In a store that keeps them by context, those of the active one."""
    context = contexts.of_browso(draft.atlas, key)[1] or ""
    return [
        n for n in draft.notes(key) if not n.is_frame and (not n.identity or n.section.startswith(context))
    ]


def new_note(session: Session, key: Key, text: str, *, is_block: bool = False) -> NewNote:
    return NewNote(text, datetime.now().astimezone(), contexts.of_browso(session.atlas, key)[1], is_block)


def pick(session: Session, text: str, files: Files, line: int | None = None) -> Picked:
    found = wordings.matching(session.index, text, files, wordings.CURRENT)
    found = [wording for wording in found if wording.key.scope not in session.atlas.retired]
    lines = {
        w: n
        for file in {each.file for each in found}
        for w, n in history.note_lines(session.index, file).items()
    }
    found = [wording for wording in found if line in (None, lines[wording.id])]
    wording = only_one(
        session.index, session.atlas, text, found, "give more of its text, its file with --in, or its --line"
    )
    return Picked(wording.key, wording.folded, lines[wording.id])


def find(form: Format, content: bytes | None, picked: Picked) -> list[Note]:
    """The note, and then those nested in it."""
    notes = form.notes(content or b"")
    found = [note for note in notes if not note.is_frame and note.key.casefold() == picked.folded]
    found = sorted(found, key=lambda note: abs(note.line - (picked.line or 0)))[:1]
    if not found:
        raise Refused(
            "that note has just been changed by another program", "look at it again with memsync show"
        )
    return family(notes, found[0])


def family(notes: list[Note], head: Note) -> list[Note]:
    return [head, *takewhile(lambda note: note.parent >= head.number, notes[head.number + 1 :])]


def lifted(session: Session, key: Key, notes: list[Note], content: bytes | None) -> NewNote:
    """A note of `content` and those nested in it, ready to be added to the file `key`."""
    check_is_text(notes, content)
    text, is_item = textwrap.dedent("\n".join(note.text for note in notes)), notes[0].kind is Kind.ITEM
    as_it_is = notes[0].kind is Kind.FENCED or (is_item and not BULLET.match(text))
    return new_note(session, key, unbulleted(text, BULLET) if is_item else text, is_block=as_it_is)


def check_is_text(notes: list[Note], content: bytes | None) -> None:
    """A note's text has a stand-in for each byte that is not UTF-8, which must not be written back."""
    if any("\ufffd" in note.text for note in notes) and "\ufffd".encode() not in (content or b""):
        raise Refused("that note holds bytes that are not UTF-8", "change it with memsync edit PATH")
