"""shared.git, the copy of what is published.

It is a repository of its own, so that nothing from the remote, which is not trusted, enters history.git
unchecked, and no private object can be pushed. It is a cache: the remote holds all that it does.
"""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from memsyncd.errors import Damaged, Refused
from memsyncd.model import AGENT_NAME, MAX_FILE_SIZE, Action, Change, Key, Origin
from memsyncd.places import ENCRYPTED
from memsyncd.store import layout, objects, upkeep
from memsyncd.store.layout import MANIFEST, SHARED, Entry
from memsyncd.store.objects import Commit, Edit, Objects
from memsyncd.store.setup import Setup
from memsyncd.sync.encrypted import BUNDLE, EncryptedRemote
from memsyncd.sync.keys import WHERE, NeedsKey
from memsyncd.sync.transport import Remote

_MOST_FILES = 200_000
_ID = re.compile(r"[0-9a-f]{32}")
_LAST_YEAR = 9000
_MANIFEST = {"format": layout.FORMAT, "shared": True}


class Published(NamedTuple):
    commit: Commit
    change: Change
    witness: str
    """A commit of its author's journal. Whoever has that commit has all that this one brought."""
    erased: list[str]


class Moved(Refused):
    def __init__(self, url: str) -> None:
        message = f"another machine has moved your memory from {url} to a new remote, so nothing is sent here"
        super().__init__(message, f"run memsync sync --remote NEW-URL, which asks for the new key; {WHERE}")


def of_no_scope(machine: str, action: Action = Action.DESCRIBE) -> Change:
    """For a commit that changes no memory file."""
    return Change.new(machine, Origin.SYNC, "all", action)


def read_commit(commit: Commit) -> Published:
    """Takes only well-formed trailers. A commit that was made by hand is known by its own id."""
    pairs = layout.trailers(commit.message)
    found = dict(pairs)

    def field(name: str, pattern: str, default: str = "") -> str:
        return found[name] if re.fullmatch(pattern, found.get(name, "\n")) else default

    time = commit.time if 1970 < commit.time.year < _LAST_YEAR else datetime.now().astimezone()
    change = Change(
        field("Change-Id", _ID.pattern, commit.id[:32]),
        time,
        field("Machine", r"[\w.+ -]{1,64}", "remote"),
        Origin.SYNC,
        "",
        Action(found.get("Action", "")),
        tuple(_ID.findall(found.get("Undoes", ""))[:100]),
        field("Agent", AGENT_NAME),
    )
    erased = [value for name, value in pairs if name == "Erased"]
    return Published(commit, change, field("Witness", r"[0-9a-f]{40}"), erased)


def is_usable(store: Objects, blob: str | None) -> bool:
    return not blob or (blob != objects.NOT_A_FILE and store.size(blob) <= MAX_FILE_SIZE)


class Mirror:
    def __init__(self, path: str, url: str, setup: Setup) -> None:
        self.path, self.url, self.setup = path, url, setup
        self.objects, self.tip = objects.open_cache(path, SHARED), layout.read_ref(path, SHARED)
        self.remote: Remote | EncryptedRemote = Remote(path, url)
        if setup.key:
            is_proven = setup.proven == self.remote.shown
            self.remote = EncryptedRemote(self.objects, url, setup.key, is_proven=is_proven)

    @property
    def head(self) -> str | None:
        """The commit of the remote's own branch, as last fetched."""
        return self.remote.position.head if isinstance(self.remote, EncryptedRemote) else self.tip

    @property
    def foreign(self) -> tuple[str, ...]:
        return self.remote.position.foreign if isinstance(self.remote, EncryptedRemote) else ()

    def sweep(self) -> bool:
        """Says whether a power cut had left torn objects."""
        return upkeep.sweep(self.path, SHARED) | upkeep.sweep(f"{self.path}/{ENCRYPTED}", SHARED)

    def fetch(self) -> str | None:
        """The remote's tip, checked and present here. `accept` makes it ours."""
        tip = self.remote.tip()
        if tip and tip != self.tip and (tip := self.remote.fetch()):
            commits = [self.objects.commit(tip)] if self.tip else self.objects.ancestry(tip)
            if not self.setup.key and any(self.objects.lookup(commit.tree, BUNDLE) for commit in commits):
                raise NeedsKey(f"{self.remote.shown} is encrypted, and this machine has no key")
            try:
                manifest = self._manifest(tip)
            except Damaged as error:
                raise self.remote.unrelated() from error
            if manifest.get("moved"):
                raise Moved(self.remote.shown)
            if not manifest.get("shared"):
                raise self.remote.unrelated()
        return tip

    def _manifest(self, tip: str) -> dict[str, Any]:
        blob = self.objects.lookup(self.objects.commit(tip).tree, MANIFEST)
        return layout.read_manifest(self.content(blob) or b"", "the remote", layout.CLOSED_FORMAT)

    def manifest(self) -> dict[str, Any]:
        return self._manifest(self.tip) if self.tip else _MANIFEST

    def accept(self, tip: str | None) -> None:
        if tip and tip != self.tip:
            self.objects.set_ref(SHARED, tip)
        self.tip = tip

    def history(self, tip: str | None) -> Iterator[Published]:
        """Newest first."""
        return map(read_commit, self.objects.ancestry(tip))

    def edits(self, commit: Commit) -> list[Edit]:
        parent = commit.parent and self.objects.commit(commit.parent).tree
        return self.difference(parent, commit.tree)

    def difference(self, old: str | None, new: str | None) -> list[Edit]:
        """A link, a submodule or an executable shows as an edit to a blob that `content` refuses."""
        try:
            found = list(islice(self.objects.edits(old, new), _MOST_FILES + 1))
            if len(found) <= _MOST_FILES:
                return [edit for edit in found if edit.key.path]
        except RecursionError:
            pass
        raise Refused(
            "the remote holds a commit with far too many files or folders", "sync with a new remote"
        )

    def is_usable(self, blob: str | None) -> bool:
        return is_usable(self.objects, blob)

    def scopes(self, tip: str | None) -> set[str]:
        return self.objects.folders(self.objects.commit(tip).tree) if tip else set()

    def content(self, blob: str | None) -> bytes | None:
        if not self.is_usable(blob):
            raise Refused(
                "the remote's version is too large, or not a plain file", "remove it from the remote"
            )
        return self.objects.read(blob) if blob else None

    def blob(self, key: Key) -> str | None:
        return self.tip and self.objects.lookup(self.objects.commit(self.tip).tree, key)

    def write(
        self,
        parent: str | None,
        change: Change,
        files: Mapping[Key, bytes | None],
        trailers: str,
        renames: Mapping[Key, Key] = {},
    ) -> str:
        blobs = {key: None if data is None else self.objects.write_blob(data) for key, data in files.items()}
        message = layout.message(Entry(change, blobs, renames)) + trailers
        if not parent and MANIFEST not in blobs:
            blobs[MANIFEST] = self.objects.write_blob(json.dumps(_MANIFEST).encode())
        tree = self.objects.write_tree(parent and self.objects.commit(parent).tree, blobs)
        return self.objects.write_commit(tree, parent, change.time, message)

    def write_manifest(self, parent: str | None, change: Change, settings: Mapping[str, object]) -> str:
        content = json.dumps(
            {**(self._manifest(parent) if parent else _MANIFEST), **settings}, indent=1
        ).encode()
        return self.write(parent, change, {MANIFEST: content}, "")
