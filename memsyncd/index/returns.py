"""Notices a note that was removed or corrected, and is written again."""

import sqlite3
from functools import cached_property

from memsyncd.index.lineage import Revision, Written
from memsyncd.index.losses import FEWEST
from memsyncd.index.moves import BY_THE_USER
from memsyncd.model import Action, Change
from memsyncd.notes import likeness, values

_REMEMBERED = 200
"""How many of the notes that the user last removed are also known in other words."""
_NEARLY_SAME = 0.7


class Returns:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def after_a_program(self, seq: int, revision: Revision) -> None:
        removals = f"c.action NOT IN ('remember', 'save') AND (w.file = :file OR {BY_THE_USER})"
        self._add_exact(seq, revision, "(file = :file OR removed)", removals)
        self._add_alike(revision)
        for each in revision.written:
            if (
                each.was
                and not each.is_only_moved
                and values.is_contradicted(each.was.words, each.note.words)
            ):
                self._add_old_value(seq, each)

    def after_an_agents_call(self, seq: int, revision: Revision) -> None:
        removals = f"w.removed AND ({BY_THE_USER} OR c.action = '' AND c.agent = '' AND w.file = :file)"
        self._add_exact(seq, revision, "1", removals)
        self._add_alike(revision)

    def after_sync(self, seq: int, change: Change, revision: Revision) -> None:
        """Another machine moved a note that was removed here, or sent it again after the remote was lost."""
        if change.action in (Action.NONE, Action.MERGE, Action.FIRST, Action.REJOIN):
            removals = "c.origin != 'sync' AND w.removed AND c.action != 'move' AND c.scope = :scope"
            self._add_exact(seq, revision, "1" if change.action else "file != :file", removals, change.scope)

    def _add_exact(self, seq: int, revision: Revision, files: str, removals: str, scope: str = "") -> None:
        """Only a removal that was plainly meant counts: by a memsync command, or of a note or two alone."""
        query = f"""
            INSERT OR IGNORE INTO returns SELECT :id, w.died FROM wordings w
            JOIN changes c ON c.seq = w.died JOIN edits e ON e.seq = w.died AND e.file = w.file
            WHERE {removals} AND c.action != 'handover' AND w.id = (
                SELECT id FROM wordings WHERE fingerprint = :fingerprint AND died < :seq AND {files}
                ORDER BY died DESC LIMIT 1
            )
            AND (c.origin = 'memsync' OR c.origin != 'checkout' AND w.removed AND e.removed < :few
                 AND NOT e.added
                 AND NOT EXISTS (SELECT 1 FROM losses WHERE seq = e.seq AND file = e.file
                 AND kind != 'minor'))
            AND NOT EXISTS (
                SELECT 1 FROM wordings WHERE fingerprint = :fingerprint AND died IS NULL AND id != :id
                AND file IN (:file, w.file)
            )
        """
        shared = {"seq": seq, "file": revision.file, "few": FEWEST, "scope": scope}
        self._db.executemany(
            query,
            [
                shared | {"id": each.id, "fingerprint": each.fingerprint}
                for each in revision.written
                if not each.is_only_moved
            ],
        )

    def add_revived(self, revived: list[Written]) -> None:
        """What a stale save brought back, unless it was another such save that had dropped it."""
        query = (
            "INSERT OR IGNORE INTO returns SELECT ?, removal FROM"
            " (SELECT max(died) AS removal FROM wordings WHERE fingerprint = ?)"
            " WHERE NOT EXISTS (SELECT 1 FROM races WHERE seq = removal)"
        )
        self._db.executemany(query, [each[:2] for each in revived])

    def _add_old_value(self, seq: int, written: Written) -> None:
        """Going back at once is an undo. Later, it is more likely a writer that never saw the correction."""
        self._db.execute(
            "INSERT OR IGNORE INTO returns SELECT ?1, corrected.born FROM wordings corrected"
            " JOIN wordings first ON first.id = corrected.previous"
            " WHERE corrected.id = ?2 AND first.fingerprint = ?3 AND corrected.born < ?4 - 1",
            (written.id, written.previous, written.fingerprint, seq),
        )

    def _add_alike(self, revision: Revision) -> None:
        """A note with another number, or turned into its opposite, is a correction."""
        for each in revision.written if self._forgotten else ():
            if each.previous or not each.note.is_content:
                continue
            terms = likeness.substance(each.note.words)
            for wording, removal, words, was in self._forgotten:
                shared = len(was & terms)
                if shared < 2 or shared + 1 < _NEARLY_SAME * (max(len(was), len(terms)) + 1):
                    continue
                if words != each.note.words.casefold() and not values.is_contradicted(words, each.note.words):
                    self._db.execute(
                        "INSERT OR IGNORE INTO returns SELECT ?, ? FROM wordings WHERE id = ? AND"
                        " NOT returned",
                        (each.id, removal, wording),
                    )

    @cached_property
    def _forgotten(self) -> list[tuple[int, int, str, likeness.Terms]]:
        rows = self._db.execute(
            "SELECT w.id, c.seq, folded FROM changes c INDEXED BY commands"
            " CROSS JOIN wordings w ON w.died = c.seq AND w.removed"
            f" WHERE action IN ('forget', 'revert', 'edit', 'mend') AND {BY_THE_USER} AND is_content"
            " AND NOT returned ORDER BY c.seq DESC, w.id LIMIT ?",
            (_REMEMBERED,),
        )
        return [(wording, seq, words, likeness.substance(words)) for wording, seq, words in rows]
