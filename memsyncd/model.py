"""The things that every layer speaks of. Paths are strings, because a scan handles thousands of them."""

import os
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from enum import StrEnum, auto
from typing import NamedTuple

MAX_FILE_SIZE = 32 << 20
SHORT_ID = 6
INCIDENT_SECONDS = 600
"""Writes this close together can be the halves of a move, the parts of a wipe, or the sides of a race."""
AGENT_NAME = r"\w[\w.+-]{0,63}"
CATEGORIES = ("preference", "profile", "workflow", "instruction")
OWN = GLOBAL, CONTEXT = "global", "context"
"""The layouts of the memory that memsync itself keeps."""
SINGLE = "file"
"""The layout of a scope that holds only what the user named."""
WORKTREES = "@worktree/"
NAMED = "name "
"""What the identity of a scope starts with, if the user gave it its name."""

Progress = Callable[[str, int, int], None]
"""Told of long work: what it is, how much is done, and of how much."""


# Git refuses names that some file system takes for ".git", and libgit2 those that are not UTF-8.
_UNSAFE = (
    r"(?i)[%\\\x00-\x1f\x7f\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff\udc80-\udcff]"
    r"|(?<![^/])(?:\.(?=git)|g(?=i[\w]{1,4}~\d))"
)


class Key(str):
    """A scope's id, a slash, and a path within the scope. The id alone is the key of the whole scope.

    It is a string, because a scan hashes and compares thousands of them.
    """

    __slots__ = ()

    @classmethod
    def of(cls, scope: str, path: str) -> Key:
        return cls(f"{scope}/{path}")

    @classmethod
    def unescape(cls, name: str) -> Key:
        if "%" in name:
            raw = re.sub(rb"%([0-9A-F]{2})", lambda found: bytes.fromhex(found[1].decode()), name.encode())
            name = os.fsdecode(raw)
        return cls(name)

    def escape(self) -> str:
        """As trees, trailers and the index have it."""
        return re.sub(_UNSAFE, lambda found: "".join(f"%{byte:02X}" for byte in os.fsencode(found[0])), self)

    @property
    def scope(self) -> str:
        return self.partition("/")[0]

    @property
    def path(self) -> str:
        return self.partition("/")[2]

    @property
    def name(self) -> str:
        return self.rpartition("/")[2]


class Origin(StrEnum):
    EXTERNAL = auto()
    OFFLINE = auto()
    CHECKOUT = auto()
    MEMSYNC = auto()
    SYNC = auto()


class Action(StrEnum):
    """What memsync did in a change: mostly, the command that made it."""

    NONE = ""
    FIRST = auto()  # It found the scope.
    HANDOVER = auto()  # It found that a file belongs under another key.
    REVERT = auto()
    RESTORE = auto()
    FORGET = auto()
    MOVE = auto()
    EDIT = auto()
    PURGE = auto()
    TRACK = auto()
    REMEMBER = auto()
    PROMOTE = auto()
    SAVE = auto()
    CONTEXTS = auto()
    CLEAR = auto()
    IMPORT = auto()
    FIX = auto()
    MEND = auto()  # It merged in again what a stale save had dropped.
    CONFLICT = auto()  # This and the next six are sync's.
    JOIN = auto()
    OMIT = auto()
    DESCRIBE = auto()
    RENAME = auto()
    REJOIN = auto()
    MERGE = auto()
    OTHER = auto()  # By a later release, on another machine.

    @classmethod
    def _missing_(cls, value: object) -> Action:
        return cls.OTHER


REMOVALS = Action.FORGET, Action.REVERT, Action.EDIT


class AlertKind(StrEnum):
    """docs/alerts.md describes each."""

    WIPE = auto()
    LOST_UPDATE = "lost-update"
    RETURNED = auto()
    CONFLICT = auto()
    SECRET = auto()
    OVER_LIMIT = "over-limit"
    HIDDEN = auto()
    PLANTED = auto()
    MARKERS = auto()
    UNUSABLE = auto()
    MENDED = auto()
    LEFT_OUT = "left-out"
    TAMPERED = auto()
    UNREADABLE = auto()
    TOO_LARGE = "too-large"
    MOVED = auto()
    HISTORY_LOST = "history-lost"
    NOT_RECORDING = "not-recording"
    SYNC_FAILING = "sync-failing"
    CONFIG = auto()
    DAMAGED = auto()
    BAD_INDEX = "index"
    BUSY = auto()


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
    birthmark: int = 0
    """With the inode, it identifies a project's folder after it has been renamed."""

    @property
    def is_worktree(self) -> bool:
        return self.prefix.startswith(WORKTREES)


