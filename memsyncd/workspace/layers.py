"""The parts of a workspace's or a context's memory."""

import os

from memsyncd.agents.table import PROJECTS
from memsyncd.model import CONTEXT, Key, Scope
from memsyncd.workspace.atlas import Atlas

LAYERED = (*PROJECTS, CONTEXT)
"""The layouts that have long-term memory, daily notes and saved pages."""


def pages_of(scope: Scope) -> str:
    """A workspace's pages are kept outside it, where its git and its group conversations do not see them."""
    return "pages" if scope.is_context else "@saved/pages"


def is_page(atlas: Atlas, key: Key) -> bool:
    scope = atlas.scopes.get(key.scope)
    return bool(scope and key.endswith(".md") and os.path.dirname(key.path) == pages_of(scope))
