"""The branch `main`: what was on this machine's disk, one commit a change."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from memsyncd.disk.read import stamp_of
from memsyncd.errors import Damaged
from memsyncd.model import Key, Origin, Scope
from memsyncd.places import Places
from memsyncd.store import layout, objects
from memsyncd.store.layout import AUTHOR, MAIN, MANIFEST, Entry
from memsyncd.store.objects import GIT_ERRORS, Commit, Objects


class Journal:
    """Open and use it only under the lock."""

    def __init__(self, places: Places) -> None:
        self.places, path = places, places.repository
        self.machine = ""
        self.objects = _open(path)
        self._identity = stamp_of(f"{path}/HEAD")
        self.tip = ""
        self.tree: str | None = None
        self.scopes: dict[str, Scope] = {}
        self.damaged: list[str] = []
        self.is_new = False
        self._files: dict[Key, str] | None = None
        self._manifest: str | None = None
        self.refresh()

    def is_current(self) -> bool:
        """False once the repository has been replaced or has lost its fixed parts."""
        return self._identity == stamp_of(f"{self.places.repository}/HEAD")

    @property
    def files(self) -> Mapping[Key, str]:
        """The blob of every file as last recorded."""
        if self._files is None:
            edits = self.objects.edits(None, self.tree, self.damaged)
            self._files = {edit.key: edit.after for edit in edits if edit.after and edit.key.path}
        return self._files

    def blob_of(self, key: Key) -> str | None:
        return (
            self.objects.lookup(self.tree, key) if self._files is None and self.tree else self.files.get(key)
        )

    def refresh(self) -> None:
        """Catches up with what other processes have recorded."""
        tip = layout.read_ref(self.places.repository)
        if tip == self.tip:
            return
        commit = self._whole(tip) or self._mend()
        self._read_manifest(commit.tree)
        if self._files is not None:
            self._apply(
                {edit.key: edit.after for edit in self.objects.edits(self.tree, commit.tree, self.damaged)}
            )
        self.tip, self.tree = commit.id, commit.tree

    def _read_manifest(self, tree: str) -> None:
        blob = self.objects.lookup(tree, MANIFEST)
        if blob and blob != self._manifest:
            try:
                self.scopes, self._manifest = layout.scopes_in(self.objects.read(blob)), blob
            except Damaged:
                self.damaged.append(MANIFEST)

    def _apply(self, edits: Mapping[Key, str | None]) -> None:
        for key, blob in edits.items():
            if self._files is not None and key.path:
                if blob:
                    self._files[key] = blob
                else:
                    self._files.pop(key, None)

    def append(self, entries: Sequence[Entry], scopes: Iterable[Scope] = ()) -> None:
        """Commits durably. `scopes` are written to the manifest where they differ from it."""
        known = self.scopes | {scope.id: scope for scope in scopes}
        extra = (
            {MANIFEST: self.objects.write_blob(layout.manifest(known.values()))}
            if known != self.scopes
            else {}
        )
        tip, tree, now = self.tip, self.tree, int(time.time())
        for entry in entries:
            received = f"Received: {now}\n" if entry.change.origin is Origin.SYNC else ""
            tree = self.objects.write_tree(tree, {**entry.edits, **extra})
            tip = self.objects.write_commit(tree, tip, entry.change.time, layout.message(entry) + received)
        if extra and not entries:
            tree = self.objects.write_tree(tree, extra)
            tip = self.objects.write_commit(tree, tip, datetime.now().astimezone(), "update scopes\n")
        if tip != self.tip:
            self.objects.set_ref(MAIN, tip)
            self.tip, self.tree, self.scopes = tip, tree, known
            for entry in entries:
                self._apply(entry.edits)

    def _whole(self, oid: str | None) -> Commit | None:
        with suppress(Damaged):
            if oid and self.objects.has((commit := self.objects.commit(oid)).tree):
                return commit
        return None

    def _mend(self) -> Commit:
        """The branch is new, lost, or ahead of its commit after a power cut. Finds the last whole one."""
        chain = surviving_commits(self.objects)
        if whole := next(filter(None, (self._whole(commit.id) for commit in reversed(chain))), None):
            tip = whole.id
        else:
            self.is_new = True
            tree = self.objects.write_tree(None, {MANIFEST: self.objects.write_blob(layout.manifest(()))})
            tip = self.objects.write_commit(tree, None, datetime.now().astimezone(), "start\n")
        self.objects.set_ref(MAIN, tip)
        return self.objects.commit(tip)


def _open(path: str) -> Objects:
    if not os.path.exists(path) and os.path.isdir(f"{path}.old"):
        os.rename(f"{path}.old", path)  # A rebuild was cut off between its two renames.
    if os.path.exists(f"{path}.new"):
        import shutil

        shutil.rmtree(f"{path}.new")  # Half of a rebuild, or the repository that one has replaced.
    try:
        return Objects(path)
    except GIT_ERRORS:
        objects.create(path)
    try:
        return Objects(path)
    except GIT_ERRORS as error:
        raise Damaged(str(error)) from error


def surviving_commits(store: Objects) -> list[Commit]:
    """The journal's commits that can still be read, oldest first, found without the branch.

    A lost commit cuts the chain into pieces. Each piece counts by its longest line, because a crash can
    leave a commit that the branch never moved to.
    """
    commits: dict[str, Commit] = {}
    for oid in list(store):
        try:
            if (commit := store.commit(oid)).author == AUTHOR:
                commits[oid] = commit
        except Damaged:
            store.discard_if_empty(oid)
    children: dict[str | None, list[Commit]] = {}
    for commit in commits.values():
        children.setdefault(commit.parent if commit.parent in commits else None, []).append(commit)
    pieces = []
    for first in children.get(None, ()):
        level = [first]
        while below := [child for commit in level for child in children.get(commit.id, ())]:
            level = below
        piece = [max(level, key=lambda commit: commit.time)]
        while piece[-1].parent in commits:
            piece.append(commits[piece[-1].parent or ""])
        pieces.append(piece[::-1])
    pieces.sort(key=lambda piece: (piece[-1].time, piece[0].time, piece[0].parent is not None))
    return [commit for piece in pieces for commit in piece]
