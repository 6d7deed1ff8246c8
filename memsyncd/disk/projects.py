"""Git repositories as folders on disk, and which scope a folder belongs to. Nothing here runs git."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from memsyncd.disk.read import stamp_of
from memsyncd.model import within


class Checkout(NamedTuple):
    root: str
    git_folder: str

    @property
    def common_folder(self) -> str:
        """What all the worktrees of its repository share."""
        return _named_in(f"{self.git_folder}/commondir") or self.git_folder

    @property
    def is_worktree(self) -> bool:
        return self.common_folder != self.git_folder

    @property
    def main_root(self) -> str:
        """A bare repository has no main checkout, so its oldest worktree stands in."""
        if (common := self.common_folder) == self.git_folder:
            return self.root
        if _git_folder(parent := os.path.dirname(common)) == common:
            return parent
        with suppress(OSError):
            folders = [entry.path for entry in os.scandir(f"{common}/worktrees")]
            for folder in sorted(folders, key=lambda each: os.stat(f"{each}/commondir").st_mtime_ns):
                if os.path.isfile(mark := _named_in(f"{folder}/gitdir")):
                    return os.path.dirname(mark)
        return self.root


def _named_in(file: str) -> str:
    try:
        with open(file, "rb") as opened:
            path = os.fsdecode(opened.read(4096)).removeprefix("gitdir:").strip()
        return os.path.realpath(os.path.join(os.path.dirname(file), path))
    except OSError, ValueError:
        return ""


def _git_folder(root: str) -> str:
    mark = f"{root}/.git"
    return mark if os.path.isdir(mark) else _named_in(mark) if os.path.isfile(mark) else ""


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def checkout_at(folder: str) -> Checkout | None:
    return next((Checkout(root, found) for root in _upwards(folder) if (found := _git_folder(root))), None)


def project_at(folder: str, home: str) -> Checkout | None:
    """A repository that is the home folder claims nothing."""
    found = checkout_at(folder)
    return None if not found or within(home, found.main_root) else found


def root_for(folder: str, roots: Mapping[str, str], home: str) -> str | None:
    """The root of the scope that a folder belongs to. For a project, that scope may not exist yet.

    `roots` leads from each folder that is in a scope already to that scope's root.
    """
    project = project_at(folder, home)
    for above in _upwards(folder):
        # An agent that was run in the home folder does not make one workspace of all that lies in it.
        if above in roots and (above == folder or not within(home, above)):
            return roots[above]
        if project and above == project.root:
            main = project.main_root
            return main if main == above else root_for(main + folder[len(above) :], roots, home)
    return None


def birthmark(root: str) -> int:
    """Tells a renamed repository from a new one that was given a deleted folder's inode. 0 for any other."""
    stamp = stamp_of(f"{root}/.git/description") or stamp_of(f"{root}/.git/config")
    return stamp[2] if stamp else 0
