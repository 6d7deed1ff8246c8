"""Brings the index up to the repository, by working out what each change did to each note."""

import os
import sqlite3
from array import array
from collections import Counter, deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import lru_cache

from memsyncd.agents.table import day_of
from memsyncd.errors import Damaged
from memsyncd.index import schema
from memsyncd.index.detection import Detector
from memsyncd.index.inspection import Inspector
from memsyncd.index.lineage import Lineage, Revision
from memsyncd.index.moves import Moves
from memsyncd.index.source import Source
from memsyncd.model import INCIDENT_SECONDS, Action, Change, Key, Progress
from memsyncd.notes import secrets
from memsyncd.notes.format import Format, Malformed
from memsyncd.notes.note import Note
from memsyncd.store import layout
from memsyncd.store.lock import locked
from memsyncd.store.objects import Commit, Edit, Objects
from memsyncd.workspace.traits import format_of

_BATCH = 2000
_MOST_NOTES_HELD = 150_000
_WAIT_SECONDS = 3600


def update(source: Source, progress: Progress, *, rebuild: bool) -> sqlite3.Connection:
    path = source.database

    def filled(old: sqlite3.Connection | None, new: Callable[[], sqlite3.Connection]) -> sqlite3.Connection:
        try:
            if old and _catch_up(source, progress, old):
                return old
        except sqlite3.Error as error:
            if not schema.is_corrupt(error, path):
                raise
        _catch_up(source, progress, empty := new())
        return empty

    with locked(f"{path}.lock", _WAIT_SECONDS):
        try:
            return filled(None if rebuild else schema.connect(path), lambda: schema.create(path))
        except (sqlite3.Error, OSError) as error:
            if isinstance(error, sqlite3.Error) and not schema.is_disk_failure(error):
                raise
            return filled(schema.copy_in_memory(path), lambda: schema.copy_in_memory(os.devnull))


def _catch_up(source: Source, progress: Progress, connection: sqlite3.Connection) -> bool:
    """False if the index belongs to some other history."""
    with ExitStack() as on_failure:
        on_failure.callback(connection.close)
        connection.execute("PRAGMA synchronous = NORMAL")
        indexer = Indexer(connection, source)
        waiting = indexer.commits_after(schema.meta(connection, "tip"), source.tip())
        if waiting is None:
            return False
        for start in range(0, len(waiting) or 1, _BATCH):
            connection.execute("BEGIN IMMEDIATE")
            for number, commit in enumerate(waiting[start : start + _BATCH], start):
                progress("Indexing", number, len(waiting))
                indexer.add(commit)
            indexer.finish_batch()
            connection.execute("COMMIT")
        on_failure.pop_all()
    return True


