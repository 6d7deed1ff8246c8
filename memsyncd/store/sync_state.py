"""Where sync resumes, and how it last went.

Whether a change is published is read from the fetched history. So state that is stale, after a crash or a
restore from a backup, sends and applies nothing twice.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from memsyncd.model import Key
from memsyncd.places import Places
from memsyncd.store.presence import Failure
from memsyncd.store.state import StateFile


class Project(NamedTuple):
    """What tells a git repository from any other."""

    url: str
    """Its remote, as it is written but without credentials."""
    clone_url: str
    names: tuple[str, ...]
    """That URL in normal form: as written, after `insteadOf`, and after SSH aliases."""
    first_commit: str


class HostRefusal(NamedTuple):
    blob: str | None
    reason: str
    time: float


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
    """The id of the last local change that was dealt with. Without one, files go out without their past."""
    behind: dict[str, str | None] = field(default_factory=dict)
    """Files that could not take in a change, each with its own `at`, or None before it first meets."""
    waiting: dict[str, bool] = field(default_factory=dict)
    """Files that may differ from the published version. True if their earlier versions are not to be sent."""
    seen: str = ""
    """Like `upto`, but never cleared."""
    diverged: frozenset[str] = frozenset()
    """Files that a checkout has made differ from the published version."""
    owed: dict[str, list[str]] = field(default_factory=dict)
    """The ids of the changes before `seen` that a file has still to send."""
    refused: dict[str, HostRefusal] = field(default_factory=dict)
    project: Project | None = None
    aliases: tuple[str, ...] = ()
    """The ids under which another machine may look for this scope."""
    former: tuple[str, ...] = ()
    """Those that it had before its remote was renamed."""
    described: str = ""
    """A digest of what this machine last told the remote of it."""

    def published(self, key: Key) -> Key:
        """A local key as the remote has it."""
        return Key.of(self.shared, key.path)


class Listing(NamedTuple):
    """A published scope, as the remote's manifest describes it."""

    id: str
    name: str
    layout: str = ""
    url: str = ""
    """Where its project can be cloned."""
    folder: str = ""
    """Its place in that project."""
    subfolders: tuple[str, ...] = ()
    first_commit: str = ""
    aliases: tuple[str, ...] = ()
    former: tuple[str, ...] = ()


class Unsynced(NamedTuple):
    """A file or scope that did not sync."""

    path: str
    reason: str
    by_design: bool = False


class SyncStatus(NamedTuple):
    worked: float | None = None
    failure: Failure | None = None
    held: tuple[Unsynced, ...] = ()
    """Files that go out once the user has decided."""
    excluded: tuple[Unsynced, ...] = ()
    """Files and scopes that stay here by design."""
    blocked: tuple[Unsynced, ...] = ()
    """Those that should sync, and cannot."""
    absent: tuple[Listing, ...] = ()
    """Published scopes that have no folder on this machine."""
    push_failure: Failure | None = None
    is_encrypted: bool = False
    foreign: tuple[str, ...] = ()
    """The commits on an encrypted remote that were passed over."""


LINKS = StateFile("sync.json", dict[str, Link], durable=True)
STATUS = StateFile("sync-status.json", SyncStatus)


def links(places: Places) -> dict[str, Link]:
    return LINKS.load(places) or {}


def status(places: Places) -> SyncStatus:
    return STATUS.load(places) or SyncStatus()


def local_keys(places: Places) -> Callable[[Key], Key | None]:
    """Tells which file here a published key stands for, if its scope has ever synced."""
    scopes = {link.shared: scope for scope, link in links(places).items()}
    return lambda key: Key.of(scopes[key.scope], key.path) if key.scope in scopes else None
