"""Scopes and files at a glance: their state, their agent and how much of its limit they use."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsyncd.agents.schema import Agent
from memsyncd.agents.table import LONG_TERM, MAIN_FILES, PROJECTS
from memsyncd.disk.read import current, is_present
from memsyncd.index.catalog import Recorded
from memsyncd.model import GLOBAL, AlertKind, Key, Scope, locate, within
from memsyncd.workspace import limits
from memsyncd.workspace.atlas import Atlas
from memsyncd.workspace.limits import Usage


class FileState(NamedTuple):
    state: str
    """present, empty, missing, unreadable, "folder gone", "recorded elsewhere" or untracked"""
    trouble: str
    usage: Usage | None


def troubles(atlas: Atlas) -> dict[str, str]:
    return {alert.path: alert.message for alert in atlas.troubles if alert.kind is not AlertKind.BUSY}


def state_then(file: Recorded) -> str:
    return "missing" if not file.blob else "present" if file.size else "empty"


def state_now(atlas: Atlas, file: Recorded) -> FileState:
    state = state_then(file)
    if file.handed_over:
        return FileState("recorded elsewhere", "", None)
    path, place = atlas.path_of(file.key), locate(atlas.scopes, file.key)
    trouble = next((why for where, why in troubles(atlas).items() if within(path, where)), "")
    if place and place[0].id in atlas.retired:
        state = "untracked" if file.blob else state
    elif place and (file.blob or place[0].id in atlas.absent) and not is_present(place[1]):
        state = "folder gone"
    elif trouble:
        state = "unreadable"
    has_limit = file.blob and limits.limits_of(atlas, file.key)
    return FileState(
        state, trouble, limits.usage(atlas, file.key, current(path) or b"") if has_limit else None
    )


def kind_of(agents: Sequence[Agent], scope: Scope) -> str:
    """global, workspace, context or, for a single file or a folder of no known workspace, other."""
    if scope.is_context:
        return "context"
    if scope.layout in PROJECTS:
        return "workspace"
    return "global" if any(agent.name == scope.layout for agent in agents) else "other"


def unrecorded(atlas: Atlas, agents: Sequence[Agent], scope: Scope) -> Iterator[Key]:
    """The keys of the usual files that a scope may lack, and of those that could never be read."""
    kind, layout = kind_of(agents, scope), scope.layout
    usual = tuple(name for name in MAIN_FILES if name[0] != "@")
    names: tuple[str, ...] = {"workspace": usual, "context": (LONG_TERM,)}.get(kind, ())
    if kind == "global" and (layout == GLOBAL or is_present(scope.mounts[0])):
        names = next(agent.shares for agent in agents if agent.name == layout)
    yield from (Key.of(scope.id, name) for name in names if not os.path.lexists(f"{scope.root}/{name}"))
    for path in troubles(atlas):
        if (closest := next(atlas.keys_at(path), None)) and closest[0] == scope:
            yield closest[2]
