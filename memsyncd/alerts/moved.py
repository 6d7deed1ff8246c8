"""A workspace whose folder is gone: finding where it went."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha1

from memsyncd.agents.table import has_fixed_place
from memsyncd.disk.read import Present, read
from memsyncd.index import catalog
from memsyncd.index.connection import Index
from memsyncd.model import WORKTREES, Alert, AlertKind, Key, Scope
from memsyncd.query.phrases import count
from memsyncd.workspace.atlas import Atlas
from memsyncd.workspace.keys import recovery_command

_MOST_NEIGHBOURS = 500


def stranded(index: Index, atlas: Atlas) -> Iterator[Alert]:
    """A worktree that held only copies of its project's files leaves nothing behind, and raises nothing."""
    scopes = [atlas.scopes[scope] for scope in sorted(atlas.absent)]
    agents = [scope for scope in scopes if has_fixed_place(scope.layout) and not scope.is_own]
    worktrees = [key for key in atlas.absent_annexes if key.path.startswith(WORKTREES)]
    annexes = [key for key in atlas.absent_annexes if key not in worktrees]
    yield from _agents_folders(index, atlas, [*(Key(scope.id) for scope in agents), *annexes])
    for key in worktrees:
        project, folder = atlas.scopes[key.scope], atlas.path_of(Key(f"{key}/")).rstrip("/")
        if number := sum(bool(file.size) for file in catalog.under(index, key)):
            hint = recovery_command(project, project.root)
            yield Alert(
                AlertKind.MOVED, folder, _is_gone(number), hint, subjects=(project.root, project.name)
            )
    for scope in (scope for scope in scopes if scope not in agents):
        files = catalog.filled_files(index, scope)
        copies = (copy for blob in files.values() for copy in catalog.with_blob(index, blob))
        safe = {copy.blob for copy in copies if copy.key.scope not in atlas.absent}
        if left := [key for key, blob in files.items() if scope.is_own or blob not in safe]:
            new, message = atlas.renamed.get(scope.id) or _new_place(atlas, scope, files), _is_gone(len(left))
            subjects = (new, scope.name) if new and not scope.is_own else ()
            yield Alert(AlertKind.MOVED, scope.root, message, recovery_command(scope, new), subjects=subjects)


def _agents_folders(index: Index, atlas: Atlas, gone: list[Key]) -> Iterator[Alert]:
    """One alert for each folder that was deleted, however many scopes had memory in it."""
    lost = Counter[str]()
    for file in catalog.under(index, *gone):
        if file.blob and file.size:
            folder = atlas.path_of(file.key)
            while not os.path.lexists(parent := os.path.dirname(folder)):
                folder = parent
            lost[folder] += 1
    for folder, number in lost.items():
        hint = f"memsync restore {shlex.quote(folder)} --at now"
        yield Alert(AlertKind.MOVED, folder, _is_gone(number), hint)


def _is_gone(files: int) -> str:
    return f"is gone, with {count(files, 'memory file')} that memsync still holds"


def _new_place(atlas: Atlas, scope: Scope, files: dict[Key, str]) -> str | None:
    """The one folder, beside the old or among the known workspaces, that holds one of its files unchanged."""
    parent = os.path.dirname(scope.root)
    folders = {other.root for other in atlas.scopes.values()}
    with suppress(OSError):
        folders.update(f"{parent}/{name}" for name in os.listdir(parent)[:_MOST_NEIGHBOURS])
    samples = [(key.path, blob) for key, blob in files.items() if not key.path.startswith("@")][:5]
    found = [folder for folder in folders if any(_holds(f"{folder}/{path}", blob) for path, blob in samples)]
    return found[0] if len(found) == 1 else None


def _holds(path: str, blob: str) -> bool:
    reading = read(path)
    if not isinstance(reading, Present):
        return False
    # Hashed here, because `status` does not load libgit2.
    return sha1(b"blob %d\0%s" % (len(reading.content), reading.content)).hexdigest() == blob
