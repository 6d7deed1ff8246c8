"""Finds notes by their text, and follows each through its wordings."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from memsyncd.errors import BadRequest
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.index.history import FileEdit, logged
from memsyncd.index.words import MOST_WORDS, phrases
from memsyncd.model import Key
from memsyncd.notes.document import gist

CURRENT, REMOVED, EVER = "died IS NULL", "removed", "1"
"""Which wordings to look at."""


class Wording(NamedTuple):
    id: int
    note: int
    file: int
    key: Key
    text: str
    folded: str
    born: int
    died: int | None
    previous: int | None


def fold(text: str) -> str:
    if not (folded := gist(text.encode(errors="replace").decode()).casefold()):
        raise BadRequest("the text to look for is empty", "give some words of the note")
    return folded


def containing(index: Index, folded: str) -> str:
    """The condition that a wording w holds that text, given as ?1. Where it can, it asks the word index."""
    pieces = folded.split()
    # The first and last pieces may be parts of words. Any between them is a whole one.
    wanted = " ".join(phrases(" ".join(word for word in pieces[1:-1] if word.isascii() and word.isalnum())))
    if not wanted:
        query = "SELECT word FROM vocabulary WHERE instr(word, ?) LIMIT ?"
        words = " ".join(row[0] for row in index.rows(query, (max(pieces, key=len), MOST_WORDS + 1)))
        if not words:
            return "?1 = ''"
        if not words.isascii() or len(listed := phrases(words)) < len(words.split()):
            return "instr(folded, ?1)"
        wanted = " OR ".join(listed)
    narrowed = f"SELECT rowid FROM words WHERE words MATCH CAST(x'{wanted.encode().hex()}' AS TEXT)"
    return f"w.id IN ({narrowed}) AND instr(folded, ?1)"


def matching(index: Index, text: str, files: Files, condition: str) -> list[Wording]:
    """Newest first. A note that says exactly that is preferred, as nothing else could single it out."""
    folded = fold(text)
    rows = index.rows(
        "SELECT w.id, note, file, key, text, folded, born, died, previous FROM wordings w INDEXED BY sayings"
        f" CROSS JOIN files f ON f.id = file WHERE {containing(index, folded)}"
        f" AND {condition} AND {files.sql('+file')}"
        " ORDER BY folded = ?1 DESC, coalesce(died, born) DESC LIMIT 1000",
        (folded,),
    )
    found = list(map(Wording._make, rows))
    return [wording for wording in found if wording.folded == folded] or found


def touched_by(seqs: Iterable[int]) -> str:
    listed = ",".join(map(str, seqs))
    return f"(born IN ({listed}) OR died IN ({listed}))"


def note_of(index: Index, wording: int) -> int | None:
    note: int | None = index.value("SELECT note FROM wordings WHERE id = ?", (wording,))
    return note


def latest(index: Index, note: int) -> tuple[int, int]:
    """Its last wording, and that one's file."""
    query = "SELECT id, file FROM wordings WHERE note = ? ORDER BY died IS NULL DESC, born DESC LIMIT 1"
    wording, file = index.rows(query, (note,))[0]
    return wording, file


def lineages(index: Index, wordings: Iterable[int]) -> list[tuple[Any, ...]]:
    """For each, the wordings of its note, oldest first: key, text, section, previous, removal and change."""
    rows = index.rows(
        "SELECT last.id, key, w.text, w.section, w.previous, w.removed * w.died, c.* FROM wordings last"
        " CROSS JOIN wordings w ON w.note = last.note JOIN files f ON f.id = w.file"
        " JOIN changes c ON c.seq = w.born"
        f" WHERE last.id IN ({','.join(map(str, wordings))}) ORDER BY last.id, w.born"
    )
    return [(*row[:6], logged(row[6:]).change) for row in rows]


def present(index: Index, fingerprints: list[int], files: Files) -> set[int]:
    query = f"SELECT fingerprint FROM json_each(?) CROSS JOIN wordings ON fingerprint = value WHERE {CURRENT}"
    return {row[0] for row in index.rows(f"{query} AND {files.sql('+file')}", (str(fingerprints),))}


def halves_of_move(index: Index, seq: int) -> set[int]:
    """A move between scopes is two changes."""
    query = """
        SELECT gone.died, come.born FROM wordings come JOIN wordings gone ON gone.note = come.note
        JOIN changes c ON c.seq = gone.died JOIN changes d ON d.seq = come.born
        WHERE come.born BETWEEN ?1 - 1 AND ?1 + 1 AND ?1 IN (come.born, gone.died) AND gone.removed
        AND abs(gone.died - come.born) <= 1 AND c.action = 'move' AND d.action = 'move'
    """
    return {half for row in index.rows(query, (seq,)) for half in row}


def next_change(index: Index, edit: FileEdit, folded: str) -> int | None:
    query = "SELECT min(died) FROM wordings WHERE file = ? AND folded = ? AND died > ?"
    seq: int | None = index.value(query, (edit.file, folded, edit.seq))
    return seq


def plainly_removed(index: Index, edit: FileEdit) -> frozenset[str]:
    """The notes of that version that a later change removed, with nothing in their place."""
    query = (
        "SELECT folded FROM edits e CROSS JOIN wordings w ON w.died = e.seq AND w.file = e.file AND w.removed"
        " WHERE e.seq > ?1 AND e.file = ?2 AND NOT e.added AND born <= ?1 AND NOT continued"
    )
    return frozenset(row[0] for row in index.rows(query, (edit.seq, edit.file)))
