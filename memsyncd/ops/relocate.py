"""Takes a scope's memory to its new folder."""

import os
from collections.abc import Callable
from contextlib import suppress

from memsyncd.disk.candidates import Discovery
from memsyncd.disk.read import inode_of
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.model import Action, Scope, within
from memsyncd.notes.document import restyled
from memsyncd.notes.format import Format, Malformed
from memsyncd.notes.joining import join
from memsyncd.notes.matcher import match_alone
from memsyncd.record.transaction import Draft
from memsyncd.session import Session
from memsyncd.store.project_git import project_of


def new_places(session: Session, scope: Scope, folder: str) -> Callable[[str], str | None]:
    """Tells where a path of the scope will be, once its folder is that one."""
    search = Discovery(session.places, session.config, os.environ, {})
    list(search.candidates(()))  # Some agents' own lists name the folder that they keep for a workspace.
    new = {"": folder} | {mount.prefix: mount.folder for mount in search.annexes_of(folder)}

    def place_of(path: str) -> str | None:
        around = (m for m in reversed(scope.mounts) if within(path, m.folder) and m.prefix in new)
        return next((new[mount.prefix] + path[len(mount.folder) :] for mount in around), None)

    return place_of


def carry(
    session: Session, scope: Scope, folder: str, retarget: Callable[[], Scope], dry_run: bool
) -> list[str]:
    """Points the scope at its new folder and writes its memory there, under one lock.

    Between the two, the daemon would take the files that are not there yet for deletions.
    """
    files = [file for file in catalog.under(session.index, scope.id) if file.blob]
    old_paths = {file.key: session.atlas.path_of(file.key) for file in files}
    was_renamed = inode_of(folder) == scope.mounts[0].inode

    def plan(draft: Draft) -> None:
        moved = retarget()
        draft.atlas = session.atlas = session.atlas._replace(
            scopes={**session.atlas.scopes, scope.id: moved}, absent=session.atlas.absent - {scope.id}
        )
        for key, blob, *_ in files:
            path = session.atlas.path_of(key)
            project = project_of(path)
            if not os.path.isabs(path) or (project and project.tracks(path)):
                continue
            with suppress(Malformed, Refused):
                form = session.atlas.format(key)
                then, now = session.repository.content(blob) or b"", draft[key]
                is_kept_elsewhere = not within(old_paths[key], scope.root)
                if not now:
                    draft[key] = then
                # A file that moved with its folder may have changed since. An inode alone can be chance.
                elif not was_renamed or is_kept_elsewhere or not _share_a_note(form, then, now):
                    draft[key] = restyled(join(form, now, then)[0], now)
                if is_kept_elsewhere:
                    # Left under the old folder's name, it would be memory of its own, with each note doubled.
                    draft.drop_spare(scope.id, old_paths[key], then)

    return [file.real for file in session.write(plan, Action.TRACK, dry_run=dry_run).files]


def _share_a_note(form: Format, then: bytes, now: bytes) -> bool:
    old, new = ([note for note in form.notes(content) if note.is_content] for content in (then, now))
    return bool(match_alone(old, new))
