"""The files that history knows, as they were last recorded."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from memsyncd.index.connection import Index
from memsyncd.index.schema import KEY_UNDER
from memsyncd.model import Key, Scope

FEW = 50


class Files(NamedTuple):
    """The files that a PATH argument picks, by their numbers in the index. None is all of them."""

    ids: tuple[int, ...] | None = None

    def sql(self, column: str) -> str:
        """A column that starts with + only filters the rows that the query finds some other way."""
        return "1" if self.ids is None else _among(column, self.ids)


@lru_cache(8)
def _among(column: str, ids: tuple[int, ...]) -> str:
    if len(ids) < FEW or column[0] != "+":
        return f"{column} IN ({','.join(map(str, ids))})"
    # SQLite would sort a long list anew for every query. A byte for each file needs no preparing.
    marks = bytearray(max(ids))
    for file in ids:
        marks[file - 1] = 1
    return f"substr(x'{marks.hex()}', {column}, 1) = x'01'"


class Recorded(NamedTuple):
    key: Key
    blob: str | None = None
    size: int = 0
    notes: int = 0
    fault: str | None = None
    """Why its notes cannot be read."""
    handed_over: bool = False
    """The file is now recorded under another key."""
    id: int = 0


def _select(index: Index, where: str, values: Sequence[object] = ()) -> list[Recorded]:
    query = f"SELECT key, blob, size, notes, fault, handed_over, id FROM files WHERE {where} ORDER BY key"
    return list(map(Recorded._make, index.rows(query, values)))


def listed(index: Index, files: Files = Files()) -> list[Recorded]:
    return _select(index, files.sql("id"))


def under(index: Index, *keys: str) -> list[Recorded]:
    """Each is the key of a file, a folder or a scope."""
    return sorted(
        {file for key in keys for file in _select(index, f"key = ?1 OR ({KEY_UNDER})", (Key(key),))}
    )


def files_under(index: Index, *keys: str) -> Files:
    return Files(tuple(file.id for file in under(index, *keys)))


def file_with(index: Index, key: Key) -> Files:
    return Files(tuple(file.id for file in _select(index, "key = ?", (key,))))


def blob_of(index: Index, key: Key) -> str | None:
    return next((file.blob for file in _select(index, "key = ?", (key,))), None)


def with_blob(index: Index, blob: str) -> list[Recorded]:
    return _select(index, "blob = ?", (blob,))


def filled_files(index: Index, scope: Scope) -> dict[Key, str]:
    """The blob of each file of the scope that exists and is not empty."""
    return {file.key: file.blob for file in under(index, scope.id) if file.blob and file.size}


def filled_scopes(index: Index) -> set[str]:
    return {key.scope for (key,) in index.rows("SELECT key FROM files WHERE blob IS NOT NULL")}
