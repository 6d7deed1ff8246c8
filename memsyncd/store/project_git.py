"""Looks, without writing, at the git repository of a project in which a memory file lies."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import pygit2

from memsyncd.store.objects import GIT_ERRORS

_SETTLE_SECONDS = 0.15
"""Git moves HEAD a moment after it has written the files and the index."""
_STALE_LOCK_SECONDS = 30


@dataclass
class Project:
    root: str
    git_folder: str

    def is_at_work(self, written: float) -> bool:
        """Whether git may be in the middle of the command that wrote a file at that time."""
        index, now = self._time("index"), time.time()
        locked = abs(now - self._time("index.lock")) < _STALE_LOCK_SECONDS
        return locked or (index >= written and abs(now - index) < _SETTLE_SECONDS)

    def checked_out(self, path: str, blob: str | None, recorded: str | None, written: float) -> bool:
        """Whether git itself gave the file this content, or took it away."""
        if blob and self._time("index") < written:
            return False
        with suppress(*GIT_ERRORS):
            git, relative = pygit2.Repository(self.git_folder), os.path.relpath(path, self.root)
            in_head = _blob(git, git.head.target, relative)
            if in_head != blob and not (blob and in_head == str(git.hashfile(path, as_path=relative))):
                return False
            for move in islice(git.lookup_reference("HEAD").log(), 50):
                if (was := _blob(git, move.oid_old, relative)) != _blob(git, move.oid_new, relative):
                    if (move.message or "").startswith("commit"):
                        # A commit takes what the user wrote before it. Only a later write can be git's.
                        return bool(blob) and written > self._time("logs/HEAD")
                    return bool(blob) or was == recorded or abs(written - self._time("logs/HEAD")) < 2
            return bool(blob)
        return False

    def tracks(self, path: str) -> bool:
        """Where its index cannot be read, the safe answer is yes."""
        try:
            return os.path.relpath(path, self.root) in self._index
        except GIT_ERRORS:
            return os.path.exists(f"{self.git_folder}/index")

    @cached_property
    def _index(self) -> pygit2.Index:
        return pygit2.Index(f"{self.git_folder}/index")

    def is_worktree(self) -> bool:
        return os.path.exists(f"{self.git_folder}/commondir")

    def remote_url(self) -> str | None:
        """That of origin, or of the only remote."""
        with suppress(*GIT_ERRORS):
            settings = pygit2.Config(f"{self.git_folder}/config")
            urls = {
                e.name: e.value for e in settings if e.name.startswith("remote.") and e.name.endswith(".url")
            }
            return urls.get("remote.origin.url") or (urls.popitem()[1] if len(urls) == 1 else None)
        return None

    def _time(self, name: str) -> float:
        try:
            return os.stat(f"{self.git_folder}/{name}").st_mtime
        except OSError:
            return 0


def _blob(git: pygit2.Repository, commit: pygit2.Oid | str, path: str) -> str | None:
    try:
        return str(git[commit].peel(pygit2.Tree)[path].id)
    except GIT_ERRORS:
        return None


def project_of(path: str) -> Project | None:
    while (folder := os.path.dirname(path)) != path:
        mark = f"{folder}/.git"
        if os.path.isdir(mark):
            return Project(folder, mark)
        if os.path.isfile(mark):
            with suppress(OSError):
                target = os.fsdecode(Path(mark).read_bytes()).removeprefix("gitdir:").strip()
                return Project(folder, os.path.join(folder, target))
        path = folder
    return None
