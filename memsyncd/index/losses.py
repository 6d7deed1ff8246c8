"""Weighs what each change removed or spoilt. Enough of that within ten minutes is a wipe."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from memsyncd.index.fingerprints import fingerprint_of
from memsyncd.index.lineage import Revision
from memsyncd.index.stale import Stale
from memsyncd.model import AlertKind, Change
from memsyncd.notes import damage
from memsyncd.notes.note import Note

MINOR = "minor"
"""The kind of a loss that is too small for an alert, and is kept only while others could add to it."""
SEQUEL = "sequel"
"""That of a small loss of notes that a wipe had just left. It counts only as part of that wipe."""
_TOGETHER_SECONDS = 2
"""Losses in one scope this close together are one event."""
FEWEST = 3
_A_LOT = 500
"""In characters."""
_MOST_COMPARED = 300


class Harm(NamedTuple):
    wording: int
    note: Note
    copy: int | None = None
    """The spoilt wording that took its place."""


class Losses:
    """A row of `losses` is one file's loss in one change, and `missing` holds the notes still gone."""

    def __init__(self, connection: sqlite3.Connection, seq: int, change: Change, recent: int) -> None:
        self._db, self._seq, self._change, self._recent = connection, seq, change, recent

    def _value(self, query: str, *values: Any) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def weigh(self, revision: Revision, stale: Stale | None, others: Sequence[Revision]) -> None:
        """`others` are all the files of the change."""
        harms = self._without_repair(revision, _harms(revision, stale))
        if not harms:
            return
        is_race = bool(stale and stale.race_base)
        if (self._is_wipe(revision, harms) or (stale and len(harms) >= FEWEST)) and not is_race:
            written = [
                each.note.words for other in others for each in other.written
            ] + self._written_elsewhere(revision)
            kept = damage.carried_on([each.note.words for each in harms], written)
            harms = [
                each for number, each in enumerate(harms) if each.copy or each.note.link or number not in kept
            ]
        is_stale = stale and any(each.wording in stale.dropped for each in harms)
        if self._is_wipe(revision, harms) and not (is_stale and (is_race or len(harms) < FEWEST)):
            self._add(revision, harms, AlertKind.WIPE)
        elif harms:
            self._add(
                revision, harms, AlertKind.LOST_UPDATE if is_stale else self._minor_kind(revision, harms)
            )

    def _minor_kind(self, revision: Revision, harms: list[Harm]) -> str:
        wipe = self._value(
            "SELECT min(seq) FROM losses JOIN missing USING (seq, file) WHERE seq >= ? AND file = ?"
            " AND kind = 'wipe'",
            *(self._recent, revision.file),
        )
        query = "SELECT min(born) FROM wordings WHERE note = (SELECT note FROM wordings WHERE id = ?)"
        return (
            SEQUEL if wipe and all(self._value(query, each.wording) < wipe for each in harms[:20]) else MINOR
        )

    def _written_elsewhere(self, revision: Revision) -> list[str]:
        rows = self._db.execute(
            "SELECT folded FROM wordings w INDEXED BY wordings_by_birth JOIN changes c ON c.seq = born"
            " WHERE born >= ? AND born < ? AND file != ? AND died IS NULL AND scope = ? AND action != 'first'"
            " ORDER BY born DESC LIMIT ?",
            (self._recent, self._seq, revision.file, self._change.scope, _MOST_COMPARED),
        )
        return [row[0] for row in rows]

    def _without_repair(self, revision: Revision, harms: list[Harm]) -> list[Harm]:
        """Whoever puts back notes from before a wipe means to remove what the wipe wrote in its place."""
        query = "SELECT max(seq) FROM losses WHERE seq < ? AND file = ? AND kind = 'wipe'"
        wipe = harms and revision.written and self._value(query, self._seq, revision.file)
        if not wipe:
            return harms
        held = "SELECT 1 FROM wordings WHERE fingerprint = ? AND died <= ? AND file = ?"
        back = sum(
            bool(self._value(held, each.fingerprint, wipe, revision.file)) for each in revision.written
        )
        if back * 2 <= len(revision.written):
            return harms
        query = "SELECT id FROM wordings WHERE born = ? AND file = ?"
        its_own = {row[0] for row in self._db.execute(query, (wipe, revision.file))}
        return [each for each in harms if each.wording not in its_own]

    def _is_wipe(self, revision: Revision, harms: list[Harm]) -> bool:
        """Half of the file's content. Tidying may drop a note or two, unless those were nearly all of it."""
        had = sum(len(note.words) for note in revision.old or () if note.is_content) if harms else 0
        lost = sum(len(each.note.words) for each in harms)
        share = 1 / 2 if all(each.copy for each in harms) else 3 / 4
        is_nearly_all = 0 < lost == had or (lost > _A_LOT and lost >= share * had)
        return is_nearly_all or (len(harms) >= FEWEST and 2 * lost >= had)

    def _has_dwindled(self, revision: Revision) -> bool:
        """Whether small losses add up to half. A file that is only kept current does not shrink."""
        return bool(
            self._value(
                "SELECT count(*) >= ?4 AND 2 * (SELECT size FROM edits WHERE seq = ?5 AND file = ?2)"
                " <= (SELECT size FROM edits WHERE file = ?2 AND seq < first ORDER BY seq DESC LIMIT 1)"
                " AND total(size) >= ?6 FROM missing JOIN losses USING (seq, file),"
                " (SELECT min(seq) AS first FROM losses WHERE seq >= ?1 AND file = ?2 AND kind = ?3)"
                " WHERE seq >= ?1 AND file = ?2 AND kind = ?3",
                *(self._recent, revision.file, MINOR, FEWEST, self._seq),
                sum(len(note.words) for note in revision.new or () if note.is_content),
            )
        )

    def _add(self, revision: Revision, harms: list[Harm], kind: str) -> None:
        db, seq, file, change = self._db, self._seq, revision.file, self._change
        time = int(change.time.timestamp())
        event = self._value(
            "SELECT event FROM losses WHERE seq > ? AND scope = ? AND kind = 'wipe' AND kind = ?"
            " AND time >= ? AND event NOT IN (SELECT event FROM losses WHERE seq > ?1 AND file = ?)"
            " ORDER BY seq DESC",
            *(seq - 1000, change.scope, kind, time - _TOGETHER_SECONDS, file),
        )
        if kind is AlertKind.LOST_UPDATE:
            event = f"{change.id} {kind} {revision.key.escape()}"
        had = sum(note.is_content for note in revision.old or ())
        row = seq, file, event or f"{change.id} {AlertKind.WIPE} ", kind, change.scope, time, len(harms), had
        db.execute("INSERT INTO losses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        db.executemany(
            "INSERT INTO missing SELECT ?1, ?2, ?3, ?4, ?6, ?7, ?8 WHERE NOT EXISTS (SELECT 1 FROM wordings w"
            " JOIN changes c ON c.seq = w.born WHERE fingerprint = ?3 AND died IS NULL"
            " AND (c.scope = ?4 OR born >= ?5 AND c.action != 'first'))",
            [
                (
                    seq,
                    file,
                    fingerprint_of(note.words),
                    change.scope,
                    self._recent,
                    wording,
                    len(note.words),
                    note.target(revision.key),
                )
                for wording, note, _ in harms
            ],
        )
        spoilt = [(seq, file, each.wording, each.copy) for each in harms if each.copy]
        db.executemany("INSERT OR IGNORE INTO spoilt VALUES (?, ?, ?, ?)", spoilt)
        recent = "seq >= ?1 AND scope = ?2"
        if has_dwindled := kind == MINOR and self._has_dwindled(revision):
            db.execute(
                f"UPDATE losses SET kind = 'wipe' WHERE {recent} AND kind = ?3 AND file = ?4",
                (self._recent, change.scope, MINOR, file),
            )
        if kind is AlertKind.WIPE or has_dwindled or spoilt:
            # A wipe takes in the notes that were spoilt beside it.
            db.execute(
                f"UPDATE losses SET kind = 'wipe' WHERE {recent} AND kind = ?3"
                " AND (seq, file) IN (SELECT seq, file FROM spoilt WHERE seq >= ?1)"
                f" AND EXISTS (SELECT 1 FROM losses WHERE {recent} AND kind = 'wipe')",
                (self._recent, change.scope, MINOR),
            )

    def clear(self, revisions: Sequence[Revision], moved: list[int]) -> None:
        """A note is back if it is again in its scope, or has just moved, perhaps in other words."""
        db, scope = self._db, self._change.scope
        if not self._value("SELECT 1 FROM missing"):
            return
        written = [each for revision in revisions for each in revision.written]
        db.executemany(
            "DELETE FROM missing WHERE fingerprint = ? AND (scope = ? OR seq >= ?)",
            [(each, scope, self._recent) for each in (*moved, *(each.fingerprint for each in written))],
        )
        files = str([revision.file for revision in revisions])
        waiting = db.execute(
            "SELECT m.rowid, folded FROM missing m JOIN losses l USING (seq, file) JOIN wordings w"
            " ON w.id = wording"
            " WHERE seq >= ? AND seq < ? AND m.scope = ? AND kind = 'wipe'"
            " AND m.file NOT IN (SELECT value FROM json_each(?)) LIMIT ?",
            (self._recent, self._seq, scope, files, _MOST_COMPARED if written else 0),
        ).fetchall()
        if waiting:
            kept = damage.carried_on([row[1] for row in waiting], [each.note.words for each in written])
            db.executemany("DELETE FROM missing WHERE rowid = ?", [waiting[number][:1] for number in kept])

    def forget_old(self) -> None:
        old = "SELECT seq, file FROM losses INDEXED BY minor_losses WHERE kind = 'minor' AND seq < ?"
        for table in ("missing", "losses"):
            self._db.execute(f"DELETE FROM {table} WHERE (seq, file) IN ({old})", (self._recent,))


def _harms(revision: Revision, stale: Stale | None) -> list[Harm]:
    removed = [each for each in revision.removed if each.note.is_content]
    added = (
        [each for each in revision.written if each.previous is None and each.note.is_content]
        if removed
        else []
    )
    pairs = damage.spoilt_copies([each.note.words for each in removed], [each.note.words for each in added])
    copies = {i: added[j].id for i, j in pairs} if added else {}
    harms = [Harm(each.id, each.note, copies.get(number)) for number, each in enumerate(removed)]
    pieces = Counter(each.previous for each in revision.written)
    outdated = {each.id for each in stale.outdated} if stale else set()
    for each in revision.written:
        if not (each.previous and each.was and each.was.is_content) or each.is_only_moved:
            continue
        is_piece = pieces[each.previous] > 1
        if each.id in outdated or (not is_piece and damage.is_spoilt(each.was.words, each.note.words)):
            harms.append(Harm(each.previous, each.was, each.id))
    return harms
