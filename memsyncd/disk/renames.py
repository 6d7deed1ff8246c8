"""Recognises a project's folder under a new name."""

import os
from collections.abc import Collection
from contextlib import suppress

from memsyncd.agents.table import PROJECTS
from memsyncd.disk.candidates import Candidate
from memsyncd.disk.projects import birthmark
from memsyncd.disk.read import inode_of, is_present
from memsyncd.model import Mount, Scope, within


def marked(mount: Mount, old: Scope | None) -> Mount:
    """While the folder is gone, it keeps the marks that it had."""
    if mount.layout not in PROJECTS:
        return mount
    if inode := inode_of(mount.folder):
        return mount._replace(inode=inode, birthmark=birthmark(mount.folder))
    return mount._replace(inode=old.mounts[0].inode, birthmark=old.mounts[0].birthmark) if old else mount


def _has_left(mount: Mount) -> bool:
    """Another folder may have taken its name."""
    return not is_present(mount) or inode_of(mount.folder) != mount.inode


def renamed(known: Collection[Scope], candidates: Collection[Candidate]) -> dict[str, str]:
    """By scope, its new folder: one beside the old, or one in which an agent has started."""
    gone = [scope for scope in known if scope.layout in PROJECTS and _has_left(scope.mounts[0])]
    # The user's own command, which names the scope at its new place, has precedence.
    roots = {scope.name: scope.root for scope in known}
    named = {
        each.name
        for each in candidates
        if each.named_by_user and is_present(each.mounts[0]) and each.place[0] != roots.get(each.name)
    }
    taken, found = {scope.root for scope in known}, {}
    for scope in (scope for scope in gone if scope.mounts[0].birthmark and scope.name not in named):
        inode, mark = scope.mounts[0].inode, scope.mounts[0].birthmark
        folders = {each.place[0] for each in candidates}
        with suppress(OSError), os.scandir(os.path.dirname(scope.root)) as entries:
            folders.update(entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
        for folder in folders - taken:
            if inode_of(folder) == inode and birthmark(folder) == mark:
                for inner in (each for each in gone if within(each.root, scope.root)):
                    if inode_of(new := folder + inner.root[len(scope.root) :]) == inner.mounts[0].inode:
                        found[inner.id] = new
    return found