class Indexer:
    def __init__(self, connection: sqlite3.Connection, source: Source) -> None:
        self._db, self._source, self._objects = connection, source, Objects(source.repository)
        self._meta = {name: schema.meta(connection, name) for name in ("tip", "tree", "damaged", "scopes")}
        self._scopes = source.scopes
        self._lineage, self._detector = Lineage(connection), Detector(connection)
        self._inspector = Inspector(connection)
        self._read = lru_cache(4)(self._objects.read)
        self._formats: dict[str, Format] = {}
        self._latest: dict[int, tuple[str | None, list[Note] | None]] = {}
        """By file, the most recently changed last: its last version, parsed."""
        self._notes_held = 0
        self._touched: dict[int, tuple[int, Edit, list[str] | None]] = {}
        """By file, its last edit in this batch and the notes which that wrote, if they can be read."""

    def commits_after(self, known: str | None, tip: str | None) -> list[str] | None:
        """Oldest first."""
        found, parent = [], tip
        try:
            for commit in self._objects.ancestry(tip, known):
                found.append(commit.id)
                parent = commit.parent
        except Damaged:
            self._meta["damaged"] = True
        added = self._source.scopes.keys() - set((self._meta["scopes"] or "").split("/"))
        if known and (parent != known or (added and added & self._objects.folders(self._meta["tree"]))):
            return None
        self._meta["scopes"] = self._source.selection
        if found and not self._source.scopes:
            self._read_scopes(self._objects.commit(found[0]))
        return found[::-1]

    def _read_scopes(self, commit: Commit) -> None:
        try:
            content = self._objects.read(self._objects.lookup(commit.tree, layout.MANIFEST) or "0" * 40)
            self._scopes = layout.scopes_in(content)
        except Damaged:
            self._meta["damaged"] = True

    def add(self, commit_id: str) -> None:
        commit, damaged = self._objects.commit(commit_id), list[str]()
        edits = [
            edit for edit in self._objects.edits(self._meta["tree"], commit.tree, damaged) if edit.key.path
        ]
        if damaged:
            edits, self._meta["damaged"] = self._edits_by_index(commit), True
        if self._source.vet:
            vetted, edits = self._source.vet(self._objects, commit, edits)
            if edits:
                self._add_change(vetted, int(vetted.time.timestamp()), False, edits, {})
        else:
            self._add_own(commit, edits)
        self._meta["tip"] = commit.id
        if damaged != [""] or self._objects.has(commit.tree):
            self._meta["tree"] = commit.tree

    def _add_own(self, commit: Commit, edits: list[Edit]) -> None:
        for key in layout.purged_in(commit.message):
            edits.append(Edit(key, blob := self._objects.lookup(commit.tree, key), blob))
        if edits and (change := layout.change_in(commit.message, commit.time)):
            trailers = dict(layout.trailers(commit.message))
            arrival = int(trailers.get("Received", change.time.timestamp())), "Past" in trailers
            edits = list({edit.key: edit for edit in reversed(edits)}.values())[::-1]
            self._add_change(change, *arrival, edits, layout.renames_in(commit.message))

    def _edits_by_index(self, commit: Commit) -> list[Edit]:
        """With the tree before it unreadable, a commit is compared with what the index last saw."""
        known = dict(self._db.execute("SELECT key, blob FROM files"))
        files = (edit for edit in self._objects.edits(None, commit.tree, []) if edit.key.path)
        return [
            edit._replace(before=known.get(edit.key)) for edit in files if known.get(edit.key) != edit.after
        ]

    def _add_change(
        self, change: Change, arrived: int, is_past: bool, edits: list[Edit], renames: Mapping[Key, Key]
    ) -> None:
        zone, time = change.time.utcoffset(), int(change.time.timestamp())
        row = change.id, time, int(zone.total_seconds()) if zone else 0, *change[2:6], " ".join(change.undoes)
        insert = "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        seq = self._db.execute(insert, (*row, change.agent, arrived, is_past)).lastrowid or 0
        had_notes = any(edit.before for edit in edits)
        # Files that are all new need not be matched together, and there may be thousands of them.
        groups = [edits] if had_notes else [[edit] for edit in edits]
        revisions = (each for group in groups for each in self._add_edits(seq, change, group, renames))
        if change.action is Action.FIRST and not self._db.execute("SELECT 1 FROM missing").fetchone():
            deque(revisions, maxlen=0)
            return
        listed = list(revisions)
        query = "SELECT seq FROM changes WHERE arrived >= ? ORDER BY arrived LIMIT 1"
        recent = min(seq, self._db.execute(query, (arrived - INCIDENT_SECONDS,)).fetchone()[0])
        moves = Moves(self._db, seq, change, recent)
        moves.follow(listed)
        self._detector.examine(seq, change, listed, recent, moves)

    def _add_edits(
        self, seq: int, change: Change, edits: list[Edit], renames: Mapping[Key, Key]
    ) -> list[Revision]:
        files, readable, faults, sizes = {}, {}, {}, {}
        for key, _, blob in edits:
            self._db.execute("INSERT OR IGNORE INTO files (key, day) VALUES (?, ?)", (key, day_of(key)))
            files[key] = self._db.execute("SELECT id FROM files WHERE key = ?", (key,)).fetchone()[0]
            try:
                sizes[key] = len(self._read(blob)) if blob else 0
                readable[key] = self._parse(files[key], key, blob)
                self._inspector.note_flaws(
                    files[key], seq, self._formats[key], self._read(blob) if blob else b""
                )
            except (Malformed, Damaged) as error:
                faults[key] = error.message
                self._meta["damaged"] = self._meta["damaged"] or isinstance(error, Damaged)
        self._lineage.revise(seq, change, readable)
        for edit in edits:
            key, file = edit.key, files[edit.key]
            revision = readable.get(key)
            if revision:
                self._keep_contents(seq, revision, edit)
            counts = revision.counts if revision else Counter()
            size, fault = sizes.get(key, 0), faults.get(key)
            self._db.execute(
                "UPDATE files SET blob = ?, size = ?, notes = notes + ?, fault = ?, handed_over = ?"
                " WHERE id = ?",
                (edit.after, size, counts["notes"], fault, change.action is Action.HANDOVER, file),
            )
            tally = (counts[name] for name in ("added", "removed", "edited", "moved", "moved_out"))
            self._db.execute(
                "INSERT INTO edits VALUES (?, ?, ?, ?, ?, (SELECT notes FROM files WHERE id = ?2),"
                " ?, ?, ?, ?, ?, ?, ?)",
                (seq, file, edit.before, edit.after, size, *tally, fault, renames.get(key)),
            )
            self._note_secrets_passed(file)
            written = [each.note.text for each in revision.written] if revision else None
            self._touched[file] = seq, edit, written
        return list(readable.values())

    def _note_secrets_passed(self, file: int) -> None:
        """A version that is not the batch's last is searched only if its new notes give cause."""
        if file in self._touched:
            seq, edit, written = self._touched[file]
            if edit.after and (written is None or secrets.find("\n".join(written).encode(errors="replace"))):
                with suppress(Damaged):
                    self._inspector.note_secrets(file, seq, edit.key, self._read(edit.after))

    def _parse(self, file: int, key: Key, blob: str | None) -> Revision:
        """The notes of the last version that could be read, and of the new one."""
        form = self._formats.get(key) or self._formats.setdefault(key, format_of(self._scopes, key))
        row = self._db.execute("SELECT blob, wordings FROM contents WHERE file = ?", (file,)).fetchone()
        was, wordings = row or (None, b"")
        new = form.notes(self._read(blob)) if blob else None
        held, old = self._latest.pop(file, (None, None))
        self._latest[file] = blob, new
        self._notes_held += len(new or ()) - len(old or ())
        while self._notes_held > _MOST_NOTES_HELD and len(self._latest) > 1:
            self._notes_held -= len(self._latest.pop(next(iter(self._latest)))[1] or ())
        if held != was:
            old = form.notes(self._read(was)) if was else None
        return Revision(file, key, old, new, array("q", wordings))

    def _keep_contents(self, seq: int, revision: Revision, edit: Edit) -> None:
        notes = revision.new or []
        lines = array("i", [note.line for note in notes]), array("i", [note.last_line for note in notes])
        row = revision.file, edit.after, revision.now, *lines
        self._db.execute("INSERT OR REPLACE INTO contents VALUES (?, ?, ?, ?, ?)", row)
        if day_of(edit.key):
            self._lineage.add_themes(seq, revision.file)

    def finish_batch(self) -> None:
        for file, (seq, edit, _) in self._touched.items():
            with suppress(Damaged):
                self._inspector.inspect(
                    self._scopes, file, seq, edit.key, self._read(edit.after) if edit.after else b""
                )
        self._touched.clear()
        self._inspector.note_repeats(self._lineage.first_of_batch)
        self._lineage.finish_batch()
        self._db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", self._meta.items())
