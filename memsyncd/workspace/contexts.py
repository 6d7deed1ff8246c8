"""Which contexts there are, and which is active."""

import os

from memsyncd.agents import contexts
from memsyncd.agents.contexts import DEFAULT, Context, folded
from memsyncd.agents.table import BROWSO, BROWSO_PROFILES
from memsyncd.disk import durable
from memsyncd.disk.read import current
from memsyncd.errors import Refused
from memsyncd.model import Key, Scope
from memsyncd.places import Places
from memsyncd.workspace.atlas import Atlas
from memsyncd.workspace.settings import Settings


def listed(places: Places) -> dict[str, Context]:
    return contexts.listed(durable.load(f"{places.memory}/global/{contexts.LIST}"))


def active_folder(settings: Settings) -> str:
    return settings.config.memory.context or DEFAULT.folder


def active(settings: Settings) -> Context:
    """If it was removed, no other takes its place: its agents may not be meant to see that one."""
    if not (context := listed(settings.places).get(active_folder(settings))):
        message = f"the active context, {active_folder(settings)}, has been removed"
        raise Refused(message, "choose another with: memsync agent contexts switch NAME")
    return context


def find(places: Places, name: str) -> Context:
    """By "Profile / Context", or by the context's name alone if only one has it."""
    known, wanted = listed(places).values(), folded(name)
    found = [c for c in known if wanted in (folded(c.title), c.folder)]
    found = found or [c for c in known if wanted == folded(c.name)]
    if len(found) != 1:
        message = f"{'several contexts are' if found else 'no context is'} called {name}"
        raise Refused(message, "memsync agent contexts lists them", tuple(c.title for c in found))
    return found[0]


def of_scope(places: Places, scope: Scope) -> Context | None:
    return listed(places).get(os.path.basename(scope.root)) if scope.is_context else None


def of_browso(atlas: Atlas, key: Key) -> tuple[dict[str, str], str | None]:
    """Browso keeps its notes by context: each context's name by its id, and the active one."""
    if key.scope not in atlas.scopes or atlas.scopes[key.scope].layout != BROWSO:
        return {}, None
    from memsyncd.notes.browso import described_contexts

    described, active = described_contexts(
        current(f"{atlas.scopes[key.scope].root}/{BROWSO_PROFILES}") or b""
    )
    return {each: " > ".join(names[:2]) for each, names in described.items()}, active
