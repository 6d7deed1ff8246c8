"""index.db, a cache over the repository. Whatever is wrong with it, it is thrown away and built again."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

from memsyncd.disk import durable
from memsyncd.errors import MemsyncError

KEY_UNDER = "key > ?1 || '/' AND key < ?1 || '0'"
"""Picks the keys under the scope or folder ?1, as a range: "0" is the character after "/"."""

_VERSION = 9
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE changes (
    seq INTEGER PRIMARY KEY, id TEXT, time INTEGER, zone INTEGER,
    machine TEXT, origin TEXT, scope TEXT, action TEXT, undoes TEXT, agent TEXT, arrived INTEGER
);
CREATE INDEX conflicts ON changes (seq) WHERE action = 'conflict';
CREATE INDEX changes_by_id ON changes (id);
CREATE INDEX changes_by_arrival ON changes (arrived);
CREATE TABLE files (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE, blob TEXT, size INTEGER DEFAULT 0, notes INTEGER DEFAULT 0,
    day TEXT, fault TEXT, near_limit INTEGER DEFAULT 0
);
CREATE INDEX files_by_blob ON files (blob);
-- The notes of a file's last version that could be read: arrays of their wordings, first and last lines.
CREATE TABLE contents (file INTEGER PRIMARY KEY, blob TEXT, wordings BLOB, lines BLOB, ends BLOB);
CREATE TABLE edits (
    seq INTEGER, file INTEGER, before TEXT, after TEXT, size INTEGER,
    added INTEGER, removed INTEGER, edited INTEGER, fault TEXT, PRIMARY KEY (seq, file)
) WITHOUT ROWID;
CREATE INDEX edits_by_file ON edits (file, seq, size);
-- A note's text from the change that wrote it (born) to the one that reworded or removed it (died).
-- `note` is shared by all wordings of one note, and `print` by all that say the same.
CREATE TABLE wordings (
    id INTEGER PRIMARY KEY, file INTEGER, note INTEGER, text TEXT, folded TEXT, section TEXT,
    born INTEGER, previous INTEGER, died INTEGER, removed INTEGER DEFAULT 0,
    print INTEGER, continued INTEGER DEFAULT 0
);
-- To look inside every note without reading the rest of its row.
CREATE INDEX sayings ON wordings (id, folded);
CREATE INDEX wordings_by_note ON wordings (note);
CREATE INDEX wordings_by_print ON wordings (print, died);
CREATE INDEX wordings_by_birth ON wordings (born, file);
CREATE INDEX wordings_by_removal ON wordings (died, file) WHERE removed;
CREATE VIRTUAL TABLE words USING fts5 (
    text, section, content='', tokenize='porter unicode61 remove_diacritics 2'
);
-- Small pages let a query for several common words skip most of each one's list.
INSERT INTO words (words, rank) VALUES ('pgsz', 500);
-- Each word as it stands between spaces in `folded`, to look inside the words instead of inside every note.
CREATE TABLE vocabulary (word TEXT PRIMARY KEY) WITHOUT ROWID;
-- The wordings of daily notes, by a number that is shared by all that are about the same.
CREATE TABLE themes (theme INTEGER, wording INTEGER, PRIMARY KEY (theme, wording)) WITHOUT ROWID;
CREATE TABLE losses (
    seq INTEGER, file INTEGER, event TEXT, kind TEXT, scope TEXT, time INTEGER, gone INTEGER, had INTEGER,
    PRIMARY KEY (seq, file)
) WITHOUT ROWID;
CREATE TABLE missing (seq INTEGER, file INTEGER, print INTEGER, scope TEXT);
CREATE INDEX missing_by_print ON missing (print);
CREATE INDEX missing_by_loss ON missing (seq, file);
CREATE TABLE returns (wording INTEGER PRIMARY KEY, removal INTEGER);
CREATE TABLE secrets (file INTEGER, alert TEXT, kind TEXT, line INTEGER, seq INTEGER);
CREATE INDEX secrets_by_file ON secrets (file);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


def is_corrupt(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_ERROR,
    )


def failure(error: sqlite3.Error) -> MemsyncError:
    return MemsyncError(
        f"the index cannot be used: {error}", "free some disk space, then run: memsync doctor"
    )


def discard(path: str) -> None:
    for ending in ("", "-wal", "-shm"):
        durable.remove(path + ending)


def connect(path: str) -> sqlite3.Connection | None:
    """None if there is no index of this version."""
    if not os.path.exists(path):
        return None
    connection = sqlite3.connect(path, isolation_level=None, timeout=60)
    try:
        if connection.execute("PRAGMA user_version").fetchone()[0] == _VERSION:
            return connection
    except sqlite3.Error as error:
        if not is_corrupt(error):
            raise
    connection.close()
    return None


def create(path: str) -> sqlite3.Connection:
    discard(path)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    connection = sqlite3.connect(path, isolation_level=None, timeout=60)
    connection.executescript(_SCHEMA)
    return connection


def meta(connection: sqlite3.Connection, name: str) -> Any:
    row = connection.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return row and row[0]


def copy_in_memory(path: str) -> sqlite3.Connection:
    """For a full disk, on which even reading a WAL database fails. It may be behind, or empty."""
    from pathlib import Path

    memory = sqlite3.connect(":memory:", isolation_level=None)
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)) as stored,
    ):
        if stored.execute("PRAGMA user_version").fetchone()[0] == _VERSION:
            stored.backup(memory)
            return memory
    memory.executescript(_SCHEMA)
    return memory


class Index:
    """Reads the index. `update(rebuild)` brings it up to the repository, and returns a connection to it."""

    def __init__(
        self, path: str, tip: Callable[[], str | None], update: Callable[[bool], sqlite3.Connection]
    ) -> None:
        self._path, self._tip, self._update = path, tip, update
        self._connection: sqlite3.Connection | None = None

    def close(self) -> None:
        """The next query sees what has been recorded meanwhile."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def rows(self, query: str, arguments: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._current().execute(query, arguments).fetchall()
        except sqlite3.Error as error:
            if not is_corrupt(error):
                raise failure(error) from error
        self.close()
        self._connection = self._update(True)
        return self._connection.execute(query, arguments).fetchall()

    def map_into_memory(self) -> None:
        """For a server, which reads the same pages again and again."""
        self.rows(f"PRAGMA mmap_size = {1 << 30}")

    def value(self, query: str, arguments: Sequence[Any] = ()) -> Any:
        rows = self.rows(query, arguments)
        return rows[0][0] if rows else None

    def _current(self) -> sqlite3.Connection:
        if not self._connection:
            with suppress(sqlite3.OperationalError):
                self._connection = connect(self._path)
            if not self._connection or meta(self._connection, "tip") != self._tip():
                self.close()
                self._connection = self._update(False)
        return self._connection