class Scope(NamedTuple):
    id: str
    name: str
    mounts: tuple[Mount, ...]
    include: tuple[str, ...] = ()
    """Patterns that the user added for its first mount."""
    local: bool = False
    identity: str = ""
    """What makes it the same scope on another machine, unless that is its project's git remote."""
    subfolders: tuple[str, ...] = ()
    """Those in which agents have started, and which therefore hold memory as its root does."""

    @property
    def root(self) -> str:
        return self.mounts[0].folder

    @property
    def layout(self) -> str:
        return self.mounts[0].layout

    @property
    def place(self) -> str:
        """Its folder or, for a file that is tracked alone, that file."""
        is_file = self.layout == SINGLE and self.include
        return f"{self.root}/{re.sub(r'\[(.)]', r'\1', self.include[0])}" if is_file else self.root

    @property
    def is_context(self) -> bool:
        return self.layout == CONTEXT

    @property
    def is_own(self) -> bool:
        """Whether memsync itself keeps its folder."""
        return self.layout in OWN

    @property
    def folders(self) -> dict[str, str]:
        """Its root and its worktrees, each with its root."""
        return {mount.folder: self.root for mount in self.mounts if not mount.prefix or mount.is_worktree}


class Change(NamedTuple):
    """What a commit says of itself."""

    id: str
    time: datetime
    machine: str
    origin: Origin
    scope: str
    action: Action = Action.NONE
    undoes: tuple[str, ...] = ()
    agent: str = ""
    """Set only on evidence: the agent's own hook, or its call to the MCP server."""

    @classmethod
    def new(cls, machine: str, origin: Origin, scope: str, action: Action = Action.NONE) -> Change:
        now = datetime.now().astimezone().replace(microsecond=0)
        return cls(os.urandom(16).hex(), now, machine, origin, scope, action)

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID]

    @property
    def is_unasked(self) -> bool:
        """Whether another program made it, to files that were recorded already."""
        return self.origin in (Origin.EXTERNAL, Origin.OFFLINE) and not self.action

    @property
    def is_users_removal(self) -> bool:
        """Whether whatever it removed was removed by the user's own command."""
        return self.action in REMOVALS and not self.agent


class Location(NamedTuple):
    key: Key
    section: str


class NoteEdit(NamedTuple):
    """What a change did to one note of one file. A heading that changed is told in the same way."""

    before: str | None
    after: str | None
    """None for a note that left the file."""
    is_reworded: bool = False
    move: tuple[Location, Location] | None = None
    note: int = 0
    """Its id, where history has given it one."""


class Alert(NamedTuple):
    kind: AlertKind
    path: str
    message: str
    hint: str
    id: str = ""
    changes: tuple[str, ...] = ()
    """The ids of the changes that caused it."""
    files: tuple[str, ...] = ()
    """The files that it is about, if `path` is their scope's folder."""
    subjects: tuple[str, ...] = ()
    """What its fix acts on: the notes, the change with the last whole version, or another folder or file."""
    parts: tuple[str, ...] = ()
    """The ids of the further events that it gathers, which are accepted with it."""

    @property
    def can_be_accepted(self) -> bool:
        failures = AlertKind.NOT_RECORDING, AlertKind.SYNC_FAILING, AlertKind.CONFIG, AlertKind.DAMAGED
        return self.kind not in (*failures, AlertKind.BAD_INDEX, AlertKind.BUSY)


def alert_id(*parts: str) -> str:
    from hashlib import sha256

    return sha256(" ".join(parts).encode(errors="replace")).hexdigest()[:6]


def secret_id(key: Key, value: bytes) -> str:
    return alert_id("secret", key, value.hex())


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def locate(scopes: Mapping[str, Scope], key: Key) -> tuple[Scope, Mount, str] | None:
    """A key's scope, its mount, and its path within that mount."""
    if scope := scopes.get(key.scope):
        for mount in reversed(scope.mounts):
            if key.path.startswith(mount.prefix):
                return scope, mount, key.path[len(mount.prefix) :]
    return None
