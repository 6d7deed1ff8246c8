"""The choices of the scope picker."""

import os
from typing import NamedTuple

from memsyncd.engine import overview
from memsyncd.engine.history import recorded_files
from memsyncd.engine.memory import contexts
from memsyncd.engine.session import Session
from memsyncd.model import Scope

GLOBAL = ""
_TITLES = {"workspace": "Workspaces", "context": "Contexts", "other": "Other files"}


class Choice(NamedTuple):
    id: str
    name: str
    is_active: bool


def choice_of(session: Session, scope_id: str) -> str:
    """All agents' global memory is one choice."""
    scope = session.atlas.scopes.get(scope_id)
    return scope_id if scope and overview.kind_of(session, scope) != "global" else GLOBAL


def scopes_of(session: Session, choice: str) -> list[Scope]:
    return [scope for scope in session.atlas.scopes.values() if choice_of(session, scope.id) == choice]


def groups(session: Session) -> dict[str, list[Choice]]:
    """A workspace that an agent once ran in is left out once its folder is gone, unless it had memory."""
    found: dict[str, list[Choice]] = {title: [] for title in _TITLES.values()}
    listed, active = contexts.listed(session), contexts.active_folder(session)
    for scope in sorted(session.atlas.scopes.values(), key=lambda scope: scope.name.casefold()):
        kind, folder = overview.kind_of(session, scope), scope.root.rpartition("/")[2]
        is_there = folder in listed if kind == "context" else os.path.isdir(scope.root)
        if kind in _TITLES and (is_there or recorded_files(session, scope)):
            found[_TITLES[kind]].append(Choice(scope.id, scope.name, kind == "context" and folder == active))
    return {title: choices for title, choices in found.items() if choices}
