"""Keeps the index's record of each note: its wordings, and its identity through moves and returns."""

import sqlite3
from array import array
from hashlib import blake2b
from math import log
from typing import NamedTuple

from memsyncd.index.words import searchable
from memsyncd.notes.document import bare_essence, theme
from memsyncd.notes.note import Note, compare

MOVE_SECONDS = 600
"""A note that leaves one file and enters another within this time has moved."""


class Written(NamedTuple):
    id: int
    fingerprint: int
    previous: int | None


class Revision(NamedTuple):
    """What one change did to one file, as wordings."""

    file: int
    notes_before: int
    written: list[Written]
    removed: list[tuple[int, int]]
    """Each one's id and fingerprint."""


def fingerprint_of(said: str) -> int:
    return _number(bare_essence(said))


def theme_number(text: str) -> int:
    return _number(theme(text))


def _number(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())


class Lineage:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._next: int = connection.execute("SELECT coalesce(max(id), 0) + 1 FROM wordings").fetchone()[0]
        self._first = self._next
        self._vocabulary: set[str] = set()

    def revise(
        self, seq: int, file: int, old: list[Note], was: "array[int]", new: list[Note], loose: bool
    ) -> tuple[Revision, "array[int]"]:
        """`was` holds the wording of each old note. Returns the same for the new ones."""
        difference = compare(old, new, loose=loose)
        ids = array("q", [was[i] if i >= 0 else 0 for i in difference.source])
        written, rows, words = [], [], []
        for before, note in [*((None, note) for note in difference.added), *difference.edited]:
            wording = Written(self._next, fingerprint_of(note.key), was[before.number] if before else None)
            ids[note.number], self._next = self._next, self._next + 1
            written.append(wording)
            folded = note.key.casefold()
            rows.append((*wording, file, note.text, folded, note.section, seq))
            self._vocabulary.update(folded.split())
            words.append((wording.id, searchable(note.key), searchable(note.section)))
        self._db.executemany(
            "INSERT INTO wordings (id, fingerprint, previous, file, text, folded, section, born, note)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, coalesce((SELECT note FROM wordings WHERE id = ?3), ?1))",
            rows,
        )
        self._db.executemany("INSERT INTO words (rowid, text, section) VALUES (?, ?, ?)", words)
        self._follow_sections(old, new, difference.source, ids)
        removed = [(was[note.number], fingerprint_of(note.key)) for note in difference.removed]
        ended = [(seq, True, wording) for wording, _ in removed]
        ended += [(seq, False, wording.previous) for wording in written if wording.previous]
        self._db.executemany("UPDATE wordings SET died = ?, removed = ? WHERE id = ?", ended)
        return Revision(file, sum(not note.is_frame for note in old), written, removed), ids

    def _follow_sections(
        self, old: list[Note], new: list[Note], source: list[int], ids: "array[int]"
    ) -> None:
        """A note is found by the headings that it has now, and no longer by those that it had."""
        for note, i in zip(new, source, strict=True):
            if i >= 0 and old[i].section != note.section and old[i].key == note.key and not note.is_frame:
                wording, text = ids[note.number], searchable(note.key)
                self._db.execute("UPDATE wordings SET section = ? WHERE id = ?", (note.section, wording))
                self._db.executemany(
                    "INSERT INTO words (words, rowid, text, section) VALUES (?, ?, ?, ?)",
                    [
                        ("delete", wording, text, searchable(old[i].section)),
                        (None, wording, text, searchable(note.section)),
                    ],
                )

    def finish_batch(self) -> None:
        self._db.executemany("INSERT OR IGNORE INTO vocabulary VALUES (?)", zip(sorted(self._vocabulary)))
        self._vocabulary.clear()
        # A query reads each piece of the word index, so they are made one whenever it has grown by a tenth.
        if int(log(self._next, 1.1)) > int(log(self._first, 1.1)):
            self._db.execute("INSERT INTO words (words) VALUES ('optimize')")
        self._first = self._next

    def add_themes(self, seq: int, file: int) -> None:
        written = self._db.execute("SELECT text, id FROM wordings WHERE born = ? AND file = ?", (seq, file))
        rows = sorted((theme_number(text), wording) for text, wording in written)
        self._db.executemany("INSERT INTO themes VALUES (?, ?)", rows)

    def connect(self, revision: Revision, recent: int) -> None:
        """Joins notes that came to those that went. `recent` is the first change that a move can span."""
        for wording in revision.written:
            if wording.previous is None:
                self._continue(
                    "SELECT id, note, :id FROM wordings WHERE fingerprint = :fingerprint"
                    " AND died IS NOT NULL AND removed AND NOT continued"
                    " AND (file = :file OR died >= :recent) ORDER BY died DESC LIMIT 1",
                    {
                        "id": wording.id,
                        "fingerprint": wording.fingerprint,
                        "file": revision.file,
                        "recent": recent,
                    },
                )
        for gone, fingerprint in revision.removed:
            self._continue(
                "SELECT old.id, old.note, new.id FROM wordings old, wordings new WHERE old.id = :id"
                " AND NOT old.continued AND new.fingerprint = :fingerprint"
                " AND new.died IS NULL AND new.note = new.id"
                " AND new.born >= max(:recent, old.born + 1) AND new.file != old.file LIMIT 1",
                {"id": gone, "fingerprint": fingerprint, "recent": recent},
            )

    def _continue(self, query: str, values: dict[str, int]) -> None:
        if row := self._db.execute(query, values).fetchone():
            old, note, new = row
            self._db.execute("UPDATE wordings SET continued = 1 WHERE id = ?", (old,))
            self._db.execute("UPDATE wordings SET note = ? WHERE id = ?", (note, new))
