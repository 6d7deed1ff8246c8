"""The work that must stay off the path from a write to its commit: indexing, notifying and packing."""

import ctypes
import gc
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from math import inf

from memsyncd.daemon import notifier
from memsyncd.daemon.failures import Failures, log
from memsyncd.errors import MemsyncError
from memsyncd.index import history
from memsyncd.model import AlertKind
from memsyncd.ops.following import following
from memsyncd.places import ENCRYPTED, Places
from memsyncd.session import Session
from memsyncd.store import upkeep
from memsyncd.store.lock import Contended, locked
from memsyncd.workspace.atlas import ATLAS

_PAUSE = 0.01
_ANNOUNCE_SECONDS = 2
"""Long enough for notes that are being moved to arrive in their new file."""
_RETRY_SECONDS = 60
_IDLE_SECONDS = 15
_BUSY_SECONDS = 1800
"""A machine that is never idle is packed this often all the same."""


class Housekeeper(threading.Thread):
    def __init__(self, places: Places, failures: Failures, report: Callable[[bool], None]) -> None:
        """`report(packed)` is called after each piece of work."""
        super().__init__(name="housekeeper", daemon=True)
        self._session, self._failures, self._report = following(Session(places)), failures, report
        self._changed = threading.Event()

    def poke(self) -> None:
        self._changed.set()

    def run(self) -> None:
        upkeep.make_object_folders(self._session.places.repository)
        packed_at = time.monotonic()
        announce_at = pack_at = inf
        while True:
            due = min(announce_at, pack_at)
            if self._changed.wait(None if due == inf else due - time.monotonic()):
                time.sleep(_PAUSE)
                self._changed.clear()
                self._follow_renames()
                self._index()
                changed_at = time.monotonic()
                announce_at = min(announce_at, changed_at + _ANNOUNCE_SECONDS)
                pack_at = min(changed_at + _IDLE_SECONDS, packed_at + _BUSY_SECONDS)
            packed = False
            if time.monotonic() >= announce_at:
                self._announce()
                announce_at = time.monotonic() + _RETRY_SECONDS if "notifying" in self._failures else inf
                _give_memory_back()
            if time.monotonic() >= pack_at:
                self._index()
                self._index_elsewhere()
                packed, packed_at = self._pack(), time.monotonic()
                failing = "indexing" in self._failures or "packing" in self._failures
                pack_at = packed_at + _IDLE_SECONDS if failing else inf
            self._report(packed)

    def _follow_renames(self) -> None:
        with self._failures.guard("following a renamed folder"):
            if (atlas := ATLAS.load(self._session.places)) and atlas.renamed:
                self._session.settings.reload()
                self._session.atlas = atlas
                self._session.follow_renames()
                self._session.reopen()

    def _index(self) -> None:
        with self._failures.guard("indexing"):
            history.latest_seq(self._session.index)
        self._session.index.close()

    def _index_elsewhere(self) -> None:
        """A command builds that index too, so a failure can wait until one asks for it."""
        if (atlas := ATLAS.load(self._session.places)) and atlas.remote:
            from memsyncd.sync.elsewhere import elsewhere

            self._session.atlas = atlas
            with suppress(MemsyncError, OSError):
                if other := elsewhere(self._session):
                    with closing(other.index):
                        history.latest_seq(other.index)

    def _announce(self) -> None:
        with self._failures.guard("notifying", AlertKind.CONFIG):
            if atlas := ATLAS.load(self._session.places):
                self._session.settings.reload()
                notifier.announce(self._session.index, atlas, self._session.config)
        self._session.index.close()

    def _pack(self) -> bool:
        places, packed = self._session.places, False
        with self._failures.guard("packing"), suppress(Contended):
            if packed := upkeep.needs_packing(places.repository):
                upkeep.pack(places.repository)
                upkeep.make_object_folders(places.repository)
                log.info("packed the repository")
            for cache in filter(upkeep.needs_packing, (places.mirror, f"{places.mirror}/{ENCRYPTED}")):
                with locked(places.file("sync.lock"), 0):
                    upkeep.pack(cache)
        return packed


def _give_memory_back() -> None:
    """glibc keeps what a burst of work has freed, and the daemon would stay at its peak for months."""
    if parser := sys.modules.get("memsyncd.notes.markdown_format"):
        parser.forget_parsed()
    if likeness := sys.modules.get("memsyncd.notes.likeness"):
        likeness.terms.cache_clear()
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
