"""Replaces the repository by a rebuilt one, so that an interruption leaves the old or the new, whole."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from memsyncd.disk import durable, replace
from memsyncd.errors import Damaged
from memsyncd.model import Key, Progress
from memsyncd.store import git, layout, objects
from memsyncd.store.lock import locked
from memsyncd.store.objects import Commit, Edit, Objects

Content = Callable[[Commit, Edit], bytes]
"""Gives the bytes for one file of one commit. Raising Damaged leaves the file as the commit before had it."""


@contextmanager
def rebuilt(repository: str, keep_old_as: str | None = None) -> Iterator[str]:
    """An empty repository, which takes the old one's place if the block ends well."""
    fresh = f"{repository}.new"
    with locked(f"{repository}.pack-lock", 600):
        shutil.rmtree(fresh, ignore_errors=True)
        objects.create(fresh)
        yield fresh
        durable.sync_paths(
            os.path.join(top, name) for top, _, names in os.walk(fresh) for name in (*names, ".")
        )
        if not replace.exchange(fresh, repository):
            os.rename(repository, f"{repository}.old")
            os.rename(fresh, repository)
            os.rename(f"{repository}.old", fresh)
        if keep_old_as:
            os.rename(fresh, keep_old_as)
        durable.sync_paths([os.path.dirname(repository)])
        shutil.rmtree(fresh, ignore_errors=True)


def copy(
    source: Objects,
    target: str,
    ref: str,
    commits: Sequence[Commit],
    content: Content,
    progress: Progress,
) -> int:
    """Copies commits, oldest first, as one line. Returns how many versions could not be read."""
    lost: list[str] = []

    def stream() -> Iterator[bytes]:
        tree, held = None, dict[Key, str]()
        for number, commit in enumerate(commits):
            progress("Rewriting", number, len(commits))
            if not source.has(commit.tree):
                lost.append(commit.id)
                continue
            files, emptied = list[bytes](), list[Key]()
            for edit in _edits(source, tree, commit.tree, lost):
                path = _quoted(edit.key.escape())
                if not edit.after:
                    files.insert(0, b"D %s\n" % path)
                    held.pop(edit.key, None)
                    continue
                try:
                    found = content(commit, edit)
                except Damaged:
                    lost.append(edit.key)
                    continue
                if held.get(edit.key) == (blob := objects.blob_id(found)):
                    emptied.append(edit.key)
                held[edit.key] = blob
                files += [b"M 100644 inline %s\ndata %d\n" % (path, len(found)), found, b"\n"]
            message = (commit.message + layout.purged_trailers(emptied)).encode()
            who = objects.signature(commit.author, commit.time).encode()
            yield b"commit %s\nauthor %s\ncommitter %s\n" % (ref.encode(), who, who)
            yield b"data %d\n%s\n" % (len(message), message)
            yield from files
            tree = commit.tree
        yield b"done\n"

    git.fast_import(target, stream(), "--force")
    return len(lost)


def _edits(source: Objects, old: str | None, new: str, lost: list[str]) -> list[Edit]:
    damaged: list[str] = []
    edits = list(source.edits(old, new, damaged))
    return (
        [edit for edit in edits if not edit.after] + list(source.edits(None, new, lost)) if damaged else edits
    )


def _quoted(path: str) -> bytes:
    return b'"%s"' % path.encode().replace(b'"', b'\\"')
