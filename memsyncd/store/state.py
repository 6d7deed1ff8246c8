"""The files of state beside the repository, and the one way to load and save them."""

import json
from contextlib import nullcontext, suppress
from typing import Any, cast

from memsyncd.disk import durable
from memsyncd.errors import Corrupt, MemsyncError, Refused
from memsyncd.places import Places
from memsyncd.store import codec
from memsyncd.store.lock import locked

VERSION = 2


def load[T](path: str, kind: type[T]) -> T | None:
    """None if there is no such file. Raises Corrupt, or Refused if a later release wrote it."""
    if (content := durable.load(path)) is None:
        return None
    try:
        data = json.loads(content)
        if isinstance(data, dict) and isinstance(data.get("version"), int):  # Version 1 has no such wrapper.
            if data["version"] > VERSION:
                raise Refused(f"{path} was written by a later release", "upgrade memsync")
            data = data["state"]
        value: T = codec.decoder(cast(Any, kind))(data)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        hint = "put it back from a backup, or set it aside with: memsync doctor --repair"
        raise Corrupt(f"{path} is corrupt", hint) from error
    return value


def dump(value: object) -> bytes:
    return json.dumps({"version": VERSION, "state": codec.encode(value)}).encode()


class StateFile[T]:
    """Nothing can rebuild a precious one, so it is an error if that cannot be read. The others are caches."""

    def __init__(self, name: str, kind: type[T], *, precious: bool = False, durable: bool = False) -> None:
        self.name, self._kind, self._precious, self._durable = name, kind, precious, precious or durable

    def load(self, places: Places) -> T | None:
        with nullcontext() if self._precious else suppress(MemsyncError):
            return load(places.file(self.name), self._kind)
        return None

    def save(self, places: Places, value: T) -> bool:
        """Says whether that changed the file."""
        path, content = places.file(self.name), dump(value)
        if changed := content != durable.load(path):
            durable.save(path, content, durable=self._durable)
        return changed


ACCEPTED = StateFile("accepted.json", dict[str, str], precious=True)
"""The kind of each accepted alert, by its id."""
ERASED = StateFile("erased.json", dict[str, bytes], precious=True)
"""By alert id, the texts that were purged from the remote and may still be stored here."""
REVIEWED = StateFile("reviewed.json", dict[str, str], precious=True)
"""The last change that has been reviewed: for all files under "", and for some under their key or folder."""
UNPURGED = StateFile("unpurged.json", list[str], durable=True)
"""Tombstones for the texts that were purged here, and that the host would not let go."""
UNLINKED = StateFile("unlinked.json", dict[str, str], durable=True)
"""For each link that a plain file has replaced, where it led."""
STARTED = StateFile("started.json", dict[str, str], durable=True)
"""The folders of projects in which memsync has been used. Discovery reads it as it does agents' lists."""


def add_started(places: Places, *folders: str) -> bool:
    """Says whether any was new."""
    with locked(places.file("started.lock"), 10):
        return STARTED.save(places, (STARTED.load(places) or {}) | dict.fromkeys(folders, ""))


def accepted(places: Places) -> dict[str, str]:
    """While the file cannot be read, which is an alert itself, nothing counts as accepted."""
    with suppress(MemsyncError):
        return ACCEPTED.load(places) or {}
    return {}


def erased(places: Places) -> dict[str, bytes]:
    return ERASED.load(places) or {}
