"""One process's connection to the index, which is brought up to the repository before it is read."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from memsyncd.errors import MemsyncError
from memsyncd.index import schema
from memsyncd.index.source import Source
from memsyncd.model import Progress
from memsyncd.places import Places


class Index:
    def __init__(self, places: Places, progress: Progress, source: Source | None = None) -> None:
        self._source = source or Source(places.repository, places.file("index.db"))
        self.places, self.progress, self._path = places, progress, self._source.database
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
            if schema.is_disk_failure(error):
                hint = "free some disk space, then run: memsync doctor"
                raise MemsyncError(f"the index cannot be used: {error}", hint) from error
            if not schema.is_corrupt(error, self._path):
                raise
        return self._update(rebuild=True).execute(query, arguments).fetchall()

    def value(self, query: str, arguments: Sequence[Any] = ()) -> Any:
        rows = self.rows(query, arguments)
        return rows[0][0] if rows else None

    def is_incomplete(self) -> bool:
        """Whether some of the repository could not be read."""
        return bool(self.value("SELECT value FROM meta WHERE name = 'damaged'"))

    def map_into_memory(self) -> None:
        """For a server, which reads the same pages again and again."""
        self.rows(f"PRAGMA mmap_size = {1 << 30}")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Every query in the block sees the same changes."""
        self.close()
        self.rows("BEGIN")
        with closing(self):
            yield

    def _current(self) -> sqlite3.Connection:
        if self._connection:
            return self._connection
        with suppress(sqlite3.OperationalError):
            self._connection = schema.connect(self._path)
        wanted = {"tip": self._source.tip(), "scopes": self._source.selection}
        if self._connection and all(schema.meta(self._connection, n) == v for n, v in wanted.items()):
            return self._connection
        return self._update(rebuild=False)

    def _update(self, *, rebuild: bool) -> sqlite3.Connection:
        from memsyncd.index.build import update

        self.close()
        self._connection = update(self._source, self.progress, rebuild=rebuild)
        return self._connection
