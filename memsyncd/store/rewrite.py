"""Replaces the repository by a rebuilt one, so that an interruption leaves the old or the new, whole."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from memsyncd.disk import durable, replace
from memsyncd.errors import Damaged
from memsyncd.store import objects
from memsyncd.store.lock import locked
from memsyncd.store.objects import Commit, Edit, Objects

Content = Callable[[Commit, Edit], bytes | None]
"""Gives the bytes for one file of one commit. Raising Damaged leaves the file as the commit before had it."""


@contextmanager
def rebuilt(repository: str, keep_old_as: str | None = None) -> Iterator[Objects]:
    """An empty repository, which takes the old one's place if the block ends well."""
    fresh = f"{repository}.new"
    with locked(f"{repository}.pack-lock", 600):
        shutil.rmtree(fresh, ignore_errors=True)
        objects.create(fresh)
        yield Objects(fresh)
        if not replace.exchange(fresh, repository):
            os.rename(repository, f"{repository}.old")
            os.rename(fresh, repository)
            os.rename(f"{repository}.old", fresh)
        if keep_old_as:
            os.rename(fresh, keep_old_as)
        durable.sync_paths([os.path.dirname(repository)])
        shutil.rmtree(fresh, ignore_errors=True)


def copy(
    source: Objects, target: Objects, commits: Iterable[Commit], content: Content
) -> tuple[str | None, int]:
    """Copies commits, oldest first, as one line. Returns its tip, and how many versions could not be read."""
    old_tree = tree = tip = None
    lost = 0
    for commit in commits:
        if not source.has(commit.tree):
            lost += 1
            continue
        damaged: list[str] = []
        edits = list(source.edits(old_tree, commit.tree, damaged))
        if damaged:
            edits = [edit for edit in edits if not edit.after] + list(source.edits(None, commit.tree, []))
        blobs: dict[str, str | None] = {}
        for edit in edits:
            try:
                found = content(commit, edit) if edit.after else None
                blobs[edit.key] = None if found is None else target.write_blob(found)
            except Damaged:
                damaged.append(edit.key)
        lost += len(damaged)
        old_tree, tree = commit.tree, target.write_tree(tree, blobs)
        tip = target.write_commit(tree, tip, commit.time, commit.message, commit.author)
    return tip, lost
