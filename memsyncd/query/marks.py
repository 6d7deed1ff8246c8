"""How far the user has reviewed. A mark is a place in the journal, since a change may arrive late."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import NamedTuple

from memsyncd.errors import MemsyncError
from memsyncd.index import history
from memsyncd.index.connection import Index
from memsyncd.index.review import latest_edits
from memsyncd.model import Key, within
from memsyncd.store.lock import locked
from memsyncd.store.state import REVIEWED

_LOOKED_AT = 500


class Marks(NamedTuple):
    for_all: int
    for_some: Mapping[str, int] = MappingProxyType({})
    """By the key of a file, a folder or a scope."""

    def of(self, key: Key) -> int:
        return max([self.for_all, *(seq for folder, seq in self.for_some.items() if within(key, folder))])


def read(index: Index) -> Marks:
    """While the marks cannot be read, which is an alert itself, nothing counts as reviewed."""
    with suppress(MemsyncError):
        seqs = {key: _seq_of(index, mark) for key, mark in (REVIEWED.load(index.places) or {}).items()}
        return Marks(seqs.pop("", 0), seqs)
    return Marks(0)


def _seq_of(index: Index, mark: str) -> int:
    change, _, part = mark.partition(" ")
    seqs = history.seqs_of(index, change)
    return seqs[: int(part) + 1][-1] if seqs and part.isdecimal() else 0


def advance(index: Index, keys: Sequence[str], seq: int) -> None:
    """The files of one change can arrive at different times, so the mark also says which part it was."""
    if not seq:
        return
    change = history.at_seq(index, seq).change.id
    mark = f"{change} {history.seqs_of(index, change).index(seq)}"
    with locked(index.places.file("reviewed.lock"), 30):
        earlier = {} if "" in keys else REVIEWED.load(index.places) or {}
        REVIEWED.save(index.places, earlier | dict.fromkeys(keys, mark))


def has_unreviewed(index: Index) -> bool:
    marks = read(index)
    return any(
        seq > marks.of(key)
        for key, seq in latest_edits(index, marks.for_all, _LOOKED_AT if marks.for_some else 1)
    )
