"""What sync asks of the index."""

from typing import NamedTuple

from memsyncd.index import catalog
from memsyncd.index.connection import Index
from memsyncd.index.history import logged
from memsyncd.index.moves import BY_THE_USER
from memsyncd.model import Change, Key, Origin

_FILE = "(SELECT id FROM files WHERE key = ?1)"


class LocalEdit(NamedTuple):
    seq: int
    change: Change
    before: str | None
    after: str | None
    is_suspect: bool
    """It lost notes, could not be read, or came from a checkout or a handover."""
    removes: bool


def has_change(index: Index, key: Key, change_id: str) -> bool:
    query = f"SELECT 1 FROM changes c CROSS JOIN edits e ON e.seq = c.seq AND file = {_FILE} WHERE c.id = ?2"
    return bool(index.value(query, (key, change_id)))


def fingerprints_ever_in(index: Index, key: Key) -> frozenset[int]:
    query = f"SELECT fingerprint FROM wordings WHERE born IN (SELECT seq FROM edits WHERE file = {_FILE})"
    return frozenset(row[0] for row in index.rows(f"{query} AND file = {_FILE}", (key,)))


def was_checked_out(index: Index, key: Key) -> bool:
    """Whether the project's git made the file's last change. It may since have left git's index."""
    query = (
        f"SELECT origin FROM edits JOIN changes USING (seq) WHERE file = {_FILE} ORDER BY seq DESC LIMIT 1"
    )
    return bool(index.value(query, (key,)) == Origin.CHECKOUT)


def renamed_to(index: Index, key: Key) -> Key | None:
    query = f"SELECT renamed_to FROM edits WHERE file = {_FILE} ORDER BY seq DESC LIMIT 1"
    new: Key | None = index.value(query, (key,))
    return new if new and new.scope == key.scope and catalog.blob_of(index, new) else None


def last_local_change(index: Index) -> str:
    return str(index.value("SELECT id FROM changes WHERE origin != 'sync' ORDER BY seq DESC LIMIT 1") or "")


def seq_of(index: Index, change_id: str) -> int:
    return int(index.value("SELECT min(seq) FROM changes WHERE id = ?", (change_id,)) or 0)


def came_by_sync(index: Index, change_id: str) -> bool:
    return bool(index.value("SELECT 1 FROM changes WHERE id = ? AND origin = 'sync'", (change_id,)))


def count_after(index: Index, scope: str, change_id: str) -> int:
    query = "SELECT count(*) FROM changes WHERE seq > ? AND scope = ? AND origin != 'sync'"
    return int(index.value(query, (seq_of(index, change_id), scope)))


def edits_after(index: Index, scope: str, seq: int) -> list[tuple[Key, LocalEdit]]:
    rows = index.rows(
        "SELECT key, before, after, e.fault IS NOT NULL OR l.gone > 1 AND l.kind = 'wipe'"
        " OR l.kind = 'lost-update' OR action = 'mend' OR (e.seq, e.file) IN (SELECT seq, file FROM races)"
        " OR origin = 'checkout' OR action = 'handover', e.removed OR after IS NULL, c.*"
        " FROM changes c CROSS JOIN edits e ON e.seq = c.seq JOIN files f ON f.id = e.file"
        " LEFT JOIN losses l ON l.seq = e.seq AND l.file = e.file"
        " WHERE c.seq > ? AND c.scope = ? AND origin != 'sync' ORDER BY c.seq",
        (seq, scope),
    )
    return [
        (key, LocalEdit(*logged(row), old, new, bool(suspect), bool(removes)))
        for key, old, new, suspect, removes, *row in rows
    ]


def moved_from(index: Index, key: Key, published: str | None) -> list[Key]:
    """The files from which notes have moved into that one, since it held that blob."""
    query = f"""
        SELECT DISTINCT source.key FROM edits e
        CROSS JOIN wordings now ON now.born = e.seq AND now.file = e.file AND now.died IS NULL
        JOIN wordings old ON old.note = now.note AND old.file != e.file
        JOIN files source ON source.id = old.file WHERE e.file = {_FILE}
        AND e.seq > (SELECT coalesce(max(seq), 0) FROM edits WHERE file = {_FILE} AND after = ?2)
    """
    return [row[0] for row in index.rows(query, (key, published))]


def rescued_after(index: Index, scope: str, seq: int) -> frozenset[str]:
    """The current words of the notes that have outlived another machine's deletion since that change."""
    query = """
        SELECT now.folded FROM changes c INDEXED BY conflicts CROSS JOIN wordings w ON w.born = c.seq
        JOIN wordings now ON now.note = w.note AND now.died IS NULL
        WHERE c.action = 'conflict' AND c.seq > ? AND c.scope = ? AND w.previous IS NULL
    """
    return frozenset(row[0] for row in index.rows(query, (seq, scope)))


def forgotten_after(index: Index, scope: str, seq: int) -> frozenset[str]:
    """Every wording of the notes that the user's own commands have removed here since that change."""
    query = f"""
        SELECT ever.folded FROM changes c CROSS JOIN wordings w ON w.died = c.seq AND w.removed
        JOIN wordings ever ON ever.note = w.note AND NOT w.returned
        WHERE c.seq > ? AND c.scope = ? AND c.origin != 'sync' AND {BY_THE_USER}
    """
    return frozenset(row[0] for row in index.rows(query, (seq, scope)))


def blob_before(index: Index, key: Key, seq: int) -> str | None:
    query = f"SELECT after FROM edits WHERE file = {_FILE} AND seq < ?2 ORDER BY seq DESC LIMIT 1"
    blob: str | None = index.value(query, (key, seq))
    return blob


def outgrown_after(index: Index, scope: str, seq: int) -> frozenset[str]:
    """What was first written here since that change, and has been reworded, moved or forgotten again."""
    query = f"""
        SELECT w.folded FROM changes born CROSS JOIN wordings w ON w.born = born.seq AND w.is_content
        JOIN changes c ON c.seq = w.died WHERE born.seq > ?1 AND born.scope = ?2 AND born.origin != 'sync'
        AND (NOT w.removed OR {BY_THE_USER} AND NOT w.returned)
        AND NOT EXISTS (SELECT 1 FROM wordings WHERE note = w.note AND born <= ?1)
    """
    return frozenset(row[0] for row in index.rows(query, (seq, scope)))
