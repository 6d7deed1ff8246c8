"""The things that every layer speaks of.

Paths are strings, because a scan handles thousands of them. A *key* is a file's place in history:
its scope's id, a slash, and its path within the scope.
"""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

MAX_FILE_SIZE = 32 << 20
SHORT_ID = 6
AGENT_NAME = r"\w[\w.+-]{0,63}"
CATEGORIES = ("preference", "profile", "workflow", "instruction")
OWN = GLOBAL, CONTEXT = "global", "context"
"""The layouts of the memory that memsync itself keeps."""


class Origin(StrEnum):
    EXTERNAL = "external"
    OFFLINE = "offline"
    CHECKOUT = "checkout"
    MEMSYNC = "memsync"
    SYNC = "sync"


class Audience(StrEnum):
    """Who takes part in an agent's conversation."""

    PRIVATE = "private"
    GROUP = "group"


class Mount(NamedTuple):
    """A folder in which a scope has files."""

    prefix: str
    """What its files' paths start with in history: nothing, or a name such as "@claude/"."""
    folder: str
    layout: str
    """Names the allow-list that applies there."""
    own_disk: bool = False
    """The folder is a mount point, so it is absent, not empty, while nothing is mounted on it."""
    inode: int = 0
    """Of a workspace's folder, by which it is known again after a renaming."""


class Scope(NamedTuple):
    id: str
    name: str
    mounts: tuple[Mount, ...]
    include: tuple[str, ...] = ()
    """Patterns that the user added for its first mount."""
    local: bool = False
    identity: str = ""
    """What makes it the same scope on another machine, unless that is its project's git remote."""

    @property
    def root(self) -> str:
        return self.mounts[0].folder

    @property
    def layout(self) -> str:
        return self.mounts[0].layout

    @property
    def is_context(self) -> bool:
        return self.layout == CONTEXT

    @property
    def is_own(self) -> bool:
        """Whether memsync itself keeps its folder."""
        return self.layout in OWN

    def holds(self, folder: str, home: str) -> bool:
        """An agent that was run in the home folder does not make one workspace of all that lies in it."""
        return folder == self.root or (within(folder, self.root) and not within(home, self.root))


class Change(NamedTuple):
    """What a commit says of itself."""

    id: str
    time: datetime
    machine: str
    origin: Origin
    scope: str
    action: str = ""
    """The command that made it, or "first" for a scope as memsync first found it."""
    undoes: tuple[str, ...] = ()
    agent: str = ""
    """Set only on evidence: the agent's own hook, or its call to the MCP server."""

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID]


class Alert(NamedTuple):
    kind: str
    path: str
    message: str
    hint: str
    id: str = ""
    changes: tuple[str, ...] = ()
    """The ids of the changes that caused it."""
    files: tuple[str, ...] = ()
    """The files that it is about, if `path` is their scope's folder."""
    subjects: tuple[str, ...] = ()
    """What its fix acts on: the notes, the change with the last whole version, or the new folder."""

    @property
    def can_be_accepted(self) -> bool:
        return self.kind not in ("not-recording", "sync-failing", "config", "damaged", "index", "busy")


def scope_of(key: str) -> str:
    return key.partition("/")[0]


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
