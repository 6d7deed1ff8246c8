"""Where sync resumes, and how it last went.

Whether a change is published is read from the fetched history. So state that is stale, after a crash or a
restore from a backup, sends and applies nothing twice.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from memsyncd.model import Key
from memsyncd.places import Places
from memsyncd.store.presence import Failure
from memsyncd.store.state import StateFile


@dataclass
class Link:
    """One scope's place in the published history. Paths are within the scope."""

    shared: str
    name: str
    root: str
    """Where the scope was when it first met the remote."""
    at: str = ""
    """The id of the last published change that was taken in."""
    upto: str = ""
    """The id of the last local change that was dealt with."""
    behind: dict[str, str | None] = field(default_factory=dict)
    """Files that could not take in a change, each with its own `at`, or None before it first meets."""
    waiting: dict[str, bool] = field(default_factory=dict)
    """Files that may differ from the published version. True if their earlier versions are not to be sent."""

    def published(self, key: Key) -> Key:
        """A local key as the remote has it."""
        return Key.of(self.shared, key.path)


class Unsynced(NamedTuple):
    """A file or scope that did not sync."""

    path: str
    reason: str


class SyncStatus(NamedTuple):
    worked: float | None = None
    failure: Failure | None = None
    held: tuple[Unsynced, ...] = ()
    """Files that go out once the user has decided."""
    excluded: tuple[Unsynced, ...] = ()
    """Files and scopes that are neither sent nor written to."""
    elsewhere: int = 0
    """Published scopes that are not on this machine."""


LINKS = StateFile("sync.json", dict[str, Link], durable=True)
STATUS = StateFile("sync-status.json", SyncStatus)


def links(places: Places) -> dict[str, Link]:
    return LINKS.load(places) or {}


def status(places: Places) -> SyncStatus:
    return STATUS.load(places) or SyncStatus()
