"""Brings the index up to the repository, by working out what each change did to each note."""

import sqlite3
from array import array
from collections.abc import Mapping
from contextlib import closing
from functools import lru_cache
from typing import TYPE_CHECKING

from memsyncd.engine.traits import format_of
from memsyncd.errors import Damaged
from memsyncd.model import Change, Scope
from memsyncd.notes.formats import Format, Malformed
from memsyncd.notes.note import Note, compare
from memsyncd.store import index, layout
from memsyncd.store.lock import locked
from memsyncd.store.objects import Commit, Edit, Objects

if TYPE_CHECKING:
    from memsyncd.engine.session import Session

_BATCH = 500
_WAIT_SECONDS = 3600


def update(session: "Session", *, rebuild: bool = False) -> None:
    path = session.places.file("index.db")
    with locked(f"{path}.lock", _WAIT_SECONDS):
        try:
            try:
                if not rebuild and (connection := index.connect(path)) and _catch_up(session, connection):
                    return
            except sqlite3.Error as error:
                if not index.is_corrupt(error):
                    raise
            _catch_up(session, index.create(path))
        except sqlite3.Error as error:
            raise index.failure(error) from error


def _catch_up(session: "Session", connection: sqlite3.Connection) -> bool:
    """False if the index belongs to some other history."""
    with closing(connection):
        connection.execute("PRAGMA synchronous = NORMAL")
        known, tip = index.meta(connection, "tip"), layout.read_ref(session.places.repository)
        if tip == known:
            return True
        indexer = Indexer(connection, Objects(session.places.repository))
        waiting = indexer.commits_after(known, tip)
        if waiting is None:
            return False
        for start in range(0, len(waiting), _BATCH):
            connection.execute("BEGIN IMMEDIATE")
            for number, commit in enumerate(waiting[start : start + _BATCH], start):
                session.progress("Indexing", number, len(waiting))
                indexer.add(commit)
            indexer.finish_batch()
            connection.execute("COMMIT")
        return True


class Indexer:
    def __init__(self, connection: sqlite3.Connection, objects: Objects) -> None:
        self._db, self._objects = connection, objects
        self._meta = {name: index.meta(connection, name) for name in ("tip", "tree", "damaged")}
        self._scopes: Mapping[str, Scope] = {}
        self._notes = lru_cache(8)(self._read_notes)
        self._next_wording: int = connection.execute(
            "SELECT coalesce(max(id), 0) + 1 FROM wordings"
        ).fetchone()[0]

    def commits_after(self, known: str | None, tip: str | None) -> list[str] | None:
        """Oldest first."""
        found, parent = [], tip
        try:
            for commit in self._objects.ancestry(tip, known):
                found.append(commit.id)
                parent = commit.parent
        except Damaged:
            self._meta["damaged"] = True
        if known and parent != known:
            return None
        if found:
            self._read_scopes(self._objects.commit(found[0]))
        return found[::-1]

    def _read_scopes(self, commit: Commit) -> None:
        try:
            content = self._objects.read(self._objects.lookup(commit.tree, layout.MANIFEST) or "0" * 40)
            listed = map(layout.scope_from_json, layout.read_manifest(content)["scopes"])
            self._scopes = {scope.id: scope for scope in listed}
        except Damaged:
            self._meta["damaged"] = True

    def finish_batch(self) -> None:
        self._db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", self._meta.items())

    def add(self, commit_id: str) -> None:
        commit, damaged = self._objects.commit(commit_id), list[str]()
        edits = [
            edit for edit in self._objects.edits(self._meta["tree"], commit.tree, damaged) if "/" in edit.key
        ]
        if damaged:
            edits = self._edits_by_index(commit)
        if edits and (change := layout.change_in(commit.message, commit.time)):
            seq = self._add_change(change)
            for edit in edits:
                self._add_edit(seq, edit)
        self._meta["tip"] = commit.id
        if damaged:
            self._meta["damaged"] = True
        if damaged != [""]:
            self._meta["tree"] = commit.tree

    def _edits_by_index(self, commit: Commit) -> list[Edit]:
        """With the tree before it unreadable, a commit is compared with what the index last saw."""
        known = {layout.unescape(key): blob for key, blob in self._db.execute("SELECT key, blob FROM files")}
        files = (edit for edit in self._objects.edits(None, commit.tree, []) if "/" in edit.key)
        return [
            edit._replace(before=known.get(edit.key)) for edit in files if known.get(edit.key) != edit.after
        ]

    def _add_change(self, change: Change) -> int:
        zone = change.time.utcoffset()
        when = int(change.time.timestamp()), int(zone.total_seconds()) if zone else 0
        row = (
            change.id,
            *when,
            change.machine,
            change.origin,
            change.scope,
            change.action,
            " ".join(change.undoes),
        )
        return (
            self._db.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
        )

    def _read_notes(self, form: Format, blob: str | None) -> list[Note]:
        return form.notes(self._objects.read(blob)) if blob else []

    def _add_edit(self, seq: int, edit: Edit) -> None:
        key = layout.escape(edit.key)
        self._db.execute("INSERT OR IGNORE INTO files (key) VALUES (?)", (key,))
        file = self._db.execute("SELECT id FROM files WHERE key = ?", (key,)).fetchone()[0]
        size, counts, fault = 0, (0, 0, 0), None
        try:
            size = len(self._objects.read(edit.after)) if edit.after else 0
            counts = self._add_notes(seq, file, format_of(self._scopes, edit.key), edit.after)
        except (Malformed, Damaged) as error:
            fault = error.message
            self._meta["damaged"] = self._meta["damaged"] or isinstance(error, Damaged)
        row = seq, file, edit.before, edit.after, size, *counts, fault
        self._db.execute("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        update = "UPDATE files SET blob = ?, size = ?, notes = notes + ? WHERE id = ?"
        self._db.execute(update, (edit.after, size, counts[0] - counts[1], file))

    def _add_notes(self, seq: int, file: int, form: Format, blob: str | None) -> tuple[int, int, int]:
        row = self._db.execute("SELECT blob, wordings FROM contents WHERE file = ?", (file,)).fetchone()
        old, new = self._notes(form, row and row[0]), self._notes(form, blob)
        was = array("q", row[1] if row else b"")
        difference = compare(old, new)
        ids = array("q", [was[i] if i >= 0 else 0 for i in difference.source])
        rows = []
        for before, note in [*((None, note) for note in difference.added), *difference.edited]:
            previous = was[before.number] if before else None
            ids[note.number], self._next_wording = self._next_wording, self._next_wording + 1
            rows.append((ids[note.number], file, previous, note.text, note.key.casefold(), note.section, seq))
        self._db.executemany(
            "INSERT INTO wordings (id, file, note, previous, text, folded, section, born)"
            " VALUES (?1, ?2, coalesce((SELECT note FROM wordings WHERE id = ?3), ?1), ?3, ?4, ?5, ?6, ?7)",
            rows,
        )
        ended = [(seq, True, was[note.number]) for note in difference.removed]
        ended += [(seq, False, was[before.number]) for before, _ in difference.edited]
        self._db.executemany("UPDATE wordings SET died = ?, removed = ? WHERE id = ?", ended)
        lines = array("i", [note.line for note in new])
        self._db.execute("INSERT OR REPLACE INTO contents VALUES (?, ?, ?, ?)", (file, blob, ids, lines))
        return len(difference.added), len(difference.removed), len(difference.edited)
