"""vectors.db: the embedding of each note, by its print. A cache, which a purge deletes."""

import os
import sqlite3
from contextlib import closing
from typing import Any

from memsyncd.places import Places
from memsyncd.store import index


def discard(places: Places) -> None:
    index.discard(places.file("vectors.db"))


def _run(places: Places, query: str, rows: list[tuple[Any, ...]]) -> list[Any]:
    """What cannot be read or saved is worked out again."""
    path = places.file("vectors.db")
    try:
        with closing(sqlite3.connect(path, timeout=10)) as connection, connection:
            os.chmod(path, 0o600)
            connection.execute("CREATE TABLE IF NOT EXISTS vectors (print INTEGER PRIMARY KEY, vector BLOB)")
            return [found for row in rows for found in connection.execute(query, row)]
    except sqlite3.Error as error:
        if index.is_corrupt(error):
            discard(places)
        return []


def load(places: Places, prints: list[int]) -> dict[int, bytes]:
    query = "SELECT print, vector FROM json_each(?) CROSS JOIN vectors ON print = value"
    return dict(_run(places, query, [(str(prints),)]))


def save(places: Places, vectors: dict[int, bytes]) -> None:
    _run(places, "INSERT OR REPLACE INTO vectors VALUES (?, ?)", list(vectors.items()))
