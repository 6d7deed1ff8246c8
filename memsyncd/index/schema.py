"""index.db, a cache over the repository. Whatever is wrong with it, it is thrown away and built again."""

import os
import sqlite3
from contextlib import closing, suppress
from typing import Any

from memsyncd.disk import durable
from memsyncd.model import Key

KEY_UNDER = "key > ?1 || '/' AND key < ?1 || '0'"
"""Picks the keys under the scope or folder ?1, as a range: "0" is the character after "/"."""

CORRUPT = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
_VERSION = 17
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE changes (
    seq INTEGER PRIMARY KEY, id TEXT, time INTEGER, zone INTEGER,
    machine TEXT, origin TEXT, scope TEXT, action TEXT, undoes TEXT, agent TEXT, arrived INTEGER,
    is_past INTEGER
);
CREATE INDEX pasts ON changes (seq) WHERE is_past;
CREATE INDEX omissions ON changes (seq) WHERE action = 'omit';
CREATE INDEX conflicts ON changes (seq) WHERE action = 'conflict';
CREATE INDEX commands ON changes (seq) WHERE action IN ('forget', 'revert', 'edit', 'mend');
CREATE INDEX changes_by_id ON changes (id);
CREATE INDEX changes_by_arrival ON changes (arrived);
CREATE TABLE files (
    id INTEGER PRIMARY KEY, key FILE_KEY TEXT UNIQUE, blob TEXT, size INTEGER DEFAULT 0,
    notes INTEGER DEFAULT 0, day TEXT, fault TEXT, near_limit INTEGER DEFAULT 0, handed_over INTEGER DEFAULT 0
);
CREATE INDEX files_by_blob ON files (blob);
-- The notes of a file's last version that could be read: arrays of their wordings, first and last lines.
CREATE TABLE contents (file INTEGER PRIMARY KEY, blob TEXT, wordings BLOB, lines BLOB, ends BLOB);
CREATE TABLE edits (
    seq INTEGER, file INTEGER, before TEXT, after TEXT, size INTEGER,
    notes INTEGER, added INTEGER, removed INTEGER, edited INTEGER, moved INTEGER, moved_out INTEGER,
    fault TEXT, renamed_to FILE_KEY TEXT,
    PRIMARY KEY (seq, file)
) WITHOUT ROWID;
CREATE INDEX edits_by_file ON edits (file, seq, size);
-- A note's text from the change that wrote it (born) to the one that reworded, moved or removed it (died).
-- `note` is shared by all wordings of one note, and `fingerprint` by all that say the same.
-- `first_number` and `last_number` are its place among its file's notes at those two moments.
CREATE TABLE wordings (
    id INTEGER PRIMARY KEY, file INTEGER, note INTEGER, text TEXT, folded TEXT, section TEXT,
    born INTEGER, previous INTEGER, died INTEGER, removed INTEGER DEFAULT 0,
    fingerprint INTEGER, returned INTEGER DEFAULT 0, first_number INTEGER, last_number INTEGER,
    is_content INTEGER
);
-- A wording, and each that carries it on. There are several where notes were merged or split.
-- `is_altered` is set where the new one says something else, or less.
CREATE TABLE links (
    new INTEGER, old INTEGER, is_reworded INTEGER, is_moved INTEGER, is_altered INTEGER,
    PRIMARY KEY (new, old)
) WITHOUT ROWID;
CREATE INDEX links_by_old ON links (old);
-- Headings and table heads that were reworded or moved.
CREATE TABLE headings (
    seq INTEGER, file INTEGER, before TEXT, after TEXT, is_reworded INTEGER, was_in TEXT, now_in TEXT
);
CREATE INDEX headings_by_edit ON headings (seq, file);
-- To look inside every note without reading the rest of its row.
CREATE INDEX sayings ON wordings (id, folded);
CREATE INDEX wordings_by_note ON wordings (note);
CREATE INDEX wordings_by_fingerprint ON wordings (fingerprint, died);
CREATE INDEX wordings_by_birth ON wordings (born, file);
CREATE INDEX wordings_by_death ON wordings (died, file) WHERE died IS NOT NULL AND NOT removed;
CREATE INDEX wordings_by_removal ON wordings (died, file) WHERE removed;
CREATE VIRTUAL TABLE words USING fts5 (
    text, section, content='', tokenize='porter unicode61 remove_diacritics 2'
);
-- Small pages let a query for several common words skip most of each one's list.
INSERT INTO words (words, rank) VALUES ('pgsz', 500);
-- Each word as it is between spaces in `folded`, to look inside the words instead of inside every note.
CREATE TABLE vocabulary (word TEXT PRIMARY KEY) WITHOUT ROWID;
-- The wordings of daily notes, by a number that is shared by all that are about the same.
CREATE TABLE themes (theme INTEGER, wording INTEGER, PRIMARY KEY (theme, wording)) WITHOUT ROWID;
CREATE TABLE losses (
    seq INTEGER, file INTEGER, event TEXT, kind TEXT, scope TEXT, time INTEGER, gone INTEGER, had INTEGER,
    PRIMARY KEY (seq, file)
) WITHOUT ROWID;
CREATE INDEX minor_losses ON losses (seq) WHERE kind = 'minor';
-- `topic` is the file that the note is the index line of.
CREATE TABLE missing (
    seq INTEGER, file INTEGER, fingerprint INTEGER, scope TEXT, wording INTEGER, size INTEGER,
    topic FILE_KEY TEXT
);
-- A note, and the spoilt or outdated copy of it that took its place.
CREATE TABLE spoilt (seq INTEGER, file INTEGER, old INTEGER, new INTEGER, PRIMARY KEY (seq, file, old, new))
    WITHOUT ROWID;
