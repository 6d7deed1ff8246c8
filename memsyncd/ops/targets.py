"""Which scope or file a command that writes is aimed at."""

import os
import re
import shlex
from collections.abc import Container
from contextlib import suppress

from memsyncd.agents.contexts import Context
from memsyncd.agents.table import LONG_TERM, MAIN_FILES, PROJECTS, UNCOMMITTED, WORKSPACE
from memsyncd.disk.projects import project_at
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.model import CONTEXT, GLOBAL, SINGLE, Key, Mount, Scope
from memsyncd.query.paths import from_printed, is_missing
from memsyncd.session import Session
from memsyncd.store import state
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


def workspace_at(
    session: Session, folder: str, layouts: Container[str] | None = layers.LAYERED, *, dry_run: bool = False
) -> Scope | None:
    """A project becomes a workspace here, so that its notes never fall into a context."""
    real, places = os.path.realpath(folder), session.places
    root, project = session.atlas.root_for(real, layouts), project_at(real, places.home)
    scope = session.atlas.scope_in(root)
    if root and project and not scope and dry_run:
        mounts = Mount("", root, WORKSPACE), *annexes_of(session, root)
        scope = Scope(os.urandom(4).hex(), os.path.basename(root), mounts)
        session.atlas = session.atlas._replace(scopes={**session.atlas.scopes, scope.id: scope})
    elif project and not (dry_run or (scope and _covers(scope, real))):
        if state.add_started(places, real) or not scope:
            session.scan()
        scope = session.atlas.scope_in(session.atlas.root_for(real, layouts))
    if project and (not scope or scope.id in session.atlas.retired):
        hint = f"record it with: memsync track {shlex.quote(root or real)}"
        raise Refused(f"the project {places.shorten(root or real)} is untracked, so it has no memory", hint)
    is_fit = scope and scope.id not in session.atlas.retired and (not layouts or scope.layout in layouts)
    return scope if is_fit else None


def _covers(scope: Scope, folder: str) -> bool:
    """Whether what an agent writes in that folder is recorded."""
    return folder in scope.folders or folder.removeprefix(f"{scope.root}/") in scope.subfolders


def annexes_of(session: Session, root: str) -> list[Mount]:
    from memsyncd.disk.candidates import Discovery

    search = Discovery(session.places, session.config, os.environ, {})
    list(search.candidates(()))  # Some agents' own lists name the folder that they keep for a workspace.
    return sorted(search.annexes_of(root))


def scope_for(
    session: Session, argument: str | None, *, allow_global: bool = False, dry_run: bool = False
) -> Scope:
    """The workspace or context that `--in` names. Without it, the current folder's, or the active one."""
    if argument is None:
        return scope_at(session, ".", dry_run=dry_run)
    path, scope = session.places.expand(argument), session.atlas.named(argument)
    if not scope and os.path.exists(path):
        scope = workspace_at(session, path if os.path.isdir(path) else os.path.dirname(path), dry_run=dry_run)
    elif not scope and "/" in argument:
        with suppress(Refused):
            scope = context_scope(session, contexts.find(session.places, argument))
    layouts = (*layers.LAYERED, GLOBAL) if allow_global else layers.LAYERED
    if not scope or scope.id in session.atlas.retired or scope.layout not in layouts:
        hint = "memsync show lists them, and memsync track PATH adds a workspace"
        raise Refused(f"{argument} is not a workspace or a context", hint)
    return scope


def scope_at(session: Session, folder: str, *, dry_run: bool = False) -> Scope:
    return workspace_at(session, folder, dry_run=dry_run) or active_scope(session)


def file_for(session: Session, argument: str | None, *, dry_run: bool = False) -> Key:
    """A file, or a scope's main file. By default, that of this folder's scope or of the active context."""
    if argument and not is_missing(session.atlas, session.settings, literal(session.places.expand(argument))):
        argument = from_printed(session.index, session.atlas, argument)
    path = session.places.expand(argument or ".")
    named = session.atlas.named(argument) if argument and not os.path.isfile(path) else None
    if argument and not named and not os.path.isdir(path):
        return session.key_for(literal(path))
    scope = named or workspace_at(session, path, None, dry_run=dry_run)
    if scope := scope or (None if argument else active_scope(session)):
        if not named and argument and scope.root != os.path.realpath(path) and path.endswith(".md"):
            return session.key_for(literal(path))
        return _main_file(session, scope)
    raise Refused(
        f"{session.places.shorten(path)} is in no scope",
        "name a memory file or a scope; memsync show lists them",
    )


def long_term_file(session: Session, scope: Scope) -> Key:
    key = Key.of(scope.id, LONG_TERM)
    return Key.of(scope.id, UNCOMMITTED) if _is_committed(session, scope, key) else key


def _is_committed(session: Session, scope: Scope, key: Key) -> bool:
    """A note in such a file would reach all who share the project. OpenClaw's git is the user's own."""
    from memsyncd.store.project_git import is_tracked

    is_inside = scope.layout == WORKSPACE and not key.path.startswith("@")
    real = os.path.realpath(session.atlas.path_of(key))
    return is_inside and bool(project_at(os.path.dirname(real), session.places.home)) and is_tracked(real)


def _main_file(session: Session, scope: Scope) -> Key:
    layout, recorded = scope.layout, catalog.filled_files(session.index, scope)
    own = [name for name in session.config.allowed.get(layout, ()) if not re.search(r"[*!]", name)]
    names = MAIN_FILES if layout in PROJECTS else [*own, "memory/MEMORY.md"]
    keys = list(recorded) if layout == SINGLE and recorded else [Key.of(scope.id, name) for name in names]
    keys.sort(key=lambda key: key not in recorded)
    return next(key for key in keys if not _is_committed(session, scope, key))
