"""Files as they are or were, and the difference between two points of history."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import history
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.index.history import FileEdit, Point
from memsyncd.model import Key, NoteEdit
from memsyncd.notes.format import Malformed
from memsyncd.notes.note import Note
from memsyncd.query import phrases
from memsyncd.record.repository import Repository
from memsyncd.workspace.atlas import Atlas

if TYPE_CHECKING:
    from memsyncd.record.transaction import Outcome


class FileDiff(NamedTuple):
    key: Key
    before: bytes | None
    after: bytes | None
    new_name: str = ""
    """What to say of a file that is not deleted, but recorded under another name."""


def of_change(atlas: Atlas, repository: Repository, edits: Sequence[FileEdit]) -> list[FileDiff]:
    read = repository.content
    return [
        FileDiff(
            e.key, read(e.before), read(e.after), "" if e.renamed_to is None else phrases.new_name(atlas, e)
        )
        for e in edits
    ]


def between(index: Index, repository: Repository, first: Point, last: Point, files: Files) -> list[FileDiff]:
    touched, read = history.touched(index, first.seq, last.seq, files), repository.content
    old, new = (
        {e.key: e.after for e in history.state_then(index, point, touched)} for point in (first, last)
    )
    keys = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    return [FileDiff(key, read(old.get(key)), read(new.get(key))) for key in keys]


def fault(atlas: Atlas, key: Key, content: bytes | None) -> str | None:
    try:
        atlas.notes(key, content)
    except Malformed as error:
        return error.message
    return None


def note_edits(atlas: Atlas, files: Sequence[FileDiff]) -> dict[Key, list[NoteEdit]]:
    """For versions that are not one change of history, whose edits the index has."""
    from memsyncd.notes.difference import edits_between

    old, new = dict[Key, list[Note]](), dict[Key, list[Note]]()
    for key, before, after, _ in sorted(files):
        with suppress(Malformed):
            was, now = atlas.notes(key, before), atlas.notes(key, after)
            if before is not None:
                old[key] = was
            if after is not None:
                new[key] = now
    return {file.key: [] for file in files} | edits_between(old, new)


def one_version(versions: Sequence[FileEdit], path: str) -> FileEdit:
    """A file that has passed from one scope to another has several keys."""
    if not (found := max((version for version in versions if version.after), default=None)):
        raise Refused(f"{path} did not exist at that point", f"memsync log {path} shows when it did")
    return found


def of_outcome(outcome: Outcome) -> list[FileDiff]:
    return [FileDiff(file.key, file.before, file.after) for file in outcome.files]
