"""What the index has noticed that may need the user."""

from typing import NamedTuple

from memsyncd.index.connection import Index
from memsyncd.index.fingerprints import fingerprint_of
from memsyncd.model import Key
from memsyncd.notes.words import gist

_LAST_CHANGE = "(SELECT id FROM changes WHERE seq = (SELECT max(seq) FROM edits WHERE file = f.id))"


class Loss(NamedTuple):
    key: Key
    event: str
    kind: str
    change: str
    time: int
    removed: int
    had: int
    missing: int
    size_before: int
    is_emptied: bool
    is_deleted: bool
    arrived: int


def losses(index: Index) -> list[Loss]:
    """Oldest first. An index line is no loss once its topic has gone too."""
    query = """
        SELECT key, event, kind, c.id, l.time, gone, had, count(*),
        (SELECT size FROM edits WHERE file = l.file AND seq < l.seq ORDER BY seq DESC LIMIT 1),
        e.after IS NOT NULL AND NOT e.size, e.after IS NULL, arrived
        FROM missing m CROSS JOIN losses l USING (seq, file) JOIN edits e USING (seq, file)
        JOIN files f ON f.id = file JOIN changes c USING (seq)
        WHERE kind != 'minor' AND NOT EXISTS (SELECT 1 FROM files WHERE key = m.topic AND blob IS NULL)
        GROUP BY seq, file ORDER BY seq
    """
    return list(map(Loss._make, index.rows(query)))


def spoilt(index: Index, seq: int, file: int) -> list[tuple[int, int]]:
    """Each wording that the change spoilt or took back to an older one, and what it wrote in its place."""
    return index.rows("SELECT old, new FROM spoilt WHERE seq = ? AND file = ?", (seq, file))


def races(index: Index) -> list[tuple[Key, int, str, str]]:
    """The unmended stale saves: the change, the version that it began from, and the one that it hit."""
    return index.rows("""
        SELECT key, r.seq, base, before FROM races r JOIN edits e USING (seq, file)
        JOIN files f ON f.id = file
        JOIN changes saved USING (seq)
        WHERE (EXISTS (SELECT 1 FROM missing WHERE seq = r.seq AND file = r.file) OR EXISTS (
            SELECT 1 FROM wordings w JOIN returns ON wording = w.id
            WHERE born = r.seq AND file = r.file AND died IS NULL
        )) AND NOT EXISTS (
            SELECT 1 FROM edits JOIN changes c USING (seq)
            WHERE file = r.file AND seq > r.seq AND action = 'mend' AND undoes = saved.id
        ) ORDER BY r.seq
    """)


def dropped_in_races(index: Index, key: Key, seq: int) -> set[str]:
    """The notes whose last removal before that change was a stale save's, and so was never meant."""
    rows = index.rows(
        "SELECT folded FROM races r JOIN files f ON f.id = r.file"
        " CROSS JOIN wordings w ON w.died = r.seq AND w.file = r.file AND w.removed"
        " WHERE key = ?1 AND r.seq < ?2 AND NOT EXISTS (SELECT 1 FROM wordings"
        " WHERE fingerprint = w.fingerprint AND file = w.file AND died > w.died AND died < ?2)",
        (key, seq),
    )
    return {row[0] for row in rows}


def mends(index: Index, after: int) -> list[tuple[Key, str, int]]:
    """Each file's latest since that time, and how many there were."""
    rows = index.rows(
        "SELECT key, c.id, count(*), max(c.seq) FROM changes c CROSS JOIN edits e ON e.seq = c.seq"
        " JOIN files f ON f.id = file WHERE c.seq IN (SELECT seq FROM changes INDEXED BY commands"
        " WHERE action IN ('forget', 'revert', 'edit', 'mend') ORDER BY seq DESC LIMIT 200)"
        " AND action = 'mend' AND origin = 'memsync' AND arrived >= ? GROUP BY file",
        (after,),
    )
    return [row[:3] for row in rows]


def planted(index: Index) -> list[tuple[Key, int, str, str]]:
    """The fingerprint, the text and the change."""
    return index.rows(
        "SELECT key, fingerprint, text, c.id FROM planted CROSS JOIN wordings w ON w.id = wording"
        " JOIN files f ON f.id = file JOIN changes c ON c.seq = born"
        " WHERE EXISTS (SELECT 1 FROM wordings WHERE note = w.note AND died IS NULL) ORDER BY"
        " fingerprint, born"
    )


def flaws(index: Index) -> list[tuple[Key, str, int, str]]:
    """The kind, how much there is of it, and each change that added to that."""
    return index.rows(
        "SELECT key, kind, count, c.id FROM flaws JOIN files f ON f.id = file JOIN changes c USING (seq)"
        " ORDER BY file, kind, seq"
    )


