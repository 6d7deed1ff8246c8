"""What a write is about to do, kept on disk so that any process can finish it after a crash."""

import json
import os
import time
from datetime import datetime
from typing import Any, NamedTuple

from memsyncd.disk import durable
from memsyncd.disk.replace import Swap
from memsyncd.model import Change, Origin
from memsyncd.store.journal import Entry


class Step(NamedTuple):
    key: str
    swap: Swap
    source: str | None
    """The blob that the file held, as far as we knew."""
    result: str | None


class Intent(NamedTuple):
    path: str
    parent: str
    """While this is still the journal's tip, the write has not been committed."""
    entries: tuple[Entry, ...]
    steps: tuple[Step, ...]
    round: int = 0
    """How many races with another writer came before this write."""
    merging: bool = False
    """A displaced file may have been merged in already, by a process that crashed before deleting it."""

    def save(self) -> None:
        content = json.dumps(self[1:], default=datetime.isoformat)
        durable.save(self.path, content.encode())

    def age(self) -> float:
        return abs(time.time() - os.stat(self.path).st_mtime)


def new_path(folder: str) -> str:
    return f"{folder}/{time.time_ns()}-{os.urandom(4).hex()}.json"


def pending(folder: str) -> list[Intent]:
    try:
        paths = [f"{folder}/{name}" for name in sorted(os.listdir(folder))]
    except FileNotFoundError:
        return []
    found = []
    for path in paths:
        try:
            if not path.endswith(".json"):
                raise ValueError(path)
            found.append(_intent(path, *json.loads(durable.load(path) or b"")))
        except ValueError:
            # An intent is whole on disk before any file is replaced, so a torn one has replaced nothing.
            durable.remove(path)
    return found


def _intent(path: str, parent: str, entries: Any, steps: Any, round: int, merging: bool) -> Intent:
    return Intent(
        path,
        parent,
        tuple(Entry(_change(Change(*change)), edits) for change, edits in entries),
        tuple(Step(key, Swap(*swap), source, result) for key, swap, source, result in steps),
        round,
        merging,
    )


def _change(raw: Any) -> Change:
    change: Change = raw._replace(time=datetime.fromisoformat(raw.time), undoes=tuple(raw.undoes))
    return change._replace(origin=Origin(change.origin))
