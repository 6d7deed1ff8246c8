"""What a write is about to do, kept on disk so that any process can finish it after a crash."""

import json
import os
import time
from datetime import datetime
from typing import Any, NamedTuple

from memsyncd.disk import durable
from memsyncd.disk.replace import Swap
from memsyncd.model import Change, Origin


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
    changes: tuple[Change, ...]
    steps: tuple[Step, ...]
    round: int = 0
    """How many races with another writer came before this write."""

    def save(self, *, durable_now: bool) -> None:
        changes = [change._replace(time=change.time.isoformat()) for change in self.changes]  # type: ignore[arg-type]
        durable.save(
            self.path,
            json.dumps([self.parent, changes, self.steps, self.round]).encode(),
            durable=durable_now,
        )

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


def _intent(path: str, parent: str, changes: Any, steps: Any, round: int) -> Intent:
    return Intent(
        path,
        parent,
        tuple(
            Change(id, datetime.fromisoformat(when), machine, Origin(origin), scope, action, tuple(undoes))
            for id, when, machine, origin, scope, action, undoes in changes
        ),
        tuple(Step(key, Swap(*swap), source, result) for key, swap, source, result in steps),
        round,
    )
