"""The encrypted transport. Each commit of the remote's branch carries one bundle of the published history.

Only a holder of the key can make a bundle, and each names the commit that it builds on. So whatever the host
adds, alters, repeats or reorders does not fit, and every machine passes over the same commits.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

import pyrage

from memsyncd.disk import durable
from memsyncd.errors import Damaged, MemsyncError, Refused
from memsyncd.model import Key
from memsyncd.places import ENCRYPTED
from memsyncd.store import objects, state
from memsyncd.store.layout import CLOSED_FORMAT, MANIFEST, SHARED
from memsyncd.store.objects import Commit, Objects
from memsyncd.sync import bundles
from memsyncd.sync.bundles import Bundle
from memsyncd.sync.keys import NeedsKey
from memsyncd.sync.transport import Remote

BUNDLE = Key("bundle.age")
_MANIFEST = json.dumps({"format": CLOSED_FORMAT, "encrypted": "age"}).encode()
_MOST_COMMITS = 5000
"""In one bundle, because hosts limit the size of a file."""
_LARGEST = 1 << 30


class Position(NamedTuple):
    """How far the remote's branch has been read."""

    key: str
    """A digest of the key that it was read with."""
    head: str | None = None
    tip: str | None = None
    """Of the published history that it holds up to there."""
    foreign: tuple[str, ...] = ()


class EncryptedRemote:
    """Speaks of the published history's commits, as a plain remote does."""

    def __init__(self, mirror: Objects, url: str, key: str, *, is_proven: bool) -> None:
        self._mirror, self._is_proven = mirror, is_proven
        self._objects = objects.open_cache(f"{mirror.path}/{ENCRYPTED}", SHARED)
        self._remote, self._identity = Remote(self._objects.path, url), pyrage.x25519.Identity.from_str(key)
        self._file = f"{self._objects.path}/position.json"
        self.position = self._start = Position(sha256(key.encode()).hexdigest())
        with suppress(MemsyncError):
            saved = state.load(self._file, Position)
            if saved and saved.key == self._start.key and (is_proven or saved.tip):
                self.position = saved
        self.shown, self.unrelated = self._remote.shown, self._remote.unrelated

    def tip(self) -> str | None:
        """If the branch has moved, some id that is not the old tip's. Only `fetch` can tell the new one."""
        if not (head := self._remote.tip()):
            self.position = self._start
        return self.position.tip if head == self.position.head else head

    def fetch(self) -> str | None:
        head, known = self._remote.fetch(), self.position
        commits = list(self._objects.ancestry(head, known.head))[::-1]
        if commits and commits[0].parent != known.head:
            known = self._start
        tip, foreign, fitting, has_opened = known.tip, list(known.foreign), list[Bundle](), False
        for commit in commits:
            has_opened |= bool(bundle := self._open(commit))
            if bundle and bundle.base == tip:
                fitting.append(bundle)
                tip = bundle.tip
            else:
                foreign.append(commit.id)
        if not (has_opened or known.head):
            self._check_is_ours(commits)
        if fitting:
            bundles.unpack(self._mirror.path, fitting)
        self._advance(known._replace(head=head, tip=tip, foreign=tuple(foreign)))
        return tip

    def _open(self, commit: Commit) -> Bundle | None:
        blob = self._objects.lookup(commit.tree, BUNDLE)
        with suppress(pyrage.DecryptError, OSError):
            if blob and blob != objects.NOT_A_FILE and self._objects.size(blob) <= _LARGEST:
                return bundles.parse(pyrage.decrypt(self._objects.read(blob), [self._identity]))
        return None

    def _check_is_ours(self, commits: list[Commit]) -> None:
        if not any(self._objects.lookup(commit.tree, BUNDLE) for commit in commits):
            message = f"{self.shown} is not encrypted, and a machine that has a key never syncs in plain text"
            raise Refused(message, "give an empty repository, or one that is encrypted")
        if not self._is_proven:
            raise NeedsKey(f"that key does not open {self.shown}")

    def push(self, commit: str, replacing: str | None = None) -> bool:
        """`replacing` is a commit of the remote's own branch."""
        known = self._start if replacing else self.position
        head, manifest = known.head, self._objects.write_blob(_MANIFEST)
        for bundle in self._bundles(known.tip, commit):
            blob = self._objects.write_blob(pyrage.encrypt(bundle, [self._identity.to_public()]))
            tree = self._objects.write_tree(None, {MANIFEST: manifest, BUNDLE: blob})
            head = self._objects.write_commit(tree, head, datetime.now(UTC), "memsync\n")
        if pushed := self._remote.push(head or "", replacing):
            self._mirror.sync()
            self._advance(known._replace(head=head, tip=commit))
        return pushed

    def _bundles(self, base: str | None, tip: str) -> Iterator[bytes]:
        commits = list(self._mirror.ancestry(tip, base))
        if commits[-1].parent != base:
            raise Damaged("its copy of the published history is out of step")
        for commit in commits[::_MOST_COMMITS][::-1]:
            yield bundles.create(self._mirror.path, base, base := commit.id)

    def _advance(self, position: Position) -> None:
        if position.head:
            self._objects.set_ref(SHARED, position.head)
        durable.save(self._file, state.dump(position), durable=False)
        self.position = position
