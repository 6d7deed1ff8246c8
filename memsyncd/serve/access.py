"""What one agent may touch. Everything that is served to it passes through here."""

import os
from contextlib import suppress
from functools import cached_property

from memsyncd.agents.table import ARCHIVE, is_daily
from memsyncd.disk.read import Missing, Present, Unreadable, read
from memsyncd.disk.rules import link_rules
from memsyncd.errors import BadRequest, Refused
from memsyncd.index import catalog
from memsyncd.index.catalog import Files
from memsyncd.model import GLOBAL, SINGLE, WORKTREES, Audience, Key, Scope, within
from memsyncd.session import Session
from memsyncd.workspace import layers

_GLOBAL = "@global/"


class Access:
    """Its own scope and global memory or, for a group, only its scope's daily notes as they are.

    An agent names a file by its path within the scope, and global memory as @global/AGENT/FILE.
    """

    def __init__(self, session: Session, scope: Scope, audience: Audience) -> None:
        self.session, self.scope, self.is_group = session, scope, audience is Audience.GROUP
        self._checked: dict[str, str] = {}

    @cached_property
    def shared(self) -> dict[Key, str]:
        """The name of each file of global memory, by its key."""
        atlas, found = self.session.atlas, dict[Key, str]()
        homes = {scope.layout: scope for scope in atlas.active}
        for agent in () if self.is_group else self.session.config.agents:
            for name in agent.shares if agent.name in homes else ():
                scope = homes[agent.name]
                key = atlas.owners.get(atlas.links.get(f"{scope.root}/{name}", ""), Key.of(scope.id, name))
                found.setdefault(key, f"@global/{agent.name}/{name}".replace("/global/", "/"))
        return found

    @cached_property
    def _not_own(self) -> tuple[str, ...]:
        """Inner workspaces, whose files it may once have held, worktrees' copies, and the contexts."""
        scope, others = self.scope, self.session.atlas.scopes.values()
        inner = (each.root for each in others if each.layout != SINGLE and each.root != scope.root)
        nested = (f"{scope.id}{root[len(scope.root) :]}/" for root in inner if within(root, scope.root))
        return ("",) if scope.layout == GLOBAL else (*nested, f"{scope.id}/{WORKTREES}")

    def covers(self, key: Key) -> bool:
        own = key.scope == self.scope.id and not key.startswith(self._not_own)
        return own and is_daily(key.path) if self.is_group else own or key in self.shared

    def name_of(self, key: Key) -> str:
        return self.shared.get(key) or key.path

    def key_of(self, name: str) -> Key:
        """The refusal is the same for all that is out of reach, so that it does not tell what exists."""
        key = {each: key for key, each in self.shared.items()}.get(name, Key.of(self.scope.id, name))
        is_plain = name.isprintable() and {"", ".", ".."}.isdisjoint(name.split("/"))
        if not is_plain or not self.covers(key) or (name.startswith(_GLOBAL) and key not in self.shared):
            raise self._out_of_reach()
        self.real_path(key)
        return key

    def _out_of_reach(self) -> Refused:
        example = "memory/YYYY-MM-DD.md" if self.is_group else "MEMORY.md, or a path that a search gave"
        return BadRequest("that is not a memory file of this conversation", f"give a path such as {example}")

    def real_path(self, key: Key) -> str:
        """Refuses a link that leads out of reach. It is looked at now, as it may be newer than the scan."""
        session = self.session
        path = self._checked.get(key) or self._recorded_path(key)
        if not _has_link(path, self.scope.root):
            return path
        real = os.path.realpath(path)
        is_link, owner = os.path.islink(path), session.atlas.owners.get(real)
        if isinstance(link_rules(session.places, session.config).follow(path), Unreadable):
            raise self._out_of_reach()
        if (is_link and (self.is_group or not owner)) or (owner and not self.covers(owner)):
            raise self._out_of_reach()
        return real

    def _recorded_path(self, key: Key) -> str:
        path = self.session.atlas.path_of(key)
        with suppress(Refused):
            if self.covers(key) and os.path.isabs(path) and self.covers(self.session.key_for(path)):
                return self._checked.setdefault(key, path)
        raise self._out_of_reach()

    def read(self, key: Key) -> bytes | None:
        """The file as it is. None if it is missing."""
        match read(self.real_path(key), even_if_busy=True):
            case Present(content, status) if b"\0" not in content:
                if self.is_group and status.st_nlink > 1:
                    raise self._out_of_reach()
                return content
            case Missing():
                return None
            case Unreadable(reason, hint):
                raise Refused(f"{self.name_of(key)} {reason}", hint)
        raise Refused(f"{self.name_of(key)} is not UTF-8 text", "save it as UTF-8")

    @cached_property
    def _ids(self) -> dict[Key, int]:
        files = catalog.under(self.session.index, self.scope.id, *self.shared)
        return {file.key: file.id for file in files if self.covers(file.key)}

    @cached_property
    def files(self) -> Files:
        return Files(tuple(self._ids.values()))

    @cached_property
    def pages(self) -> Files:
        return Files(
            tuple(file for key, file in self._ids.items() if layers.is_page(self.session.atlas, key))
        )

    @cached_property
    def notes(self) -> Files:
        return Files(tuple(set(self.files.ids or ()).difference(self.pages.ids or ())))

    def file(self, name: str) -> Files:
        path = self.real_path(key := self.key_of(name))
        key = self.session.atlas.owners.get(path, key)
        return Files((self._ids[key],) if key in self._ids else ())

    def source_of(self, key: Key) -> str:
        if layers.is_page(self.session.atlas, key):
            return "saved page"
        if key in self.shared:
            return "global memory"
        if self.scope.is_context and key.name == ARCHIVE:
            return "archive"
        return "daily notes" if is_daily(key.path) else "long-term memory"


def _has_link(path: str, root: str) -> bool:
    """Below `root`, which the scan has resolved."""
    while path not in (root, ""):
        if os.path.islink(path):
            return True
        path = path.rpartition("/")[0]
    return False
