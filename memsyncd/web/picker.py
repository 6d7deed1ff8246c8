"""The choices of the scope picker."""

import os
from typing import NamedTuple

from memsyncd.index import catalog
from memsyncd.model import Scope
from memsyncd.query.show import kind_of
from memsyncd.session import Session
from memsyncd.workspace import contexts

GLOBAL = ""
_TITLES = {"workspace": "Workspaces", "context": "Contexts", "other": "Other files"}


class Choice(NamedTuple):
    id: str
    name: str
    is_active: bool


def choice_of(session: Session, scope_id: str) -> str:
    """All agents' global memory is one choice."""
    scope = session.atlas.scopes.get(scope_id)
    return scope_id if scope and kind_of(session.config.agents, scope) != "global" else GLOBAL


def scopes_of(session: Session, choice: str) -> list[Scope]:
    return [scope for scope in session.atlas.scopes.values() if choice_of(session, scope.id) == choice]


def groups(session: Session) -> dict[str, list[Choice]]:
    """A workspace that an agent once ran in is left out once its folder is gone, unless it had memory."""
    found: dict[str, list[Choice]] = {title: [] for title in _TITLES.values()}
    listed, active = contexts.listed(session.places), contexts.active_folder(session.settings)
    for scope in sorted(session.atlas.scopes.values(), key=lambda scope: scope.name.casefold()):
        kind, folder = kind_of(session.config.agents, scope), scope.root.rpartition("/")[2]
        is_there = folder in listed if kind == "context" else os.path.isdir(scope.root)
        if kind in _TITLES and (is_there or catalog.filled_files(session.index, scope)):
            found[_TITLES[kind]].append(Choice(scope.id, scope.name, kind == "context" and folder == active))
    return {title: choices for title, choices in found.items() if choices}
