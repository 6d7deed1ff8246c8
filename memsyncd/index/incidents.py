"""What the index has noticed that may need the user."""

from typing import NamedTuple

from memsyncd.index.connection import Index
from memsyncd.model import Key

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


def losses(index: Index) -> list[Loss]:
    query = """
        SELECT key, event, kind, c.id, l.time, gone, had, count(*),
        (SELECT size FROM edits WHERE file = l.file AND seq < l.seq ORDER BY seq DESC LIMIT 1),
        (SELECT after IS NOT NULL AND NOT size FROM edits WHERE file = l.file AND seq = l.seq)
        FROM missing m
        CROSS JOIN losses l USING (seq, file) JOIN files f ON f.id = file JOIN changes c USING (seq)
        GROUP BY seq, file ORDER BY event, seq
    """
    return list(map(Loss._make, index.rows(query)))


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


def secrets(index: Index) -> list[tuple[Key, str, str, int, str]]:
    return index.rows(
        "SELECT key, alert, kind, line, c.id FROM secrets JOIN changes c USING (seq)"
        " JOIN files f ON f.id = file"
    )


def malformed(index: Index) -> list[tuple[Key, str, str, int | None]]:
    """The fault, the last change, and the last change that left the file whole."""
    whole = "SELECT max(seq) FROM edits WHERE file = f.id AND edits.fault IS NULL AND after != f.blob"
    return index.rows(f"SELECT key, fault, {_LAST_CHANGE}, ({whole}) FROM files f WHERE fault IS NOT NULL")


def near_limits(index: Index) -> list[tuple[Key, str]]:
    return index.rows(f"SELECT key, {_LAST_CHANGE} FROM files f WHERE near_limit AND fault IS NULL")