-- A save that never saw what sync had brought since the version `base`.
CREATE TABLE races (seq INTEGER, file INTEGER, base TEXT, PRIMARY KEY (seq, file)) WITHOUT ROWID;
CREATE TABLE planted (wording INTEGER PRIMARY KEY);
-- The changes that gave a file more of some flaw, for as long as it has any.
CREATE TABLE flaws (file INTEGER, kind TEXT, seq INTEGER, count INTEGER, PRIMARY KEY (file, kind, seq))
    WITHOUT ROWID;
-- Current notes by a number that is shared by those that differ only in a value, and the numbers that repeat.
CREATE TABLE shapes (shape INTEGER, wording INTEGER, PRIMARY KEY (shape, wording)) WITHOUT ROWID;
CREATE TABLE repeats (shape INTEGER PRIMARY KEY);
-- The Markdown files that an index or a topic file names, with the line if that is an index line.
CREATE TABLE mentions (file INTEGER, target FILE_KEY TEXT, line TEXT);
CREATE INDEX mentions_by_file ON mentions (file);
CREATE INDEX missing_by_fingerprint ON missing (fingerprint);
CREATE INDEX missing_by_loss ON missing (seq, file);
CREATE TABLE returns (wording INTEGER PRIMARY KEY, removal INTEGER);
-- `seq` is the first change whose version has it, and `line` is null once the file itself no longer does.
CREATE TABLE secrets (
    file INTEGER, alert TEXT, kind TEXT, line INTEGER, seq INTEGER, PRIMARY KEY (file, alert)
) WITHOUT ROWID;
PRAGMA user_version = {_VERSION};
COMMIT;
"""


sqlite3.register_adapter(Key, Key.escape)
sqlite3.register_converter("FILE_KEY", lambda name: Key.unescape(name.decode()))


def _open(path: str, *, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(
        path, timeout=60, detect_types=sqlite3.PARSE_DECLTYPES, isolation_level=None, uri=uri
    )


def code_of(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF


def is_disk_failure(error: sqlite3.Error) -> bool:
    return isinstance(error, sqlite3.OperationalError) and code_of(error) != sqlite3.SQLITE_ERROR


def is_corrupt(error: sqlite3.Error, path: str) -> bool:
    """SQLite gives one code to a mistake in our SQL and to a damaged schema, so it is compared."""
    if code_of(error) != sqlite3.SQLITE_ERROR:
        return code_of(error) in CORRUPT
    query = "SELECT sql FROM sqlite_master UNION SELECT k || v FROM words_config"
    with suppress(sqlite3.Error), closing(_open(path)) as stored, closing(copy_in_memory(os.devnull)) as new:
        return stored.execute(query).fetchall() != new.execute(query).fetchall()
    return True


def discard(path: str) -> None:
    for ending in ("", "-wal", "-shm"):
        durable.remove(path + ending)


def connect(path: str) -> sqlite3.Connection | None:
    """None if there is no index of this version."""
    if not os.path.exists(path):
        return None
    connection = _open(path)
    try:
        if connection.execute("PRAGMA user_version").fetchone()[0] == _VERSION:
            return connection
    except sqlite3.Error as error:
        if is_disk_failure(error):
            raise
    connection.close()
    return None


def create(path: str) -> sqlite3.Connection:
    discard(path)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    connection = _open(path)
    connection.executescript(_SCHEMA)
    return connection


def meta(connection: sqlite3.Connection, name: str) -> Any:
    row = connection.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return row and row[0]


def copy_in_memory(path: str) -> sqlite3.Connection:
    """For a full disk, on which even reading a WAL database fails. It may be behind, or empty."""
    from pathlib import Path

    memory = _open(":memory:")
    with (
        suppress(sqlite3.Error),
        closing(_open(f"{Path(path).as_uri()}?immutable=1", uri=True)) as stored,
    ):
        if stored.execute("PRAGMA user_version").fetchone()[0] == _VERSION:
            stored.backup(memory)
            return memory
    memory.executescript(_SCHEMA)
    return memory
