"""Files as they are or were, and the difference between two points of history."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from memsyncd.disk.read import current
from memsyncd.engine import history
from memsyncd.engine.history import FileEdit, Files, NoteEdits
from memsyncd.engine.overview import Held
from memsyncd.engine.session import Session
from memsyncd.engine.traits import format_of, traits_of
from memsyncd.errors import Refused
from memsyncd.notes.format import Malformed
from memsyncd.notes.note import Note, compare
from memsyncd.store.layout import unescape


class FileDiff(NamedTuple):
    key: str
    before: bytes | None
    after: bytes | None


def of_change(session: Session, seq: int, files: Files) -> list[FileDiff]:
    edits = history.edits_of(session, seq, files)
    return [FileDiff(edit.key, session.content(edit.before), session.content(edit.after)) for edit in edits]


def between(session: Session, first: int, last: int, files: Files) -> list[FileDiff]:
    query = f"SELECT DISTINCT file FROM edits WHERE seq > ? AND seq <= ? AND {files.sql('+file')}"
    touched = Files(tuple(row[0] for row in session.index.rows(query, sorted((first, last)))))
    old, new = ({e.key: e.after for e in history.state_at(session, seq, touched)} for seq in (first, last))
    keys = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    return [FileDiff(key, session.content(old.get(key)), session.content(new.get(key))) for key in keys]


def notes_in(session: Session, key: str, content: bytes | None) -> list[Note]:
    return format_of(session.atlas.scopes, key).notes(content) if content is not None else []


def fault(session: Session, key: str, content: bytes | None) -> str | None:
    try:
        notes_in(session, key, content)
    except Malformed as error:
        return error.message
    return None


def note_edits(session: Session, key: str, before: bytes | None, after: bytes | None) -> NoteEdits:
    try:
        difference = compare(notes_in(session, key, before), notes_in(session, key, after))
    except Malformed:
        return NoteEdits([], [], [])
    added, removed = ([note.text for note in notes] for notes in (difference.added, difference.removed))
    return NoteEdits(added, removed, [(old.text, new.text) for old, new in difference.edited])


def listing(session: Session, seq: int, files: Files) -> list[Held]:
    """Each file's version at that point."""
    later = (
        f"SELECT file, sum(added - removed) FROM edits WHERE seq > ? AND {files.sql('+file')} GROUP BY file"
    )
    gained = dict(session.index.rows(later, (seq,)))
    now = dict(session.index.rows("SELECT id, notes FROM files"))
    return [
        Held(edit.key, edit.after, edit.size, now[edit.file] - gained.get(edit.file, 0))
        for edit in history.state_at(session, seq, files)
    ]


def one_version(versions: Sequence[FileEdit], path: str) -> FileEdit:
    """A file that has passed from one scope to another has several keys, and the newest counts."""
    if not versions or not (found := max(versions)).after:
        raise Refused(f"{path} did not exist at that point", f"memsync log {path} shows when it did")
    return found


def is_one_file(session: Session, argument: str, files: Files) -> bool:
    """Whether a PATH argument names a file rather than a folder or a scope."""
    keys = session.index.rows(f"SELECT key FROM files WHERE {files.sql('id')}")
    return not {unescape(row[0]) for row in keys}.isdisjoint(session.atlas.select(argument, session.places))


def contexts(session: Session, key: str) -> tuple[dict[str, str], str | None]:
    """For a store that keeps notes by context: each context's name, and the active one."""
    if not traits_of(session.atlas.scopes, key)[1].form.startswith("browso"):
        return {}, None
    from memsyncd.notes.browso import described_contexts

    folder = os.path.dirname(session.atlas.path_of(key))
    described, active = described_contexts(current(f"{folder}/profiles-and-contexts.json") or b"")
    return {each: " > ".join(names[:2]) for each, names in described.items()}, active


def is_missing(session: Session, path: str) -> bool:
    """Whether that would be a memory file of a scope that is present, if it existed."""
    if os.path.lexists(path):
        return False
    from memsyncd.engine.keys import key_for

    with suppress(Refused):
        return bool(key_for(session, path))
    return False


def neighbours(session: Session, files: Files, seq: int) -> tuple[int | None, int | None]:
    """The changes to a file just before and just after that one."""
    edits = f"FROM edits WHERE {files.sql('file')} AND seq"
    query = f"SELECT (SELECT max(seq) {edits} < ?1), (SELECT min(seq) {edits} > ?1)"
    earlier, later = session.index.rows(query, (seq,))[0]
    return earlier, later


def sizes(session: Session, files: Files, most: int) -> list[tuple[int, int, bool]]:
    """A file's size over its versions, each with its change and whether it more than halved the file.

    Where versions must share a place, the sharpest fall stands for them, so that no wipe is hidden.
    """
    rows = session.index.rows(f"SELECT seq, size FROM edits WHERE {files.sql('file')} ORDER BY seq")
    falls = [0.0, *(1 - now / was if was else 0 for (_, was), (_, now) in pairwise(rows))]
    step, found = -(-len(rows) // most) or 1, []
    for start in range(0, len(rows), step):
        worst = max(place := range(start, min(start + step, len(rows))), key=falls.__getitem__)
        seq, size = rows[worst if falls[worst] > 0.5 else place[-1]]
        found.append((seq, size, falls[worst] > 0.5))
    return found
