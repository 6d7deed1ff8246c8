"""A workspace whose folder is gone: finding where it went."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha1

from memsyncd.disk.read import Present, read
from memsyncd.index import catalog
from memsyncd.index.connection import Index
from memsyncd.model import Alert, AlertKind, Key, Scope
from memsyncd.query.phrases import count
from memsyncd.workspace.atlas import Atlas
from memsyncd.workspace.keys import recovery_command

_MOST_NEIGHBOURS = 500


def stranded(index: Index, atlas: Atlas) -> Iterator[Alert]:
    """A worktree that held only copies of its project's files leaves nothing behind, and raises nothing."""
    for scope in map(atlas.scopes.__getitem__, atlas.absent):
        files = catalog.filled_files(index, scope)
        copies = (copy for blob in files.values() for copy in catalog.with_blob(index, blob))
        safe = {copy.blob for copy in copies if copy.key.scope not in atlas.absent}
        if left := [key for key, blob in files.items() if scope.is_own or blob not in safe]:
            new = _new_place(atlas, scope, files)
            message = f"is gone, with {count(len(left), 'memory file')} that memsync still holds"
            subjects = (new, scope.name) if new and not scope.is_own else ()
            yield Alert(AlertKind.MOVED, scope.root, message, recovery_command(scope, new), subjects=subjects)


def _new_place(atlas: Atlas, scope: Scope, files: dict[Key, str]) -> str | None:
    """The one folder, beside the old or among the known workspaces, that holds one of its files unchanged."""
    parent = os.path.dirname(scope.root)
    folders = {other.root for other in atlas.scopes.values()}
    with suppress(OSError):
        folders.update(f"{parent}/{name}" for name in os.listdir(parent)[:_MOST_NEIGHBOURS])
    samples = [(key.path, blob) for key, blob in files.items() if "/@" not in key][:5]
    found = [folder for folder in folders if any(_holds(f"{folder}/{path}", blob) for path, blob in samples)]
    return found[0] if len(found) == 1 else None


def _holds(path: str, blob: str) -> bool:
    reading = read(path)
    if not isinstance(reading, Present):
        return False
    # Hashed here, because `status` does not load libgit2.
    return sha1(b"blob %d\0%s" % (len(reading.content), reading.content)).hexdigest() == blob
