"""Asks the agents and the config where memory may be."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from glob import escape
from string import Template
from typing import NamedTuple
from zlib import crc32

import platformdirs

from memsyncd.agents import contexts, lists, openclaw
from memsyncd.agents.schema import Agent, Source
from memsyncd.agents.table import OPENCLAW, WORKSPACE, annex_layout
from memsyncd.config import Config, Tracked
from memsyncd.disk.projects import project_at, root_for
from memsyncd.disk.read import Present, Stamp, read, stamp_of
from memsyncd.model import CONTEXT, SINGLE, Mount, Scope, within
from memsyncd.places import Places

Lists = dict[str, tuple[tuple[Stamp | None, ...], dict[str, str]]]
"""Agents' lists as last read, with the stamps that they had."""


class Candidate(NamedTuple):
    """A scope that has no id yet."""

    name: str
    mounts: tuple[Mount, ...]
    include: tuple[str, ...] = ()
    local: bool = False
    named_by_user: bool = False
    identity: str = ""

    @property
    def layout(self) -> str:
        return self.mounts[0].layout

    @property
    def place(self) -> tuple[str, tuple[str, ...]]:
        return place_of(self.mounts[0], self.include)


def place_of(mount: Mount, include: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """What tells one scope from another. Single files can share a folder."""
    return mount.folder, include if mount.layout == SINGLE else ()


def variables(agents: tuple[Agent, ...]) -> list[str]:
    """The environment variables that move some agent's memory."""
    homes = " ".join(home for agent in agents for home in agent.homes)
    names = [*Template(homes).get_identifiers(), *openclaw.VARIABLES]
    return [name for name in names if not name.startswith("XDG_")]


class Discovery:
    """One round of asking. `triggers` collects the paths whose change could alter the answer."""

    def __init__(self, places: Places, config: Config, environment: Mapping[str, str], read: Lists) -> None:
        self._places, self._config, self._read = places, config, read
        self._environment = {
            name: value for name, value in {**config.environment, **environment}.items() if value
        }
        self._listed: dict[str, dict[str, str]] = {}
        self.triggers = {f"{places.home}/{name}" for name in openclaw.FOLDERS}
        self.unreadable: dict[str, str] = {}
        self.in_use: dict[str, str] = {}
        self.shared_annexes: dict[str, tuple[str, ...]] = {}
        self.subfolders: defaultdict[str, set[str]] = defaultdict(set)
        self.worktrees: defaultdict[str, set[str]] = defaultdict(set)
        """Both by the project's root: where in it agents have started."""
        self.renamed: dict[str, str] = {}
        """By scope, where its folder is now."""

    def candidates(self, known: Collection[Scope]) -> Iterator[Candidate]:
        roots = {folder: root for s in known if s.layout != SINGLE for folder, root in s.folders.items()}
        for agent in self._config.agents:
            home = self._home(agent)
            if home and agent.files:
                yield Candidate(agent.name, (Mount("", home, agent.name),), identity=f"agent {agent.name}")
            self._listed[agent.name] = self._folders_in(agent.sources, home) if home else {}
        yield from self._contexts()
        for folder, name in openclaw.workspaces(
            self._places.home, self._environment, self._names_in, self._roster
        ):
            self.triggers.add(folder)
            self.in_use.setdefault(f"agent {name}", real := os.path.realpath(folder))
            if os.path.isdir(folder):
                roots[real] = real
                yield Candidate(name, (Mount("", real, OPENCLAW),), identity=f"agent {name}")
        listed = {folder for folders in self._listed.values() for folder in folders}
        tracked = [self._tracked(entry, {scope.root for scope in known}) for entry in self._config.tracked]
        roots |= {each.place[0]: each.place[0] for each in tracked if each.layout != SINGLE}
        listed.update(self._in_transcripts({*listed, *roots}))
        yield from map(self._workspace, sorted({self._root_of(folder, roots) for folder in listed}))
        yield from tracked

    def _root_of(self, folder: str, roots: Mapping[str, str]) -> str:
        """Outside a project, each folder in which an agent starts is a workspace."""
        if not (project := project_at(folder, self._places.home)):
            return roots.get(folder, folder)
        root = root_for(folder, roots, self._places.home) or folder
        if project.is_worktree and not within(root, project.root):
            self.worktrees[root].add(project.root)
        elif within(folder, root) and folder != root and os.path.isdir(folder):
            self.subfolders[root].add(folder[len(root) + 1 :])
        return root

    def _in_transcripts(self, known: set[str]) -> Iterator[str]:
        """An agent that is run without a terminal may put its project in no list."""
        slugs = set(map(lists.slug, known))
        for agent, annex in self._annex_folders():
            ending = agent.annex and agent.annex.transcripts
            for name in set(self._names_in(annex)) - slugs if ending else ():
                names = [each for each in self._names_in(f"{annex}/{name}") if each.endswith(ending or "")]
                found = (self._cached(f"{annex}/{name}/{each}", lists.started_in) for each in names[:3])
                folders = map(os.path.realpath, next(filter(None, found), ()))
                yield from (folder for folder in folders if project_at(folder, self._places.home))

    def _contexts(self) -> Iterator[Candidate]:
        memory = os.path.realpath(self._places.memory)
        reading = read(f"{memory}/global/{contexts.LIST}", even_if_busy=True)
        for context in contexts.listed(reading.content if isinstance(reading, Present) else None).values():
            mount = Mount("", f"{memory}/contexts/{context.folder}", CONTEXT)
            yield Candidate(context.title, (mount,), identity=f"context {context.folder}")

    def annexes_of(self, root: str) -> Iterator[Mount]:
        """The folders in which agents keep memory for one workspace, whether or not they exist yet."""
        for agent, folder in self._annex_folders():
            assert agent.annex
            listed = self._listed[agent.name].get(root, "")
            if agent.annex.naming == "slug":
                listed = lists.slug_among(root, self._names_in(folder) if len(root) > 100 else []) or ""
            elif agent.annex.naming == "hashed":
                listed = f"{lists.slug(os.path.basename(root))[:40]}-{crc32(os.fsencode(root)):08x}"
            if re.fullmatch(r"[\w-][\w.-]*", listed):
                yield Mount(f"@{agent.name}/", f"{folder}/{listed}", annex_layout(agent))

    def all_annexes(self) -> Iterator[Candidate]:
        """Each such folder as a scope of its own, for those that belong to no known workspace."""
        for agent, folder in self._annex_folders():
            for name in self._names_in(folder):
                if os.path.isdir(f"{folder}/{name}/memory"):
                    label = (
                        f"{agent.name}-{name.removeprefix(lists.slug(self._places.home)).strip('-')[-48:]}"
                    )
                    yield Candidate(label.strip("-"), (Mount("", f"{folder}/{name}", annex_layout(agent)),))

    def _annex_folders(self) -> Iterator[tuple[Agent, str]]:
        for agent in self._config.agents:
            if agent.annex and (home := self._home(agent)):
                self.triggers.add(f"{home}/{agent.annex.folder}/*")
                yield agent, f"{home}/{agent.annex.folder}"

    def _workspace(self, folder: str) -> Candidate:
        name = "home" if folder == self._places.home else os.path.basename(folder)
        return Candidate(name, (Mount("", folder, WORKSPACE),))

    def _tracked(self, entry: Tracked, known_folders: Container[str]) -> Candidate:
        self.triggers.add(entry.path)
        if os.path.isdir(entry.path) or os.path.realpath(entry.path) in known_folders:
            found = self._workspace(os.path.realpath(entry.path))._replace(include=entry.include)
        else:
            folder, name = os.path.split(entry.path)
            found = Candidate(name, (Mount("", os.path.realpath(folder), SINGLE),), (escape(name),))
        return found._replace(
            name=entry.name or found.name, local=entry.local, named_by_user=bool(entry.name)
        )

    def _expand(self, template: str, home: str = "") -> str | None:
        try:
            path = Template(template).substitute(self._environment) if "$" in template else template
        except KeyError, ValueError:
            return None
        if path.startswith("{memory}"):
            path = self._places.memory + path.removeprefix("{memory}")
        if path.startswith("{data}"):
            path = self._places.data + path.removeprefix("{data}")
        if path.startswith("{config}"):
            path = platformdirs.user_config_dir() + path.removeprefix("{config}")
        return self._places.expand(path.replace("{home}", home, 1))

    def settings_file(self, name: str, templates: Sequence[str]) -> str:
        """The first of those paths whose variables are set, for that agent."""
        home = self._home(next(agent for agent in self._config.agents if agent.name == name)) or ""
        return next(path for template in templates if (path := self._expand(template, home)))

    def _home(self, agent: Agent) -> str | None:
        home = next(filter(None, map(self._expand, agent.homes)), None)
        home = home or next(iter(self._folders_in(agent.homes_from, "")), None)
        return home and os.path.realpath(home)

    def _folders_in(self, sources: tuple[Source, ...], home: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for source in sources:
            if not (pattern := self._expand(source.path, home)):
                continue
            self.triggers.update((pattern, f"{pattern}-wal"))
            folder, wanted = os.path.split(pattern)
            for name in self._names_in(folder):
                if fnmatchcase(name, wanted):
                    found |= self._cached(f"{folder}/{name}", partial(lists.read_list, source))
        return {os.path.realpath(folder): name for folder, name in found.items()}

    def _roster(self, path: str) -> dict[str, str]:
        self.triggers.add(path)
        return self._cached(path, openclaw.read_roster)

    def _cached(self, path: str, read: Callable[[str], dict[str, str]]) -> dict[str, str]:
        """A list that is half written or broken counts as it last stood."""
        stamps = stamp_of(path), stamp_of(f"{path}-wal")
        known_stamps, known = self._read.get(path, ((), {}))
        if stamps != known_stamps and os.path.isfile(path):
            try:
                self._read[path] = stamps, (known := read(path))
            except (OSError, ValueError, RecursionError) as error:
                # The parser's own words could quote the file, which holds credentials.
                self.unreadable[path] = getattr(error, "strerror", None) or "it is not in the expected format"
        return known

    def _names_in(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder))
        except OSError:
            return []
