"""Decides, as each change is indexed, which kinds of trouble to look for in it."""

import sqlite3
from collections.abc import Sequence

from memsyncd.index.lineage import Revision
from memsyncd.index.losses import FEWEST, Losses
from memsyncd.index.moves import Moves
from memsyncd.index.returns import Returns
from memsyncd.index.stale import stale_save
from memsyncd.model import Action, Change, Origin

_PLANTED_SCOPES = 3
_PLANTED_WORDS = 3
_UNASKED = "c.origin IN ('external', 'offline') AND c.action = ''"


class Detector:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db, self._returns = connection, Returns(connection)

    def examine(
        self, seq: int, change: Change, revisions: Sequence[Revision], recent: int, moves: Moves
    ) -> None:
        losses = Losses(self._db, seq, change, recent)
        for revision in revisions:
            if change.is_unasked:
                may_be_stale = revision.removed or moves.has_returns or revision.counts["edited"]
                stale = (
                    stale_save(self._db, seq, int(change.time.timestamp()), revision)
                    if may_be_stale
                    else None
                )
                if stale and stale.race_base:
                    self._db.execute(
                        "INSERT INTO races VALUES (?, ?, ?)", (seq, revision.file, stale.race_base)
                    )
                    self._returns.add_revived(stale.revived)
                if not (stale and stale.outdated):
                    self._returns.after_a_program(seq, revision)
                losses.weigh(revision, stale, revisions)
                self._find_planted(revision, recent)
            elif change.origin is Origin.SYNC:
                self._returns.after_sync(seq, change, revision)
            elif change.origin is Origin.MEMSYNC and change.agent:
                # An agent can wipe a file through memsync, or write again what the user took out.
                if change.action in (Action.REVERT, Action.FORGET) and revision.counts["removed"] >= FEWEST:
                    losses.weigh(revision, None, revisions)
                elif change.action is not Action.SAVE:
                    self._returns.after_an_agents_call(seq, revision)
        losses.clear(revisions, moves.found)
        if any(revision.removed for revision in revisions):
            losses.forget_old()
        if change.is_users_removal:
            self._returns = Returns(self._db)

    def _find_planted(self, revision: Revision, recent: int) -> None:
        """New files with the same lines come from a template. A line that joins older ones is spreading."""
        for each in revision.written if revision.old is not None else ():
            if each.previous or not each.note.is_content or len(each.note.words.split()) < _PLANTED_WORDS:
                continue
            copies = self._db.execute(
                "SELECT w.id, scope FROM (SELECT * FROM wordings WHERE fingerprint = ? AND died IS NULL"
                " ORDER BY id DESC LIMIT 50) w JOIN changes c ON c.seq = w.born"
                " JOIN edits e ON e.seq = w.born AND e.file = w.file"
                f" WHERE born >= ? AND previous IS NULL AND e.before IS NOT NULL AND {_UNASKED}",
                (each.fingerprint, recent),
            ).fetchall()
            if len({scope for _, scope in copies}) >= _PLANTED_SCOPES:
                self._db.executemany("INSERT OR IGNORE INTO planted VALUES (?)", (row[:1] for row in copies))
