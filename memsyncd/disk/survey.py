"""One look at the whole machine: every memory file, who owns it, and what to watch."""

import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from typing import NamedTuple

from memsyncd.config import Config
from memsyncd.disk import scopes
from memsyncd.disk.candidates import Discovery, Lists
from memsyncd.disk.links import LinkRules
from memsyncd.disk.patterns import AllowList
from memsyncd.disk.read import Unreadable, is_present
from memsyncd.disk.rules import allowed_in, is_untracked, link_rules
from memsyncd.disk.walk import Folder, Walker
from memsyncd.model import SINGLE, Key, Mount, Scope, within
from memsyncd.places import Places


class MemoryFile(NamedTuple):
    key: Key
    path: str
    real: str
    mount: Mount


class MemoryFolder(NamedTuple):
    """A folder in which memory files can appear."""

    prefix: str
    """What the keys of its files start with."""
    path: str
    mount: Mount
    allowed: AllowList


class Survey:
    def __init__(
        self, scopes: Iterable[Scope], untracked: tuple[str, ...] = (), tracked: Collection[str] = ()
    ) -> None:
        self.untracked, self._tracked = untracked, tracked
        self.scopes = {scope.id: scope for scope in scopes if not self.is_untracked(scope.root)}
        self.files: dict[str, MemoryFile] = {}
        """By real path, so that a file with several names is one file."""
        self.links: dict[str, str] = {}
        """Each link's real path."""
        self.troubles: dict[str, Unreadable] = {}
        self.folders: defaultdict[str, list[MemoryFolder]] = defaultdict(list)
        self.triggers: set[str] = set()
        """Paths, with * allowed in the last place, whose change calls for another survey."""
        self.unreadable_lists: dict[str, str] = {}
        self.in_use: dict[str, str] = {}
        self.shared_annexes: dict[str, tuple[str, ...]] = {}
        self.renamed: dict[str, str] = {}

    def is_untracked(self, path: str) -> bool:
        return is_untracked(path, self.untracked, self._tracked)

    def admit(self, real: str) -> MemoryFile | None:
        """The file at that path, even if it appeared since the survey."""
        if real not in self.files and not self.is_untracked(real):
            folder, name = os.path.split(real)
            for parent in self.folders.get(folder, ()):
                if parent.allowed.takes(name) and parent.path == folder and os.path.isfile(real):
                    return (
                        None if os.path.islink(real) else self.files.setdefault(real, _at(parent, name, real))
                    )
        return self.files.get(real)


def _at(parent: MemoryFolder, name: str, real: str) -> MemoryFile:
    path = f"{parent.path}/{name}"
    return MemoryFile(Key(parent.prefix + name), path, path if path == real else real, parent.mount)


class Surveyor:
    """Keeps what it has read, so that a survey of an unchanged machine costs one stat a folder."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._walker = Walker()
        self._lists: Lists = {}

    def survey(self, config: Config, known: Mapping[str, Scope], recorded: Container[Key]) -> Survey:
        discovery = Discovery(self._places, config, os.environ, self._lists)
        untracked = (*config.untracked, *(os.path.realpath(p) for p in config.untracked if os.path.isdir(p)))
        named = {os.path.realpath(entry.path) for entry in config.tracked}
        survey = Survey(scopes.resolve(discovery, known), untracked, named)
        survey.triggers, survey.unreadable_lists = (
            discovery.triggers
            | {
                self._places.config,
                os.path.realpath(self._places.config),
                self._places.file("accepted.json"),
            },
            discovery.unreadable,
        )
        survey.in_use = discovery.in_use
        survey.renamed = {
            scope: new
            for scope, new in discovery.renamed.items()
            if not survey.is_untracked(known[scope].root)
        }
        survey.shared_annexes = {
            folder: roots for folder, roots in discovery.shared_annexes.items() if roots[1:]
        }
        rules = link_rules(self._places, config)
        roots = {m.folder for s in survey.scopes.values() for m in s.mounts if m.layout != SINGLE}
        own_roots = {scope.root for scope in survey.scopes.values() if scope.layout != SINGLE}
        self._walker.begin()
        linked: list[MemoryFile] = []
        # Inner scopes come first, and a single file last, so that the closest fit owns a file.
        for scope in sorted(survey.scopes.values(), key=lambda s: (s.layout == SINGLE, -len(s.root))):
            for mount in scope.mounts:
                survey.triggers.add(mount.folder)
                if not is_present(mount) or (mount.is_worktree and mount.folder in own_roots):
                    continue
                # Searching a whole home folder for instruction files would take in every download.
                nested = not within(self._places.home, mount.folder)
                allowed = allowed_in(scope, mount, config)
                for folder in self._walker.walk(
                    mount.folder, allowed, rules, roots, survey.is_untracked, nested=nested
                ):
                    parent = MemoryFolder(
                        f"{scope.id}/{mount.prefix}{folder.relative}", folder.path, mount, folder.allowed
                    )
                    linked += _take(survey, parent, folder)
        for file in sorted(linked, key=lambda file: (file.key not in recorded, file.key)):
            _take_link(survey, file, rules)
        return survey


def _take(survey: Survey, parent: MemoryFolder, folder: Folder) -> list[MemoryFile]:
    """Adds a folder's plain files, and returns those that are reached through a link."""
    if folder.trouble:
        survey.troubles[folder.path] = folder.trouble
        return []
    survey.folders[folder.real].append(parent)
    found = [_at(parent, name, f"{folder.path}/{name}") for name in folder.files + folder.links]
    plain = len(folder.files) if folder.path == folder.real else 0
    for file in found[:plain]:
        if file.path not in survey.untracked:
            survey.files.setdefault(file.real, file)
    return [file for file in found[plain:] if file.path not in survey.untracked]


def _take_link(survey: Survey, file: MemoryFile, rules: LinkRules) -> None:
    real = rules.follow(file.path)
    if isinstance(real, Unreadable):
        survey.troubles[file.path] = real
    elif not survey.is_untracked(real):
        survey.links[file.path] = real
        survey.files.setdefault(real, file._replace(real=real))
