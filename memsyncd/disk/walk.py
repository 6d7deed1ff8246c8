"""Finds the allow-listed files under one folder, and lists again only the folders that changed."""

import os
import re
import time
from collections.abc import Callable, Container, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memsyncd.disk.links import LinkRules
from memsyncd.disk.patterns import AllowList
from memsyncd.disk.read import Stamp, Unreadable, stamp, stamp_of
from memsyncd.errors import explain

TIMESTAMP_GRAIN_NS = 50_000_000
"""A file that changes again within one tick of the clock keeps its timestamp."""

_NEVER_NESTED = frozenset(("node_modules", "site-packages", "venv", "__pycache__", "bower_components"))

Ignore = Callable[[str], bool | None]
"""One .gitignore's word on a folder: ignored, expressly not, or nothing."""


class Listing(NamedTuple):
    stamp: Stamp | None
    files: tuple[str, ...]
    folders: tuple[str, ...]
    links: tuple[str, ...]
    has_ignore_file: bool
    is_project: bool


class Folder(NamedTuple):
    """A folder that the walk entered."""

    path: str
    real: str
    relative: str
    """Empty, or ending in a slash."""
    allowed: AllowList
    files: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    trouble: Unreadable | None = None


def is_settled(status_stamp: Stamp) -> bool:
    """Whether a later change is sure to alter this stamp. Some disks count in steps of two seconds."""
    changed = max(status_stamp[2:])
    grain = TIMESTAMP_GRAIN_NS if changed % 1_000_000_000 else 2_000_000_000
    return abs(time.time_ns() - changed) > grain


class Walker:
    def __init__(self) -> None:
        self._listings: dict[tuple[str, AllowList], Listing] = {}
        self._previous: dict[tuple[str, AllowList], Listing] = {}
        self._ignores: dict[str, tuple[Stamp | None, Ignore]] = {}

    def begin(self) -> None:
        """Starts a round, and forgets the folders that the last one did not access."""
        self._previous, self._listings = self._listings, {}

    def walk(
        self,
        root: str,
        allowed: AllowList,
        rules: LinkRules,
        roots: Container[str],
        skip: Callable[[str], bool],
        *,
        nested: bool,
    ) -> Iterator[Folder]:
        """The search for nested files stops at `roots`, which other scopes search."""
        seen = {root}
        waiting: list[tuple[Folder, tuple[Ignore, ...]]] = [(Folder(root, root, "", allowed), ())]
        while waiting:
            folder, ignores = waiting.pop()
            try:
                listing = self._list(folder.real, folder.allowed)
            except FileNotFoundError, NotADirectoryError:
                continue
            except OSError as error:
                if folder.allowed.fixed:
                    yield folder._replace(
                        trouble=Unreadable(f"cannot be listed: {error.strerror}", explain(error).hint)
                    )
                continue
            if listing.is_project and folder.relative and not folder.allowed.fixed:
                continue
            links = tuple(filter(folder.allowed.takes, listing.links))
            if folder.allowed.fixed or listing.files or links:
                yield folder._replace(files=listing.files, links=links)
            if nested and listing.has_ignore_file and listing.folders:
                ignores = (self._ignore(folder.path), *ignores)
            for name in listing.folders + listing.links:
                path, is_link = f"{folder.path.rstrip('/')}/{name}", name in listing.links
                look_for_nested = nested and not is_link and name not in _NEVER_NESTED and path not in roots
                inner = folder.allowed.enter(name, nested=look_for_nested)
                if inner and inner.nested and _is_ignored(path, ignores):
                    inner = folder.allowed.enter(name, nested=False)
                if not inner or skip(path) or (is_link and not os.path.isdir(path)):
                    continue
                real = rules.enter(path, root) if is_link else f"{folder.real.rstrip('/')}/{name}"
                if isinstance(real, Unreadable):
                    yield Folder(path, path, f"{folder.relative}{name}/", inner, trouble=real)
                elif not (is_link and real in seen):
                    seen.add(real)
                    waiting.append((Folder(path, real, f"{folder.relative}{name}/", inner), ignores))

    def _list(self, folder: str, allowed: AllowList) -> Listing:
        now = stamp(os.stat(folder))
        listing = self._previous.get((folder, allowed))
        if not listing or listing.stamp != now:
            trusted = now if is_settled(now) else None
            with os.scandir(folder) as scan:
                entries = list(scan)
            names = {entry.name for entry in entries}
            links = {entry.name for entry in entries if entry.is_symlink()}
            folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
            # .clinerules may be one file or a folder of them.
            containers = {name for name in folders if allowed.takes(name) and allowed.names_folder(name)}
            files = tuple(filter(allowed.takes, names - links - containers))
            marks = (".gitignore" in names, ".git" in folders or "pyvenv.cfg" in names)
            listing = Listing(trusted, files, tuple(sorted(folders)), tuple(sorted(links)), *marks)
        self._listings[folder, allowed] = listing
        return listing

    def _ignore(self, folder: str) -> Ignore:
        path = f"{folder}/.gitignore"
        now = stamp_of(path)
        if folder not in self._ignores or self._ignores[folder][0] != now:
            self._ignores[folder] = now, _read_ignore(folder, path)
        return self._ignores[folder][1]


def _read_ignore(folder: str, path: str) -> Ignore:
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except ValueError, re.error:
            return False
        return True

    try:
        text = Path(path).read_text("utf-8-sig", "surrogateescape") if os.path.isfile(path) else ""
        spec = GitIgnoreSpec.from_lines(filter(is_valid, text.splitlines()))
    except OSError:
        return lambda _: None
    return cache(lambda inner: spec.check_file(inner[len(folder) + 1 :] + "/").include)


def _is_ignored(path: str, ignores: tuple[Ignore, ...]) -> bool:
    return next((verdict for ignore in ignores if (verdict := ignore(path)) is not None), False)
