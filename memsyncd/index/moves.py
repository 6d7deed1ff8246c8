"""Follows a note from one change to another: a move that took two writes, or a return."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from memsyncd.index.lineage import Revision
from memsyncd.model import REMOVALS, Action, Change
from memsyncd.notes.matcher import match_alone
from memsyncd.notes.note import Note
from memsyncd.notes.values import has_changed
from memsyncd.notes.words import gist

_MOST_COMPARED = 200
BY_THE_USER = f"(c.action IN {tuple(map(str, REMOVALS))} AND c.agent = '')"
"""Whether the change c is one of the user's own commands. What those remove is never half of a move."""
_HALF = "w.id, w.file, w.fingerprint, w.text"
_UNCLAIMED = (
    "w.died IS NULL AND w.previous IS NULL AND w.born >= :recent AND w.born < :seq AND w.is_content"
    " AND NOT EXISTS (SELECT 1 FROM wordings WHERE note = w.note AND id != w.id)"
)


class Half(NamedTuple):
    id: int
    file: int
    fingerprint: int
    text: str


class Moves:
    def __init__(self, connection: sqlite3.Connection, seq: int, change: Change, recent: int) -> None:
        """`recent` is the first change that a move can span."""
        self._db, self._change = connection, change
        self._values = {"seq": seq, "recent": recent, "scope": change.scope}
        self._linked: set[int] = set()
        self.has_returns = False
        self.found: list[int] = []
        """The fingerprints of removed notes that have turned out to live on."""

    def follow(self, revisions: Sequence[Revision]) -> None:
        come = [
            Half(each.id, revision.file, each.fingerprint, each.note.text)
            for revision in revisions
            for each in revision.written
            if each.previous is None
        ]
        gone = [
            Half(each.id, revision.file, each.fingerprint, each.note.text)
            for revision in revisions
            for each in revision.removed
            if not self._change.is_users_removal
        ]
        for new in come:
            self._find_source(new)
        for old in gone:
            self._find_copy(old)
        if self._change.action is not Action.CONFLICT and (come := self._unlinked(come)):
            self._link_reworded(self._recent_removals(), come)
        if gone := self._unlinked(gone):
            self._link_reworded(gone, self._recent_additions())
        for revision in revisions:
            revision.removed = [each for each in revision.removed if each.id not in self._linked]

    def _unlinked(self, halves: list[Half]) -> list[Half]:
        return [each for each in halves if each.id not in self._linked]

    def _find_source(self, new: Half) -> None:
        row = self._db.execute(
            f"SELECT {_HALF}, w.file != :file AND NOT {BY_THE_USER} FROM wordings w"
            " JOIN changes c ON c.seq = w.died WHERE w.fingerprint = :fingerprint AND w.died < :seq"
            " AND w.removed AND NOT w.returned AND (w.file = :file OR w.died >= :recent)"
            " ORDER BY w.died DESC LIMIT 1",
            self._values | new._asdict(),
        ).fetchone()
        if row and row[-1] and self._change.action is not Action.CONFLICT:
            self._link(Half(*row[:-1]), new)
        elif row:
            self.has_returns = True
            self._db.execute("UPDATE wordings SET returned = 1 WHERE id = ?", row[:1])
            self._share_id(row[0], new.id)

    def _find_copy(self, old: Half) -> None:
        if row := self._db.execute(
            f"SELECT {_HALF} FROM wordings w WHERE w.fingerprint = :fingerprint AND {_UNCLAIMED}"
            " AND w.file != :file AND w.born > (SELECT born FROM wordings WHERE id = :id) LIMIT 1",
            self._values | old._asdict(),
        ).fetchone():
            self._link(old, Half(*row))

    def _recent_removals(self) -> list[Half]:
        return self._halves(
            "FROM wordings w INDEXED BY wordings_by_removal JOIN changes c ON c.seq = w.died"
            " WHERE w.died >= :recent AND w.died < :seq AND w.removed AND NOT w.returned AND w.is_content"
            f" AND c.scope = :scope AND NOT {BY_THE_USER} ORDER BY w.died DESC"
        )

    def _recent_additions(self) -> list[Half]:
        return self._halves(
            "FROM wordings w INDEXED BY wordings_by_birth JOIN changes c ON c.seq = w.born"
            f" WHERE {_UNCLAIMED} AND c.scope = :scope AND c.action != 'first' ORDER BY w.born DESC"
        )

    def _halves(self, where: str) -> list[Half]:
        rows = self._db.execute(f"SELECT {_HALF} {where} LIMIT {_MOST_COMPARED}", self._values)
        return sorted(map(Half._make, rows))

    def _link_reworded(self, gone: list[Half], come: list[Half]) -> None:
        if not gone or not come or len({each.file for each in (*gone, *come)}) == 1:
            return
        was, now = ([Note.of_text(each.text) for each in halves] for halves in (gone, come))
        for i, j in match_alone(was, now, is_apart=True):
            if gone[i].file != come[j].file and gone[i].id < come[j].id:
                self._link(gone[i], come[j])

    def _share_id(self, old: int, new: int) -> None:
        query = "UPDATE wordings SET note = (SELECT note FROM wordings WHERE id = ?) WHERE id = ?"
        self._db.execute(query, (old, new))
        self._linked.update((old, new))

    def _link(self, old: Half, new: Half) -> None:
        """What passed for a removal and an addition becomes a move."""
        execute, is_reworded = self._db.execute, old.fingerprint != new.fingerprint
        is_altered = has_changed(gist(old.text), gist(new.text))
        execute("INSERT INTO links VALUES (?, ?, ?, 1, ?)", (new.id, old.id, is_reworded, is_altered))
        execute("UPDATE wordings SET removed = 0 WHERE id = ?", (old.id,))
        execute("UPDATE wordings SET previous = ? WHERE id = ?", (old.id, new.id))
        self._share_id(old.id, new.id)
        its_edit = "(seq, file) = (SELECT {}, file FROM wordings WHERE id = ?1 AND is_content)"
        execute(
            "UPDATE edits SET removed = removed - 1, moved_out = moved_out + 1"
            f" WHERE {its_edit.format('died')}",
            (old.id,),
        )
        execute(
            "UPDATE edits SET added = added - 1, moved = moved + 1, edited = edited + ?2"
            f" WHERE {its_edit.format('born')}",
            (new.id, is_reworded),
        )
        self.found.append(old.fingerprint)
