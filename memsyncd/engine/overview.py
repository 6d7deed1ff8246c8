"""Scopes and files at a glance: their state, their agent and how much of its limit they use."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from memsyncd.agents.table import PROJECTS
from memsyncd.disk.read import current, is_present
from memsyncd.engine import limits
from memsyncd.engine.atlas import locate
from memsyncd.engine.history import Files
from memsyncd.engine.limits import Usage
from memsyncd.engine.session import Session
from memsyncd.model import GLOBAL, Scope, within
from memsyncd.store.layout import unescape

_USUAL = ("MEMORY.md", "CLAUDE.md", "AGENTS.md", "GEMINI.md", ".aiclaw/memory.md")


class Held(NamedTuple):
    """What history holds of a file."""

    key: str
    blob: str | None = None
    size: int = 0
    notes: int = 0
    fault: str | None = None
    """Why its notes cannot be read."""


class Standing(NamedTuple):
    state: str
    """present, empty, missing, unreadable, "folder gone", "recorded elsewhere" or untracked"""
    trouble: str
    usage: Usage | None


def held(session: Session, files: Files) -> list[Held]:
    rows = session.index.rows(
        f"SELECT key, blob, size, notes, fault FROM files WHERE {files.sql('+id')} ORDER BY key"
    )
    return [Held(unescape(key), *rest) for key, *rest in rows]


def troubles(session: Session) -> dict[str, str]:
    return {alert.path: alert.message for alert in session.atlas.troubles if alert.kind != "busy"}


def state_then(file: Held) -> str:
    return "missing" if not file.blob else "present" if file.size else "empty"


def standing(session: Session, file: Held) -> Standing:
    atlas, state = session.atlas, state_then(file)
    if file.key in atlas.superseded:
        return Standing("recorded elsewhere", "", None)
    path, place = atlas.path_of(file.key), locate(atlas.scopes, file.key)
    trouble = next((why for where, why in troubles(session).items() if within(path, where)), "")
    if place and place[0].id in atlas.retired:
        state = "untracked" if file.blob else state
    elif place and (file.blob or place[0].id in atlas.absent) and not is_present(place[1]):
        state = "folder gone"
    elif trouble:
        state = "unreadable"
    has_limit = file.blob and limits.limits_of(atlas, file.key)
    return Standing(
        state, trouble, limits.usage(atlas, file.key, current(path) or b"") if has_limit else None
    )


def kind_of(session: Session, scope: Scope) -> str:
    """global, workspace, context or, for a single file or a folder of no known workspace, other."""
    if scope.is_context:
        return "context"
    if scope.layout in PROJECTS:
        return "workspace"
    return "global" if any(agent.name == scope.layout for agent in session.config.agents) else "other"


def unrecorded(session: Session, scope: Scope) -> Iterator[str]:
    """The keys of the usual files that a scope may lack, and of those that could never be read."""
    atlas, kind, layout = session.atlas, kind_of(session, scope), scope.layout
    names: tuple[str, ...] = {"workspace": _USUAL, "context": _USUAL[:1]}.get(kind, ())
    if kind == "global" and (layout == GLOBAL or is_present(scope.mounts[0])):
        names = next(agent.shares for agent in session.config.agents if agent.name == layout)
    yield from (f"{scope.id}/{name}" for name in names if not os.path.lexists(f"{scope.root}/{name}"))
    for path in troubles(session):
        if (closest := next(atlas.keys_at(path), None)) and closest[0] == scope:
            yield closest[2]
