"""Files as they are or were, and the difference between two points of history."""

from collections.abc import Sequence
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import history
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.index.history import FileEdit, NoteEdits
from memsyncd.model import Key
from memsyncd.notes.format import Malformed
from memsyncd.notes.note import compare
from memsyncd.record.repository import Repository
from memsyncd.workspace.atlas import Atlas


class FileDiff(NamedTuple):
    key: Key
    before: bytes | None
    after: bytes | None


def of_change(index: Index, repository: Repository, seq: int, files: Files) -> list[FileDiff]:
    edits, read = history.edits_of(index, seq, files), repository.content
    return [FileDiff(edit.key, read(edit.before), read(edit.after)) for edit in edits]


def between(index: Index, repository: Repository, first: int, last: int, files: Files) -> list[FileDiff]:
    touched, read = history.touched(index, first, last, files), repository.content
    old, new = ({e.key: e.after for e in history.state_at(index, seq, touched)} for seq in (first, last))
    keys = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    return [FileDiff(key, read(old.get(key)), read(new.get(key))) for key in keys]


def fault(atlas: Atlas, key: Key, content: bytes | None) -> str | None:
    try:
        atlas.notes(key, content)
    except Malformed as error:
        return error.message
    return None


def note_edits(atlas: Atlas, key: Key, before: bytes | None, after: bytes | None) -> NoteEdits:
    try:
        difference = compare(atlas.notes(key, before), atlas.notes(key, after))
    except Malformed:
        return NoteEdits([], [], [])
    added, removed = ([note.text for note in notes] for notes in (difference.added, difference.removed))
    return NoteEdits(added, removed, [(old.text, new.text) for old, new in difference.edited])


def one_version(versions: Sequence[FileEdit], path: str) -> FileEdit:
    """A file that has passed from one scope to another has several keys."""
    if not (found := max((version for version in versions if version.after), default=None)):
        raise Refused(f"{path} did not exist at that point", f"memsync log {path} shows when it did")
    return found
