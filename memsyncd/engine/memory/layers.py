"""The parts of a workspace's or a context's memory, and which scope a folder belongs to."""

import os
import re
from contextlib import suppress
from datetime import date

from memsyncd.agents.table import PROJECTS
from memsyncd.engine.memory import contexts
from memsyncd.engine.session import Session
from memsyncd.errors import Refused
from memsyncd.model import CONTEXT, GLOBAL, Scope, scope_of

LONG_TERM, ARCHIVE = "MEMORY.md", "archive.md"
_DAILY = re.compile(r"[^/]+/memory/[0-9]{4}-[0-9]{2}-[0-9]{2}\.md")
_PAGE = re.compile(r"[^/]+/(?:@saved/)?pages/[^/]+\.md")
_LAYERED = (*PROJECTS, CONTEXT)


def is_daily(key: str) -> bool:
    """Not a name with more after the date, under which agents keep excerpts of chats."""
    return bool(_DAILY.fullmatch(key))


def is_page(session: Session, key: str) -> bool:
    scope = session.atlas.scopes.get(scope_of(key))
    return bool(scope and _PAGE.fullmatch(key) and key.startswith(pages_of(scope)))


def daily_key(scope: Scope, day: date) -> str:
    return f"{scope.id}/memory/{day.isoformat()}.md"


def pages_of(scope: Scope) -> str:
    """A workspace's pages are kept outside it, where its git and its group conversations do not see them."""
    return f"{scope.id}/pages" if scope.is_context else f"{scope.id}/@saved/pages"


def scope_for(session: Session, argument: str | None, *, allow_global: bool = False) -> Scope:
    """The workspace or context that `--in` names. Without it, the current folder's, or the active one."""
    atlas = session.atlas
    if argument is None:
        return workspace_at(session, ".") or contexts.active_scope(session)
    path = session.places.expand(argument)
    scope = atlas.named(argument) or (workspace_at(session, path) if os.path.exists(path) else None)
    if not scope and "/" in argument and not os.path.exists(path):
        with suppress(Refused):
            scope = contexts.scope_of(session, contexts.find(session, argument))
    layouts = (*_LAYERED, GLOBAL) if allow_global else _LAYERED
    if not scope or scope.id in atlas.retired or scope.layout not in layouts:
        hint = "memsync show lists them, and memsync track PATH adds a workspace"
        raise Refused(f"{argument} is not a workspace or a context", hint)
    return scope


def workspace_at(session: Session, folder: str) -> Scope | None:
    real, atlas, home = os.path.realpath(folder), session.atlas, session.places.home
    around = [s for s in atlas.scopes.values() if s.layout in _LAYERED and s.holds(real, home)]
    closest = max(around, key=lambda scope: len(scope.root), default=None)
    return None if closest and closest.id in atlas.retired else closest
