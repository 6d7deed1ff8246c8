"""Which scope or file a command that writes is aimed at."""

import os
import re
from contextlib import suppress

from memsyncd.agents.contexts import Context
from memsyncd.agents.table import MAIN_FILES, PROJECTS, SINGLE
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.model import CONTEXT, GLOBAL, Key, Scope
from memsyncd.query.paths import from_printed, is_missing
from memsyncd.session import Session
from memsyncd.workspace import contexts, layers
from memsyncd.workspace.atlas import literal


def _own_scope(session: Session, layout: str, folder: str) -> Scope:
    def look() -> Scope | None:
        found = (s for s in session.atlas.scopes.values() if s.layout == layout)
        return next((s for s in found if os.path.basename(s.root) == folder), None)

    if not look():
        session.scan()  # The daemon has not yet seen a context that was just added.
    if not (scope := look()) or scope.id in session.atlas.retired:
        raise Refused(f"the memory called {folder} is untracked", "take it off `untracked` in config.toml")
    return scope


def context_scope(session: Session, context: Context) -> Scope:
    return _own_scope(session, CONTEXT, context.folder)


def active_scope(session: Session) -> Scope:
    return context_scope(session, contexts.active(session.settings))


def global_scope(session: Session) -> Scope:
    return _own_scope(session, GLOBAL, "global")


def scope_at(session: Session, folder: str) -> Scope:
    return layers.workspace_at(session.atlas, folder) or active_scope(session)


def scope_for(session: Session, argument: str | None, *, allow_global: bool = False) -> Scope:
    """The workspace or context that `--in` names. Without it, the current folder's, or the active one."""
    atlas = session.atlas
    if argument is None:
        return scope_at(session, ".")
    path = session.places.expand(argument)
    scope = atlas.named(argument) or (layers.workspace_at(atlas, path) if os.path.exists(path) else None)
    if not scope and "/" in argument and not os.path.exists(path):
        with suppress(Refused):
            scope = context_scope(session, contexts.find(session.places, argument))
    layouts = (*layers.LAYERED, GLOBAL) if allow_global else layers.LAYERED
    if not scope or scope.id in atlas.retired or scope.layout not in layouts:
        hint = "memsync show lists them, and memsync track PATH adds a workspace"
        raise Refused(f"{argument} is not a workspace or a context", hint)
    return scope


def file_for(session: Session, argument: str | None) -> Key:
    """A file, or a scope's main file. By default, that of this folder's scope or of the active context."""
    if argument and not is_missing(session.atlas, session.settings, literal(session.places.expand(argument))):
        argument = from_printed(session.index, session.atlas, argument)
    atlas, path = session.atlas, session.places.expand(argument or ".")
    named = atlas.named(argument) if argument and not os.path.isfile(path) else None
    if argument and not named and not os.path.isdir(path):
        return session.key_for(literal(path))
    around = [
        s for s in atlas.active if s.layout != SINGLE and s.holds(os.path.realpath(path), session.places.home)
    ]
    closest = max(around, key=lambda scope: len(scope.root), default=None)
    if scope := named or closest or (None if argument else active_scope(session)):
        if not named and argument and scope.root != os.path.realpath(path) and path.endswith(".md"):
            return session.key_for(literal(path))
        return _main_file(session, scope)
    raise Refused(
        f"{session.places.shorten(path)} is in no scope",
        "name a memory file or a scope; memsync show lists them",
    )


def _main_file(session: Session, scope: Scope) -> Key:
    layout, recorded = scope.layout, catalog.filled_files(session.index, scope)
    own = [name for name in session.config.allowed.get(layout, ()) if not re.search(r"[*!]", name)]
    names = MAIN_FILES if layout in PROJECTS else [*own, "memory/MEMORY.md"]
    keys = list(recorded) if layout == SINGLE and recorded else [Key.of(scope.id, name) for name in names]
    return next((key for key in keys if key in recorded), keys[0])
