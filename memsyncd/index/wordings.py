"""Finds notes by their text, and follows each through its wordings."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from memsyncd.errors import BadRequest
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.index.history import FileEdit, logged
from memsyncd.index.words import MOST_WORDS, phrases
from memsyncd.model import Key
from memsyncd.notes.note import Note
from memsyncd.notes.words import gist, unmarked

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
    first_number: int
    """Its place among its file's notes when it was written."""
    last_number: int | None
    is_content: bool


_COLUMNS = "w.id, note, file, key, text, folded, born, died, previous, first_number, last_number, is_content"


def _select(index: Index, where: str, values: Sequence[object] = ()) -> list[Wording]:
    query = f"SELECT {_COLUMNS} FROM wordings w CROSS JOIN files f ON f.id = file WHERE {where}"
    return list(map(Wording._make, index.rows(query, values)))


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


def with_text(index: Index, text: str, files: Files, condition: str, limit: int = -1) -> list[Wording]:
    """Those that say exactly that, and then the newest."""
    folded = fold(text)
    rows = index.rows(
        f"SELECT {_COLUMNS} FROM wordings w INDEXED BY sayings"
        f" CROSS JOIN files f ON f.id = file WHERE {containing(index, folded)}"
        f" AND {condition} AND {files.sql('+file')}"
        " ORDER BY folded = ?1 DESC, coalesce(died, born) DESC LIMIT ?2",
        (folded, limit),
    )
    return list(map(Wording._make, rows))


def matching(index: Index, text: str, files: Files, condition: str) -> list[Wording]:
    """Newest first. A note that says exactly that is preferred, as nothing else could single it out."""
    found, folded = with_text(index, text, files, condition, 1000), fold(text)
    return [wording for wording in found if wording.folded == folded] or found


def touched_by(seqs: Iterable[int]) -> str:
    listed = ",".join(map(str, seqs))
    return f"(born IN ({listed}) OR died IN ({listed}))"


def latest(index: Index, note: int) -> Wording | None:
    found = _select(index, "note = ? ORDER BY died IS NULL DESC, born DESC LIMIT 1", (note,))
    return found[0] if found else None


def of_note(index: Index, note: int) -> list[Wording]:
    return _select(index, "note = ? ORDER BY born", (note,))


def written_by(index: Index, edit: FileEdit) -> list[Wording]:
    return _select(index, "born = ? AND file = ?", (edit.seq, edit.file))


def removed_by(index: Index, edit: FileEdit) -> list[Wording]:
    return _select(index, "died = ? AND file = ? AND removed", (edit.seq, edit.file))


def sources(index: Index, wording: Wording) -> list[Wording]:
    """The wordings that it carries on: several, if it merged them."""
    return _select(index, "w.id IN (SELECT old FROM links WHERE new = ?)", (wording.id,))


def heirs(index: Index, wording: Wording) -> list[Wording]:
    """The wordings that carry it on, or the one as which it came back."""
    if wording.died is None:
        return []
    linked = _select(index, "w.id IN (SELECT new FROM links WHERE old = ?)", (wording.id,))
    return linked or _select(
        index, "note = ? AND born > ? ORDER BY born LIMIT 1", (wording.note, wording.died)
    )


def moves_between_files(index: Index, edit: FileEdit) -> list[tuple[Wording, Wording]]:
    """Each note that the edit took out to another file or in from one, as it was and as it became."""
    rows = index.rows(
        "SELECT links.old, links.new FROM wordings w CROSS JOIN links ON links.new = w.id"
        " WHERE born = ?1 AND file = ?2 AND is_moved UNION SELECT links.old, links.new FROM wordings w"
        " CROSS JOIN links ON links.old = w.id WHERE died = ?1 AND NOT removed AND file = ?2 AND is_moved",
        (edit.seq, edit.file),
    )
    ids = str([each for row in rows for each in row])
    known = {each.id: each for each in _select(index, "w.id IN (SELECT value FROM json_each(?))", (ids,))}
    return [(known[old], known[new]) for old, new in rows if known[old].file != known[new].file]


def numbers_now(index: Index, file: int) -> dict[int, int]:
    """Each current wording's place among that file's notes."""
    listed = array("q", index.value("SELECT wordings FROM contents WHERE file = ?", (file,)))
    return {wording: number for number, wording in enumerate(listed)}


