"""The map between paths on disk and keys in history, as the last scan left it."""

import os
from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from memsyncd.agents.contexts import folded
from memsyncd.agents.schema import Agent, Trait
from memsyncd.disk.projects import root_for
from memsyncd.errors import Refused
from memsyncd.model import SINGLE, Alert, Key, Mount, Scope, locate, within
from memsyncd.places import Places
from memsyncd.store.state import StateFile
from memsyncd.workspace.traits import format_of, traits_of

if TYPE_CHECKING:
    from memsyncd.notes.format import Format
    from memsyncd.notes.note import Note


class Atlas(NamedTuple):
    places: Places
    scopes: Mapping[str, Scope]
    retired: frozenset[str]
    """Scopes that history knows and that are no longer recorded."""
    absent: frozenset[str]
    """Recorded scopes whose folder is gone."""
    links: Mapping[str, str]
    """The real path of each file that is reached through a link."""
    owners: Mapping[str, Key]
    """The key under which each of those real paths is recorded."""
    files: int
    filled_scopes: int
    troubles: tuple[Alert, ...]
    remote: str
    """Without its credentials."""
    absent_annexes: tuple[Key, ...] = ()
    """The folders that agents kept for present workspaces, which had files and are gone."""
    shared_annexes: Mapping[str, tuple[str, ...]] = {}
    """The folders that an agent keeps for several workspaces at once, with those workspaces."""
    in_use: Mapping[str, str] = {}
    """By identity, the workspace that OpenClaw's settings name."""
    renamed: Mapping[str, str] = {}
    """The new folder of each absent scope that has only been renamed."""

    def path_of(self, key: Key) -> str:
        found = locate(self.scopes, key)
        return os.path.join(found[1].folder, found[2]) if found else key

    def shown(self, key: Key) -> str:
        return self.places.shorten(self.path_of(key))

    def traits(self, key: Key) -> tuple[Agent, Trait]:
        return traits_of(self.scopes, key)

    def index_of(self, key: Key) -> Key | None:
        """For a topic file, the file that lists it."""
        index, found = self.traits(key)[1].listed_in, locate(self.scopes, key)
        return Key.of(key.scope, found[1].prefix + index) if index and found else None

    def format(self, key: Key) -> Format:
        return format_of(self.scopes, key)

    def notes(self, key: Key, content: bytes | None) -> list[Note]:
        """Raises Malformed."""
        return [] if content is None else self.format(key).notes(content)

    @property
    def active(self) -> list[Scope]:
        return [scope for scope in self.scopes.values() if scope.id not in self.retired]

    def name_of(self, scope_id: str) -> str:
        return self.scopes[scope_id].name if scope_id in self.scopes else scope_id

    def homes_of(self, agent: str) -> Iterator[str]:
        return (scope.root for scope in self.scopes.values() if scope.layout == agent)

    def named(self, name: str) -> Scope | None:
        """A context also answers to its id, to any case and spacing, and to a short name that is clear."""
        scopes, wanted = self.scopes.values(), folded(name)
        found = [s for s in scopes if s.name == name] or [
            s for s in scopes if s.is_context and wanted in (s.id, folded(s.name))
        ][:1]
        short = [s for s in scopes if s.is_context and wanted == folded(s.name).partition("/")[2]]
        return next(iter(found or (short if len(short) == 1 and not os.path.lexists(name) else ())), None)

    def root_for(self, folder: str, layouts: Container[str] | None = None) -> str | None:
        """The root of the scope that a folder belongs to. A project's may not exist yet."""
        scopes = (
            s for s in self.scopes.values() if s.layout != SINGLE and (not layouts or s.layout in layouts)
        )
        pairs = sorted(
            (pair for scope in scopes for pair in scope.folders.items()), key=lambda p: p[0] == p[1]
        )
        return root_for(os.path.realpath(folder), dict(pairs), self.places.home)

    def scope_in(self, root: str | None) -> Scope | None:
        found = [scope for scope in self.scopes.values() if scope.root == root and scope.layout != SINGLE]
        return min(found, key=lambda scope: scope.id in self.retired, default=None)

    def keys_at(self, path: str) -> Iterator[tuple[Scope, Mount, Key]]:
        """Every key that a path has or could have, the closest scope's first."""
        mounts = [
            (scope, mount)
            for scope in self.scopes.values()
            for mount in scope.mounts
            if path.startswith(mount.folder)
        ]
        for scope, mount in sorted(mounts, key=lambda pair: (pair[1].layout == SINGLE, -len(pair[1].folder))):
            if path != mount.folder and within(path, mount.folder):
                yield scope, mount, Key.of(scope.id, mount.prefix + path[len(mount.folder) :].lstrip("/"))

    def select(self, argument: str) -> list[Key]:
        """The keys, or the folders of keys, that a PATH argument stands for."""
        path = self.places.expand(argument)
        if (scope := self.named(argument)) and not os.path.isfile(path):
            return [Key(scope.id)]
        paths = {argument, literal(path), os.path.realpath(path)}
        paths |= {link for link, real in self.links.items() if real in paths}
        found = [key for each in paths for _, _, key in self.keys_at(each)]
        for scope in self.scopes.values():
            for mount in scope.mounts:
                if any(within(mount.folder, each) for each in paths):
                    found.append(Key(f"{scope.id}/{mount.prefix}".rstrip("/")))
        if not found:
            raise not_recorded(argument)
        return found


ATLAS = StateFile("atlas.json", Atlas)


def literal(path: str) -> str:
    """The path with links resolved in all but its last place."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def not_recorded(argument: str) -> Refused:
    hint = "memsync show lists what is recorded, and memsync track PATH adds to it"
    return Refused(f"no recorded file, folder or scope is called {argument}", hint)
