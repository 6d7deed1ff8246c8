"""Picks one note, and forgets or moves it, in its file's own format."""

import os
import re
import textwrap
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from memsyncd.agents.table import PROJECTS, SINGLE
from memsyncd.engine import history, picking, versions
from memsyncd.engine.atlas import literal
from memsyncd.engine.history import Files, recorded_files
from memsyncd.engine.keys import key_for
from memsyncd.engine.memory import contexts
from memsyncd.engine.session import Session
from memsyncd.engine.traits import format_of
from memsyncd.engine.write import Draft, Outcome, write
from memsyncd.errors import Refused
from memsyncd.model import Scope, scope_of
from memsyncd.notes.document import Kind, gist
from memsyncd.notes.format import Format, NewNote
from memsyncd.notes.note import Note
from memsyncd.notes.typed import BULLET, unbulleted

_MAIN_FILES = (
    "MEMORY.md",
    ".aiclaw/memory.md",
    "@claude/memory/MEMORY.md",
    "CLAUDE.md",
    "AGENTS.md",
    "GEMINI.md",
)


class Picked(NamedTuple):
    key: str
    folded: str
    line: int | None


def target(session: Session, argument: str | None) -> str:
    """The key of a file, or of a scope's main memory file. With no argument, the scope that we are in,
    or else the active context."""
    atlas, path = session.atlas, session.places.expand(argument or ".")
    named = atlas.named(argument) if argument and not os.path.isfile(path) else None
    if argument and not named and not os.path.isdir(path):
        return key_for(session, literal(path))
    active = [scope for scope in atlas.scopes.values() if scope.id not in atlas.retired]
    around = [
        s for s in active if s.layout != SINGLE and s.holds(os.path.realpath(path), session.places.home)
    ]
    closest = max(around, key=lambda scope: len(scope.root), default=None)
    if scope := named or closest or (None if argument else contexts.active_scope(session)):
        if not named and argument and scope.root != os.path.realpath(path) and path.endswith(".md"):
            return key_for(session, literal(path))
        return _main_file(session, scope)
    raise Refused(
        f"{session.places.shorten(path)} is in no scope",
        "name a memory file or a scope; memsync show lists them",
    )


def _main_file(session: Session, scope: Scope) -> str:
    layout, recorded = scope.layout, recorded_files(session, scope)
    own = [name for name in session.config.allowed.get(layout, ()) if not re.search(r"[*!]", name)]
    names = _MAIN_FILES if layout in PROJECTS else [*own, "memory/MEMORY.md"]
    keys = list(recorded) if layout == SINGLE and recorded else [f"{scope.id}/{name}" for name in names]
    return next((key for key in keys if key in recorded), keys[0])


def other_main_files(session: Session, key: str) -> Files:
    """Those that are loaded along with a workspace's main file."""
    scope = scope_of(key)
    names = _MAIN_FILES if session.atlas.scopes[scope].layout in PROJECTS else ()
    return history.files_under(session, [each for name in names if (each := f"{scope}/{name}") != key])


def notes_of(form: Format, content: bytes | None) -> list[Note]:
    return [] if content is None else form.notes(content)


def standing(session: Session, draft: Draft, key: str) -> list[Note]:
    """A file's notes. In a store that keeps them by context, those of the active one."""
    context = versions.contexts(session, key)[1] or ""
    notes = notes_of(format_of(session.atlas.scopes, key), draft[key])
    return [n for n in notes if not n.is_frame and (not n.identity or n.section.startswith(context))]


def new_note(session: Session, key: str, text: str, *, is_block: bool = False) -> NewNote:
    return NewNote(text, datetime.now().astimezone(), versions.contexts(session, key)[1], is_block)


def pick(session: Session, text: str, files: Files, line: int | None = None) -> Picked:
    found = picking.matching(session, text, files, history.stands(session))
    found = [wording for wording in found if scope_of(wording.key) not in session.atlas.retired]
    lines = {
        w: n for file in {each.file for each in found} for w, n in history.note_lines(session, file).items()
    }
    found = [wording for wording in found if line in (None, lines[wording.id])]
    wording = picking.only_one(
        session, text, found, "give more of its text, its file with --in, or its --line"
    )
    return Picked(wording.key, wording.folded, lines[wording.id])


def find(form: Format, content: bytes | None, picked: Picked) -> list[Note]:
    """The note, and then those nested in it."""
    notes = notes_of(form, content)
    found = [note for note in notes if not note.is_frame and note.key.casefold() == picked.folded]
    found = sorted(found, key=lambda note: abs(note.line - (picked.line or 0)))[:1]
    if not found:
        raise Refused(
            "that note has just been changed by another program", "look at it again with memsync show"
        )
    return family(notes, found[0])


def family(notes: list[Note], head: Note) -> list[Note]:
    return [head, *takewhile(lambda note: note.parent >= head.number, notes[head.number + 1 :])]


def lifted(session: Session, key: str, notes: list[Note], content: bytes | None) -> NewNote:
    """A note of `content` and those nested in it, ready to be added to the file `key`."""
    check_is_text(notes, content)
    text, is_item = textwrap.dedent("\n".join(note.text for note in notes)), notes[0].kind is Kind.ITEM
    as_it_is = notes[0].kind is Kind.FENCED or (is_item and not BULLET.match(text))
    return new_note(session, key, unbulleted(text, BULLET) if is_item else text, is_block=as_it_is)


def check_is_text(notes: list[Note], content: bytes | None) -> None:
    """A note's text has a stand-in for each byte that is not UTF-8, which must not be written back."""
    if any("\ufffd" in note.text for note in notes) and "\ufffd".encode() not in (content or b""):
        raise Refused("that note holds bytes that are not UTF-8", "change it with memsync edit PATH")


def forget(session: Session, picked: Picked, *, dry_run: bool) -> Outcome:
    form = format_of(session.atlas.scopes, picked.key)

    def plan(draft: Draft) -> None:
        draft[picked.key] = form.remove(draft[picked.key] or b"", find(form, draft[picked.key], picked))

    return write(session, plan, "forget", dry_run=dry_run)


def move(session: Session, picked: Picked, to: str, *, dry_run: bool) -> Outcome:
    key, form = target(session, to), format_of(session.atlas.scopes, picked.key)

    def plan(draft: Draft) -> None:
        # Files are replaced in the order first named, so a crash can double the note but not drop it.
        if draft.is_same(key, picked.key):
            raise Refused("that note is in that file already", "name another file with --to")
        notes = find(form, draft[picked.key], picked)
        moved = lifted(session, key, notes, draft[picked.key])
        if gist(moved.text) not in {gist(note.text) for note in standing(session, draft, key)}:
            draft[key] = format_of(session.atlas.scopes, key).add(draft[key] or b"", moved)
        draft[picked.key] = form.remove(draft[picked.key] or b"", notes)

    return write(session, plan, "move", dry_run=dry_run)
