"""From a path to its place in history, whether or not the file exists yet."""

import shlex

from memsyncd.agents.table import WORKSPACE, has_fixed_place
from memsyncd.config import Config
from memsyncd.disk.read import is_present
from memsyncd.disk.rules import allowed_in, is_untracked
from memsyncd.errors import Refused
from memsyncd.model import AlertKind, Key, Scope, alert_id, locate
from memsyncd.store import state
from memsyncd.workspace.atlas import Atlas


def key_for(atlas: Atlas, config: Config, path: str) -> Key:
    """The key under which that path is recorded today, which an old change may not have used."""
    shorten = atlas.places.shorten
    if path in atlas.owners:
        return atlas.owners[path]
    for scope, mount, key in atlas.keys_at(path):
        found = locate(atlas.scopes, key)
        if scope.id in atlas.retired or not (found and allowed_in(scope, mount, config).allows(found[2])):
            continue
        if not mount.prefix and not is_present(mount) and _must_wait(atlas, scope):
            hint = f"run: {recovery_command(scope, None)}"
            if not has_fixed_place(scope.layout):
                hint += f". To make it again from history, give {shorten(scope.root)} as NEW-FOLDER"
            raise Refused(f"the folder {shorten(mount.folder)} is gone", hint)
        if not is_untracked(path, config.untracked, [entry.path for entry in config.tracked]):
            return key
    hint = f"add it with: memsync track {shlex.quote(path)}"
    raise Refused(f"{shorten(path)} is not among the files that memsync records", hint)


def _must_wait(atlas: Atlas, scope: Scope) -> bool:
    """Making its folder again would turn the files that it had into deletions."""
    if scope.is_own and alert_id(AlertKind.MOVED, scope.root) in state.accepted(atlas.places):
        return False
    return scope.id in atlas.absent or scope.layout == WORKSPACE


def recovery_command(scope: Scope, new_folder: str | None) -> str:
    """The command that gives a scope whose folder is gone its files again."""
    if has_fixed_place(scope.layout):
        return f"memsync restore {shlex.quote(scope.name)} --at now"
    return f"memsync track {shlex.quote(new_folder or 'NEW-FOLDER')} --name {shlex.quote(scope.name)}"
