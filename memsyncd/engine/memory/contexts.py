"""Which contexts there are, and which is active."""

import os

from memsyncd.agents import contexts
from memsyncd.agents.contexts import DEFAULT, Context, folded
from memsyncd.disk import durable
from memsyncd.engine.session import Session
from memsyncd.errors import Refused
from memsyncd.model import CONTEXT, GLOBAL, Scope


def listed(session: Session) -> dict[str, Context]:
    return contexts.listed(durable.load(f"{session.places.memory}/global/{contexts.LIST}"))


def active_folder(session: Session) -> str:
    return session.config.memory.context or DEFAULT.folder


def active(session: Session) -> Context:
    """No other stands in for one that was removed, because its agents may not be meant to see that one."""
    if not (context := listed(session).get(active_folder(session))):
        message = f"the active context, {active_folder(session)}, has been removed"
        raise Refused(message, "choose another with: memsync agent contexts switch NAME")
    return context


def find(session: Session, name: str) -> Context:
    """By "Profile / Context", or by the context's name alone if only one has it."""
    known, wanted = listed(session).values(), folded(name)
    found = [c for c in known if wanted in (folded(c.title), c.folder)]
    found = found or [c for c in known if wanted == folded(c.name)]
    if len(found) != 1:
        message = f"{'several contexts are' if found else 'no context is'} called {name}"
        raise Refused(message, "memsync agent contexts lists them", tuple(c.title for c in found))
    return found[0]


def _own_scope(session: Session, layout: str, folder: str) -> Scope:
    def look() -> Scope | None:
        found = (s for s in session.atlas.scopes.values() if s.layout == layout)
        return next((s for s in found if os.path.basename(s.root) == folder), None)

    if not look():
        from memsyncd.engine.scan import scan

        scan(session)  # The daemon has not yet seen a context that was just added.
    if not (scope := look()) or scope.id in session.atlas.retired:
        raise Refused(f"the memory called {folder} is untracked", "take it off `untracked` in config.toml")
    return scope


def scope_of(session: Session, context: Context) -> Scope:
    return _own_scope(session, CONTEXT, context.folder)


def active_scope(session: Session) -> Scope:
    return scope_of(session, active(session))


def global_scope(session: Session) -> Scope:
    return _own_scope(session, GLOBAL, "global")


def of_scope(session: Session, scope: Scope) -> Context | None:
    return listed(session).get(os.path.basename(scope.root)) if scope.is_context else None
