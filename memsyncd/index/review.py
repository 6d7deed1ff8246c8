"""What a review asks of the index, each in one query however many changes there were."""

from typing import NamedTuple

from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.index.moves import BY_THE_USER
from memsyncd.model import Key

_MOST_ALIKE = 4
"""More notes of one shape than this are a log or a table, in which the values are meant to differ."""


class Passage(NamedTuple):
    """A wording that began or ended since the mark."""

    id: int
    note: int
    file: int
    text: str
    section: str
    born: int
    died: int | None
    fingerprint: int
    is_baseline: bool
    """It was there when its scope was first seen."""
    is_dismissed: bool
    """It was ended by the user's own command or a checkout, or passed to another scope."""


def passages(index: Index, mark: int) -> list[Passage]:
    columns = "w.id, note, file, text, section, born, died, fingerprint, b.action = 'first',"
    columns += f" coalesce({BY_THE_USER} OR c.origin = 'checkout' OR c.action = 'handover', 0)"
    births = "changes b CROSS JOIN wordings w ON w.born = b.seq"
    deaths = "wordings w CROSS JOIN changes b ON b.seq = w.born"
    rest = "LEFT JOIN changes c ON c.seq = w.died WHERE is_content AND"
    is_old = "(born <= ?1 OR b.action = 'first')"
    query = f"""
        SELECT {columns} FROM {births} {rest} b.seq > ?1 AND b.action != 'first'
        UNION ALL SELECT {columns} FROM {deaths} {rest} died > ?1 AND removed AND {is_old}
        UNION ALL SELECT {columns} FROM {deaths} {rest} died > ?1 AND NOT removed AND {is_old}
    """
    return sorted(map(Passage._make, index.rows(query, (mark,))))


def links(index: Index, mark: int) -> list[tuple[int, int, bool, bool]]:
    return index.rows(
        "SELECT old, new, is_reworded, is_altered FROM wordings w CROSS JOIN links ON new = w.id"
        " WHERE born > ? AND previous",
        (mark,),
    )


def headings(index: Index, mark: int) -> list[tuple[int, int, str, str]]:
    query = "SELECT seq, file, before, after FROM headings WHERE seq > ? AND is_reworded ORDER BY seq"
    return index.rows(query, (mark,))


def keys_of(index: Index, files: set[int]) -> dict[int, Key]:
    query = "SELECT f.id, f.key FROM json_each(?) j CROSS JOIN files f ON f.id = j.value"
    return dict(index.rows(query, (str(sorted(files)),)))


def still_said(index: Index, fingerprints: set[int]) -> set[tuple[int, str]]:
    """Each that a current note has, with that note's scope."""
    return set(
        index.rows(
            "SELECT DISTINCT fingerprint, scope FROM json_each(?) j CROSS JOIN wordings ON"
            " fingerprint = j.value"
            " JOIN changes ON seq = born WHERE died IS NULL",
            (str(sorted(fingerprints)),),
        )
    )


def latest_edits(index: Index, mark: int, limit: int) -> list[tuple[Key, int]]:
    """Of those by anyone but the user's own commands, that did something to a note."""
    return index.rows(
        "SELECT key, c.seq FROM changes c CROSS JOIN edits e ON e.seq = c.seq JOIN files f ON f.id = file"
        " WHERE c.seq > ? AND action NOT IN ('first', 'handover') AND (origin != 'memsync' OR agent != '')"
        " AND added + removed + edited + moved ORDER BY c.seq DESC LIMIT ?",
        (mark, limit),
    )


class Repeat(NamedTuple):
    shape: int
    wording: int
    file: int
    key: Key
    text: str
    section: str


def repeats(index: Index, files: Files) -> list[Repeat]:
    """The current notes of each shape that a few of them share, oldest first."""
    members = (
        "FROM shapes s CROSS JOIN wordings w ON w.id = s.wording WHERE s.shape = r.shape AND died IS NULL"
    )
    rows = index.rows(
        "SELECT r.shape, w.id, file, key, text, section FROM repeats r CROSS JOIN shapes s ON"
        " s.shape = r.shape"
        " CROSS JOIN wordings w ON w.id = s.wording JOIN files f ON f.id = file"
        f" WHERE r.shape IN (SELECT shape FROM repeats r WHERE (SELECT 1 {members} LIMIT 1 OFFSET 1)"
        f" AND (SELECT 1 {members} LIMIT 1 OFFSET {_MOST_ALIKE}) IS NULL)"
        f" AND died IS NULL AND {files.sql('+file')} ORDER BY r.shape, w.id"
    )
    return list(map(Repeat._make, rows))


def mentions(index: Index) -> list[tuple[Key, int, Key, str | None]]:
    """A file and its number, the file that it names, and the line if that is an index line."""
    return index.rows("SELECT key, file, target, line FROM mentions JOIN files f ON f.id = file")
