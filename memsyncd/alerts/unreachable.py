"""Memory that is whole, but that its agent no longer reads or writes."""

import os
from collections.abc import Iterator

from memsyncd.agents.table import LONG_TERM, OPENCLAW
from memsyncd.alerts.messages import fix_command
from memsyncd.index import catalog
from memsyncd.index.connection import Index
from memsyncd.model import Alert, AlertKind, Scope, alert_id
from memsyncd.query.phrases import count
from memsyncd.store import state
from memsyncd.workspace.atlas import Atlas


def broken_links(_: Index, atlas: Atlas) -> Iterator[Alert]:
    for path, target in (state.UNLINKED.load(atlas.places) or {}).items():
        if os.path.isfile(path) and not os.path.islink(path) and os.path.isfile(target):
            own_id = alert_id("unlinked", path, target)
            message = (
                f"was a link to {atlas.places.shorten(target)}, and is now a plain file that goes its own way"
            )
            yield Alert(AlertKind.UNUSABLE, path, message, fix_command(own_id), own_id, subjects=(target,))


def shared_folders(_: Index, atlas: Atlas) -> Iterator[Alert]:
    for folder, roots in atlas.shared_annexes.items():
        names = " and ".join(map(atlas.places.shorten, roots))
        hint = "rename one of those folders, so that their names differ in a letter or a digit"
        message = f"is the auto memory of both {names}, so each loads the other's notes"
        yield Alert(AlertKind.UNUSABLE, folder, message, hint)


def left_behind(index: Index, atlas: Atlas) -> Iterator[Alert]:
    """OpenClaw begins afresh when its settings name another workspace."""
    workspaces = [
        scope for scope in atlas.active if scope.layout == OPENCLAW and scope.id not in atlas.absent
    ]
    for new in (scope for scope in workspaces if atlas.in_use.get(scope.identity) == scope.root):
        for old in (scope for scope in workspaces if scope.identity == new.identity and scope is not new):
            if (had := _notes_in(index, old)) > 2 * _notes_in(index, new):
                own_id = alert_id("left", old.root, new.root)
                message = f"has {count(had, 'note')} that OpenClaw no longer loads, because it now uses "
                message += atlas.places.shorten(new.root)
                yield Alert(
                    AlertKind.UNUSABLE,
                    old.root,
                    message,
                    fix_command(own_id),
                    own_id,
                    subjects=(old.id, new.id),
                )


def _notes_in(index: Index, scope: Scope) -> int:
    return sum(file.notes for file in catalog.under(index, f"{scope.id}/{LONG_TERM}", f"{scope.id}/memory"))