def lineages(index: Index, wordings: Iterable[int]) -> list[tuple[Any, ...]]:
    """For each, the wordings of its note, oldest first, with what became of them and the change."""
    rows = index.rows(
        "SELECT last.id, w.note, key, w.text, w.section, w.previous,"
        " (SELECT is_reworded FROM links WHERE new = w.id AND old = w.previous), w.died, w.removed, c.*"
        " FROM wordings last CROSS JOIN wordings w ON w.note = last.note AND w.born <= last.born"
        " JOIN files f ON f.id = w.file JOIN changes c ON c.seq = w.born"
        f" WHERE last.id IN ({','.join(map(str, wordings))}) ORDER BY last.id, w.born"
    )
    return [(*row[:9], logged(row[9:]).change) for row in rows]


def present(index: Index, fingerprints: list[int], files: Files) -> set[int]:
    query = f"SELECT fingerprint FROM json_each(?) CROSS JOIN wordings ON fingerprint = value WHERE {CURRENT}"
    return {row[0] for row in index.rows(f"{query} AND {files.sql('+file')}", (str(fingerprints),))}


def with_id(index: Index, wording: int) -> Wording:
    return _select(index, "w.id = ?", (wording,))[0]


def next_change(index: Index, key: Key, folded: str, since: int) -> int | None:
    """The first later change that did more to that wording than move it."""
    query = (
        "SELECT min(died) FROM wordings w JOIN files f ON f.id = file WHERE key = ? AND folded = ?"
        " AND died > ? AND NOT EXISTS (SELECT 1 FROM links WHERE old = w.id AND NOT is_reworded)"
    )
    seq: int | None = index.value(query, (key, folded, since))
    return seq


def last_index_line(index: Index, holder: Key, topic: Key) -> Wording | None:
    """The line that listed that topic, as it was last removed."""
    where = "key = ? AND removed AND instr(text, '](') ORDER BY died DESC"
    removed = _select(index, where, (holder,))
    return next((each for each in removed if Note.of_text(each.text).target(holder) == topic), None)


def files_with_heading(index: Index, title: str, files: Files) -> list[tuple[Key, str]]:
    """Each with its blob. It may name more than have that heading, but only those with a note under it."""
    if not (words := phrases(title)):
        return []
    return index.rows(
        "SELECT DISTINCT key, blob FROM words CROSS JOIN wordings w ON w.id = words.rowid JOIN files"
        " f ON f.id = file"
        f" WHERE words MATCH ? AND {CURRENT} AND fault IS NULL AND {files.sql('+file')}",
        (f"section : ({' '.join(words)})",),
    )


def reworded_headings(index: Index, folded: str, files: Files) -> list[tuple[int, int, str, str]]:
    """Newest first, each change that brought the text into a heading, its file, and the two texts."""
    query = f"SELECT seq, file, before, after FROM headings WHERE {files.sql('file')} ORDER BY seq DESC"
    return [
        row for row in index.rows(query) if folded in row[3].casefold() and folded not in row[2].casefold()
    ]


def with_words(index: Index, folded: str, files: Files) -> list[Wording]:
    """The current notes that have the text, also where marks of emphasis or code break it up."""
    found, words = with_text(index, folded, files, CURRENT), " + ".join(phrases(folded))
    where = f"w.id IN (SELECT rowid FROM words WHERE words MATCH ?) AND {CURRENT} AND {files.sql('+file')}"
    marked = _select(index, f"{where} AND folded GLOB '*[*_`]*'", (words,)) if words else []
    return list(
        dict.fromkeys([*found, *(each for each in marked if unmarked(folded) in unmarked(each.folded))])
    )


def destinations(index: Index, file: int, after: int) -> list[tuple[Key, int]]:
    """The other files that its notes have moved to since that change."""
    return index.rows(
        "SELECT DISTINCT key, f.id FROM edits e CROSS JOIN wordings old ON old.died = e.seq AND"
        " old.file = e.file"
        " AND NOT old.removed CROSS JOIN links ON links.old = old.id JOIN wordings new ON new.id = links.new"
        " JOIN files f ON f.id = new.file WHERE e.file = ?1 AND e.seq > ?2 AND e.moved_out AND"
        " new.file != ?1 LIMIT 20",
        (file, after),
    )


def every_text(index: Index) -> list[str]:
    return [row[0] for row in index.rows("SELECT DISTINCT text FROM wordings WHERE is_content")]
