"""What a write is about to do, kept on disk so that any process can finish it after a crash."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from memsyncd.disk import durable
from memsyncd.disk.replace import Swap
from memsyncd.errors import MemsyncError
from memsyncd.model import Key
from memsyncd.places import Places
from memsyncd.store import state
from memsyncd.store.layout import Entry


class PlannedSwap(NamedTuple):
    key: Key
    swap: Swap
    source: str | None
    """The blob that the file held, as far as we knew."""
    result: str | None


class Intent(NamedTuple):
    parent: str
    """While this is still the journal's tip, the write has not been committed."""
    entries: tuple[Entry, ...]
    steps: tuple[PlannedSwap, ...]
    round: int = 0
    """How many races with another writer came before this write."""
    merging: bool = False
    """A displaced file may have been merged in already, by a process that crashed before deleting it."""

    def save(self, path: str) -> None:
        durable.save(path, state.dump(self))


def new_path(places: Places) -> str:
    return places.file(f"intents/{time.time_ns()}-{os.urandom(4).hex()}.json")


def paths(places: Places) -> list[str]:
    folder = places.file("intents")
    return [f"{folder}/{name}" for name in sorted(os.listdir(folder))] if os.path.isdir(folder) else []


def age(path: str) -> float:
    return abs(time.time() - os.stat(path).st_mtime)


def pending(places: Places) -> dict[str, Intent]:
    """By path. Call it under the lock. An intent that cannot be read stays, and `status` reports it."""
    found = {}
    for path in paths(places):
        if not path.endswith(".json"):
            durable.remove(path)  # Half of an intent, which has replaced nothing.
        with suppress(MemsyncError):
            if intent := state.load(path, Intent):
                found[path] = intent
    return found
