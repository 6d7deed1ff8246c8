"""Notices, as each change is indexed, that notes were wiped, lost to a stale write, or written again."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memsyncd.index.lineage import Revision
from memsyncd.model import Action, AlertKind, Change, Key, Origin

_TOGETHER_SECONDS = 2
"""Losses in one scope this close together are one event."""
_FEWEST = 3
_STALE_DEPTH = 30
"""How many versions back a stale write is looked for."""


class Detector:
    """A row of `losses` is one file's loss in one change, and `missing` holds the notes still gone."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def _value(self, query: str, *values: Any) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def _key(self, file: int) -> str:
        key: Key = self._value("SELECT key FROM files WHERE id = ?", file)
        return key.escape()

    def examine(
        self, seq: int, change: Change, revisions: Sequence[Revision], recent: int, moved: list[int]
    ) -> None:
        """`moved` has the fingerprints of removed notes that this change has shown to live on."""
        unasked = change.origin in (Origin.EXTERNAL, Origin.OFFLINE) and change.action not in (
            Action.FIRST,
            Action.HANDOVER,
        )
        for revision in revisions if unasked else ():
            self._find_returned(seq, revision)
            lost = self._without_repair(seq, revision)
            if kind := self._loss(seq, lost):
                self._add_loss(seq, change, lost, kind, recent)
        for revision in revisions if change.origin is Origin.MEMSYNC and change.agent else ():
            self._examine_agents_call(seq, change, revision, recent)
        for revision in revisions if change.origin is Origin.SYNC else ():
            self._find_brought_back(seq, change, revision)
        if self._value("SELECT 1 FROM missing"):
            written = (wording.fingerprint for revision in revisions for wording in revision.written)
            # A note is back if it is again in its scope, or has just moved to another.
            self._db.executemany(
                "DELETE FROM missing WHERE fingerprint = ? AND (scope = ? OR seq >= ?)",
                [(fingerprint, change.scope, recent) for fingerprint in (*moved, *written)],
            )

    def _examine_agents_call(self, seq: int, change: Change, revision: Revision, recent: int) -> None:
        """An agent can wipe a file through memsync, or write again what the user took out."""
        if change.action in (Action.REVERT, Action.FORGET) and len(revision.removed) >= _FEWEST:
            if self._loss(seq, revision) is AlertKind.WIPE:
                self._add_loss(seq, change, revision, AlertKind.WIPE, recent)
        elif change.action is not Action.SAVE:
            by_the_user = "c.agent = '' AND c.action IN ('', 'forget', 'revert', 'edit') AND w.removed"
            self._add_returns(seq, revision, "file = :file", by_the_user)

    def _without_repair(self, seq: int, revision: Revision) -> Revision:
        """Whoever puts back notes from before a wipe means to remove what the wipe wrote in its place."""
        query = "SELECT max(seq) FROM losses WHERE seq < ? AND file = ? AND kind = 'wipe'"
        wipe = revision.removed and revision.written and self._value(query, seq, revision.file)
        if not wipe:
            return revision
        held = "SELECT 1 FROM wordings WHERE fingerprint = ? AND died <= ? AND file = ?"
        back = sum(
            bool(self._value(held, wording.fingerprint, wipe, revision.file)) for wording in revision.written
        )
        if back * 2 <= len(revision.written):
            return revision
        query = "SELECT id FROM wordings WHERE born = ? AND file = ?"
        its_own = {row[0] for row in self._db.execute(query, (wipe, revision.file))}
        return replace(revision, removed=[each for each in revision.removed if each.id not in its_own])

    def _loss(self, seq: int, revision: Revision) -> AlertKind | None:
        if not revision.removed:
            return None
        gone, had = len(revision.removed), sum(map(bool, revision.was))
        stale = self._is_stale(seq, revision)
        if gone == had or (gone >= _FEWEST and gone * 2 >= had):
            return AlertKind.LOST_UPDATE if stale and gone < _FEWEST else AlertKind.WIPE
        return AlertKind.LOST_UPDATE if stale else None

    def _is_stale(self, seq: int, revision: Revision) -> bool:
        """Whether the writer began from an earlier version: all that happened since then is undone."""
        file = revision.file
        # Browso reads its file only as it starts, so it has not seen a record that others put there.
        is_blind = bool(revision.removed[0].note.identity)
        if not revision.written and len(revision.removed) == 1 and not is_blind:
            return False
        start = self._value(
            "SELECT min(born) FROM wordings WHERE died = ? AND file = ? AND removed", seq, file
        )
        query = "SELECT seq FROM edits WHERE file = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        earlier = [row[0] for row in self._db.execute(query, (file, seq, _STALE_DEPTH))]
        if start not in earlier[:-1]:
            return False
        since = ",".join(str(each) for each in earlier if each >= start)
        origin = self._value("SELECT origin FROM changes WHERE seq = ?", start)
        is_own = origin != Origin.SYNC and not (is_blind and origin == Origin.MEMSYNC)
        if is_own and not revision.written and (start == earlier[0] or len(revision.removed) == 1):
            return False  # An undo of the change just made here, or one note deleted.
        if self._value(f"SELECT 1 FROM wordings WHERE born IN ({since}) AND file = ? AND died IS NULL", file):
            return False
        undone = self._db.execute(
            f"SELECT fingerprint FROM wordings WHERE died IN ({since}) AND file = ?1"
            " AND removed AND born < ?2"
            " UNION SELECT old.fingerprint FROM wordings new JOIN wordings old ON old.id = new.previous"
            f" WHERE new.born IN ({since}) AND new.file = ?1 AND old.born < ?2",
            (file, start),
        )
        return {row[0] for row in undone} <= {wording.fingerprint for wording in revision.written}

    def _add_loss(self, seq: int, change: Change, revision: Revision, kind: AlertKind, recent: int) -> None:
        time = int(change.time.timestamp())
        event = self._value(
            "SELECT event FROM losses WHERE seq > ? AND scope = ? AND kind = 'wipe' AND kind = ?"
            " AND time >= ? AND event NOT IN (SELECT event FROM losses WHERE seq > ?1 AND file = ?)"
            " ORDER BY seq DESC",
            *(seq - 1000, change.scope, kind, time - _TOGETHER_SECONDS, revision.file),
        )
        event = event or f"{change.id} {kind} {'' if kind is AlertKind.WIPE else self._key(revision.file)}"
        row = (
            seq,
            revision.file,
            event,
            kind,
            change.scope,
            time,
            len(revision.removed),
            sum(map(bool, revision.was)),
        )
        self._db.execute("INSERT INTO losses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._db.executemany(
            "INSERT INTO missing SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT 1 FROM wordings w"
            " JOIN changes c ON c.seq = w.born WHERE fingerprint = ?3 AND died IS NULL"
            " AND (c.scope = ?4 OR born >= ?5 AND c.action != 'first'))",
            [(seq, revision.file, each.fingerprint, change.scope, recent) for each in revision.removed],
        )

    def _find_returned(self, seq: int, revision: Revision) -> None:
        if self._value("SELECT 1 FROM edits WHERE file = ? AND seq < ?", revision.file, seq):
            self._add_returns(seq, revision, "file = :file", "c.action NOT IN ('remember', 'save')")

    def _find_brought_back(self, seq: int, change: Change, revision: Revision) -> None:
        """Another machine moved a note that was removed here, or sent it again after the remote was lost."""
        if change.action in (Action.NONE, Action.MERGE, Action.FIRST, Action.REJOIN):
            where = "file != :file" if not change.action else "1"
            self._add_returns(
                seq,
                revision,
                where,
                "c.origin != 'sync' AND w.removed AND c.action != 'move' AND c.scope = :scope",
                change.scope,
            )

    def _add_returns(self, seq: int, revision: Revision, files: str, removals: str, scope: str = "") -> None:
        """Only a removal that was plainly meant counts: by a memsync command, or of a note or two alone."""
        query = f"""
            INSERT INTO returns SELECT :id, w.died FROM wordings w
            JOIN changes c ON c.seq = w.died JOIN edits e ON e.seq = w.died AND e.file = w.file
            WHERE {removals} AND c.action != 'handover' AND w.id = (
                SELECT id FROM wordings WHERE fingerprint = :fingerprint AND died < :seq AND {files}
                ORDER BY died DESC LIMIT 1
            )
            AND (c.origin = 'memsync' OR c.origin != 'checkout' AND w.removed AND e.removed < :few
                 AND NOT e.added AND NOT EXISTS (SELECT 1 FROM losses WHERE seq = e.seq AND file = e.file))
            AND NOT EXISTS (
                SELECT 1 FROM wordings WHERE fingerprint = :fingerprint AND died IS NULL AND id != :id
                AND file IN (:file, w.file)
            )
        """
        shared = {"seq": seq, "file": revision.file, "few": _FEWEST, "scope": scope}
        self._db.executemany(
            query, [shared | each._asdict() for each in revision.written if not each.is_only_moved]
        )
