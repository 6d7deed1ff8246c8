"""A workspace whose folder is gone: finding where it went, and carrying its memory there."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha1

from memsyncd.disk.read import Present, read
from memsyncd.engine.history import recorded_files
from memsyncd.engine.keys import way_back
from memsyncd.engine.phrasing import count
from memsyncd.engine.session import Session
from memsyncd.model import Alert, Scope, scope_of

_MOST_NEIGHBOURS = 500


def stranded(session: Session) -> Iterator[Alert]:
    """A worktree that held only copies of its project's files leaves nothing behind, and raises nothing."""
    atlas = session.atlas
    for scope in map(atlas.scopes.__getitem__, atlas.absent):
        files = recorded_files(session, scope)
        copies = session.index.rows(
            f"SELECT key, blob FROM files WHERE blob IN ({','.join('?' * len(files))})", list(files.values())
        )
        safe = {blob for key, blob in copies if scope_of(key) not in atlas.absent}
        if left := [key for key, blob in files.items() if scope.is_own or blob not in safe]:
            new = _new_place(session, scope, files)
            message = f"is gone, with {count(len(left), 'memory file')} that memsync still holds"
            subjects = (new, scope.name) if new and not scope.is_own else ()
            yield Alert("moved", scope.root, message, way_back(scope, new), subjects=subjects)


def _new_place(session: Session, scope: Scope, files: dict[str, str]) -> str | None:
    """The one folder, beside the old or among the known workspaces, that holds one of its files unchanged."""
    parent = os.path.dirname(scope.root)
    folders = {other.root for other in session.atlas.scopes.values()}
    with suppress(OSError):
        folders.update(f"{parent}/{name}" for name in os.listdir(parent)[:_MOST_NEIGHBOURS])
    samples = [(key.partition("/")[2], blob) for key, blob in files.items() if "/@" not in key][:5]
    found = [folder for folder in folders if any(_holds(f"{folder}/{path}", blob) for path, blob in samples)]
    return found[0] if len(found) == 1 else None


def _holds(path: str, blob: str) -> bool:
    reading = read(path)
    if not isinstance(reading, Present):
        return False
    # Hashed here, because `status` does not load libgit2.
    return sha1(b"blob %d\0%s" % (len(reading.content), reading.content)).hexdigest() == blob
