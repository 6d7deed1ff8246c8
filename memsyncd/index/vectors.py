"""vectors.db: the embedding of each note, by its fingerprint. A cache, which a purge deletes."""

import os
import sqlite3
from contextlib import closing
from typing import Any

from memsyncd.index import schema
from memsyncd.places import Places


def discard(places: Places) -> None:
    schema.discard(places.file("vectors.db"))


def _run(places: Places, query: str, rows: list[tuple[Any, ...]]) -> list[Any]:
    """What cannot be read or saved is worked out again."""
    path = places.file("vectors.db")
    try:
        with closing(sqlite3.connect(path, timeout=10)) as connection, connection:
            os.chmod(path, 0o600)
            connection.execute("CREATE TABLE IF NOT EXISTS vectors (print INTEGER PRIMARY KEY, vector BLOB)")
            return [found for row in rows for found in connection.execute(query, row)]
    except sqlite3.Error as error:
        if schema.code_of(error) in schema.CORRUPT:
            discard(places)
        elif not schema.is_disk_failure(error):
            raise
        return []


def load(places: Places, fingerprints: list[int]) -> dict[int, bytes]:
    query = "SELECT print, vector FROM json_each(?) CROSS JOIN vectors ON print = value"
    return dict(_run(places, query, [(str(fingerprints),)]))


def save(places: Places, vectors: dict[int, bytes]) -> None:
    _run(places, "INSERT OR REPLACE INTO vectors VALUES (?, ?)", list(vectors.items()))
