"""What sync asks of the index."""

from memsyncd.engine.session import Session
from memsyncd.model import Origin, scope_of
from memsyncd.store.index import KEY_UNDER
from memsyncd.store.layout import escape, unescape

_FILE = "(SELECT id FROM files WHERE key = ?1)"


def recorded_paths(session: Session, scope: str) -> list[str]:
    rows = session.index.rows(f"SELECT key FROM files WHERE {KEY_UNDER}", (scope,))
    return [unescape(row[0]).partition("/")[2] for row in rows]


def has_change(session: Session, key: str, change_id: str) -> bool:
    query = f"SELECT 1 FROM changes c CROSS JOIN edits e ON e.seq = c.seq AND file = {_FILE} WHERE c.id = ?2"
    return bool(session.index.value(query, (escape(key), change_id)))


def prints_ever_in(session: Session, key: str) -> frozenset[int]:
    query = f"SELECT print FROM wordings WHERE born IN (SELECT seq FROM edits WHERE file = {_FILE})"
    return frozenset(row[0] for row in session.index.rows(f"{query} AND file = {_FILE}", (escape(key),)))


def was_checked_out(session: Session, key: str) -> bool:
    """Whether the project's git made the file's last change. It may since have left git's index."""
    query = (
        f"SELECT origin FROM edits JOIN changes USING (seq) WHERE file = {_FILE} ORDER BY seq DESC LIMIT 1"
    )
    return bool(session.index.value(query, (escape(key),)) == Origin.CHECKOUT)


def began_as(session: Session, scope: str, blob: str | None) -> list[str]:
    """The files of that scope that were created with those bytes, and still exist."""
    first = "SELECT after FROM edits WHERE file = id ORDER BY seq LIMIT 1"
    query = f"SELECT key FROM files WHERE {KEY_UNDER} AND blob IS NOT NULL AND ({first}) = ?2"
    return [unescape(row[0]) for row in session.index.rows(query, (scope, blob))]


def renamed_to(session: Session, key: str) -> str | None:
    """If that file is deleted here, the one file that took its bytes."""
    query = f"SELECT before, after FROM edits WHERE file = {_FILE} ORDER BY seq DESC LIMIT 1"
    last = session.index.rows(query, (escape(key),))
    found = began_as(session, scope_of(key), last[0][0]) if last and not last[0][1] else []
    return found[0] if len(found) == 1 else None


def reworded_since_published(session: Session, key: str, upto: str) -> frozenset[str]:
    """The notes of that file that were reworded here after the change `upto`, and that came before it."""
    query = f"""
        WITH sent (seq) AS (SELECT coalesce(min(seq), 0) FROM changes WHERE id = ?2)
        SELECT now.folded FROM sent CROSS JOIN edits e ON e.file = {_FILE} AND e.seq > sent.seq AND e.edited
        CROSS JOIN wordings now ON now.born = e.seq AND now.file = e.file AND now.died IS NULL
        JOIN wordings first ON first.id = now.note AND first.id != now.id JOIN changes c ON c.seq = first.born
        WHERE first.born <= sent.seq OR c.origin = 'sync'
    """
    return frozenset(row[0] for row in session.index.rows(query, (escape(key), upto)))
