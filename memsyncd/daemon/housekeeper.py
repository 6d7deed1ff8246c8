"""The work that must stay off the path from a write to its commit: indexing and packing."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from memsyncd.daemon.failures import Failures, log
from memsyncd.engine.session import Session
from memsyncd.places import Places
from memsyncd.store import upkeep
from memsyncd.store.lock import Contended

_PAUSE = 0.01
_IDLE_SECONDS = 15
_BUSY_SECONDS = 1800
"""A machine that is never idle is packed this often all the same."""


class Housekeeper(threading.Thread):
    def __init__(self, places: Places, failures: Failures, report: Callable[[bool], None]) -> None:
        """`report(packed)` is called after each piece of work."""
        super().__init__(name="housekeeper", daemon=True)
        self._session, self._failures, self._report = Session(places), failures, report
        self._changed = threading.Event()

    def poke(self) -> None:
        self._changed.set()

    def run(self) -> None:
        packed_at, idle_work = time.monotonic(), True
        while True:
            changed = self._changed.wait(_IDLE_SECONDS if idle_work else None)
            time.sleep(_PAUSE)
            self._changed.clear()
            with self._failures.guard("indexing"):
                self._session.index.close()
                self._session.index.value("SELECT 1")
            packed = False
            if not changed or time.monotonic() - packed_at > _BUSY_SECONDS:
                packed, packed_at = self._pack(), time.monotonic()
            idle_work = changed or "indexing" in self._failures or "packing" in self._failures
            self._report(packed)

    def _pack(self) -> bool:
        with self._failures.guard("packing"), suppress(Contended):
            if upkeep.needs_packing(self._session.places.repository):
                upkeep.pack(self._session.places.repository)
                log.info("packed the repository")
                return True
        return False
