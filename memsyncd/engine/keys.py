"""From a path to its place in history, whether or not the file exists yet."""

import shlex

from memsyncd.agents.table import WORKSPACE
from memsyncd.disk.read import is_present
from memsyncd.disk.rules import allowed_in, is_untracked
from memsyncd.engine.alerts.acceptance import accepted
from memsyncd.engine.alerts.naming import alert_id
from memsyncd.engine.atlas import locate
from memsyncd.engine.session import Session
from memsyncd.errors import Refused
from memsyncd.model import Scope


def key_for(session: Session, path: str) -> str:
    """The key under which that path is recorded today, which an old change may not have used."""
    atlas, config, shorten = session.atlas, session.config, session.places.shorten
    if path in atlas.owners:
        return atlas.owners[path]
    for scope, mount, key in atlas.keys_at(path):
        found = locate(atlas.scopes, key)
        if scope.id in atlas.retired or not (found and allowed_in(scope, mount, config).allows(found[2])):
            continue
        if not mount.prefix and not is_present(mount) and _must_wait(session, scope):
            hint = f"run: {way_back(scope, None)}"
            if not scope.is_own:
                hint += f". To make it again from history, give {shorten(scope.root)} as NEW-FOLDER"
            raise Refused(f"the folder {shorten(mount.folder)} is gone", hint)
        if not is_untracked(path, config.untracked, [entry.path for entry in config.tracked]):
            return key
    hint = f"add it with: memsync track {shlex.quote(path)}"
    raise Refused(f"{shorten(path)} is not among the files that memsync records", hint)


def _must_wait(session: Session, scope: Scope) -> bool:
    """Making its folder again would turn the files that it had into deletions."""
    if scope.is_own and alert_id("moved", scope.root) in accepted(session.places):
        return False
    return scope.id in session.atlas.absent or scope.layout == WORKSPACE


def way_back(scope: Scope, new_folder: str | None) -> str:
    """The command that gives a scope whose folder is gone its files again."""
    if scope.is_own:
        return f"memsync restore {shlex.quote(scope.name)} --at now"
    return f"memsync track {shlex.quote(new_folder or 'NEW-FOLDER')} --name {shlex.quote(scope.name)}"