def returns(index: Index) -> list[tuple[Key, str, int, str, str]]:
    """The change that wrote a note again, how many notes it touched, the note, and its earlier removal."""
    return index.rows("""
        SELECT key, c.id, added + edited + moved + e.removed, text,
        (SELECT id FROM changes WHERE seq = removal)
        FROM returns CROSS JOIN wordings w ON w.id = wording JOIN files f ON f.id = w.file
        JOIN changes c ON c.seq = born JOIN edits e ON e.seq = born AND e.file = w.file
        WHERE died IS NULL ORDER BY born, key
    """)


def conflicts(index: Index) -> list[tuple[Key, str, str, str | None, str]]:
    """The change, the wording that was kept, the other or None for a removal, and the machine that had it.

    A change that names what it overrules holds nothing but settled conflicts. Those of release 0.1 do not.
    """
    return index.rows("""
        SELECT key, c.id, new.text, old.text, was.machine FROM changes c INDEXED BY conflicts
        CROSS JOIN wordings new ON new.born = c.seq LEFT JOIN wordings old ON old.id = new.previous
        LEFT JOIN changes was ON was.seq = old.born JOIN files f ON f.id = new.file
        WHERE c.action = 'conflict' AND new.died IS NULL AND new.folded IS NOT old.folded
        AND (new.is_content OR old.id IS NOT NULL)
        AND (c.undoes != '' OR old.previous IS NOT NULL OR old.born = c.seq - 1 AND was.machine != c.machine)
    """)


def heading_conflicts(index: Index) -> list[tuple[Key, str, str, str]]:
    """The change, the heading that was kept, and the other."""
    return index.rows("""
        SELECT key, c.id, h.after, h.before FROM changes c INDEXED BY conflicts
        CROSS JOIN headings h ON h.seq = c.seq JOIN files f ON f.id = h.file
        WHERE c.action = 'conflict' AND c.undoes != '' AND h.is_reworded AND f.blob IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM headings WHERE seq > h.seq AND file = h.file AND before = h.after)
    """)


def secrets(index: Index) -> list[tuple[Key, str, str, int | None, str]]:
    return index.rows(
        "SELECT key, alert, kind, line, c.id FROM secrets JOIN changes c USING (seq)"
        " JOIN files f ON f.id = file WHERE NOT handed_over"
    )


def versions_with_secret(index: Index, alert: str) -> list[tuple[Key, str]]:
    return index.rows(
        "SELECT key, after FROM secrets JOIN edits USING (seq, file) JOIN files f ON f.id = file"
        " WHERE alert = ?",
        (alert,),
    )


def malformed(index: Index) -> list[tuple[Key, str, str, int | None]]:
    """The fault, the last change, and the last change that left the file whole."""
    whole = "SELECT max(seq) FROM edits WHERE file = f.id AND edits.fault IS NULL AND after != f.blob"
    return index.rows(f"SELECT key, fault, {_LAST_CHANGE}, ({whole}) FROM files f WHERE fault IS NOT NULL")


def near_limits(index: Index) -> list[tuple[Key, str]]:
    return index.rows(f"SELECT key, {_LAST_CHANGE} FROM files f WHERE near_limit AND fault IS NULL")


def removed_copies(index: Index, fingerprint: int) -> int:
    return int(
        index.value(
            "SELECT max(count(DISTINCT note), count(DISTINCT file)) FROM wordings WHERE fingerprint"
            " = ? AND died",
            (fingerprint,),
        )
    )


def planted_with(index: Index, text: str) -> list[int]:
    """The planted notes that began with that text."""
    query = "SELECT DISTINCT note FROM planted CROSS JOIN wordings w ON w.id = wording WHERE fingerprint = ?"
    return [row[0] for row in index.rows(query, (fingerprint_of(gist(text)),))]


def omissions(index: Index) -> list[tuple[Key, str, str]]:
    """The notes that a file lost as it joined, since others had removed them: the change, and the text."""
    return index.rows("""
        SELECT key, c.id, text FROM changes c INDEXED BY omissions
        CROSS JOIN wordings w ON w.died = c.seq AND w.removed JOIN files f ON f.id = w.file
        WHERE c.action = 'omit' AND is_content AND NOT EXISTS (
            SELECT 1 FROM wordings later JOIN changes brought ON brought.seq = later.born
            WHERE later.fingerprint = w.fingerprint AND later.file = w.file AND later.born > c.seq
            AND later.section = w.section AND NOT brought.is_past
        ) ORDER BY c.seq, key, w.id
    """)
