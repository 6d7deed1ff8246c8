"""Syncs in a thread of its own, so that recording never waits for the network."""

import random
import threading
import time
from collections.abc import Callable
from math import inf

from memsyncd.daemon.failures import Failures, log
from memsyncd.model import AlertKind
from memsyncd.notes.inert import safe
from memsyncd.places import Places
from memsyncd.session import Session
from memsyncd.workspace.atlas import ATLAS

_GATHER_SECONDS = 0.15
_ACTIVE_POLL, _IDLE_POLL = 3, 60
_ACTIVE_SECONDS = 600
_FULL_SECONDS = 60
"""What a poll cannot see, such as a file that git has stopped tracking, is noticed this often."""
_PUSH_SECONDS, _PUSH_BURST = 10, 5
"""On average one push in ten seconds, which is the rate that GitHub asks for."""
_LONGEST_BACKOFF = 300


class Pace:
    """When to poll and when to push. Times are monotonic."""

    def __init__(self, now: float) -> None:
        self._active = now
        self._debt = now
        self._failures = self._failed_pushes = 0
        self._retry_at = now

    def touch(self, now: float) -> None:
        self._active = now

    def push_at(self) -> float:
        return max(self._debt - _PUSH_SECONDS * (_PUSH_BURST - 1), self._retry_at)

    def pushed(self, now: float) -> None:
        self._debt, self._failed_pushes = max(self._debt, now) + _PUSH_SECONDS, 0

    def push_failed(self, now: float) -> None:
        """Polls go on as usual, so that other machines' changes still come in."""
        self._failed_pushes += 1
        self._retry_at = now + _backoff(self._failed_pushes)

    def pause(self, now: float, failed: bool) -> float:
        self._failures = self._failures + 1 if failed else 0
        usual = _ACTIVE_POLL if now - self._active < _ACTIVE_SECONDS else _IDLE_POLL
        return _backoff(self._failures) if failed else usual


def _backoff(failures: int) -> float:
    return min(2.0 ** min(failures, 20), _LONGEST_BACKOFF)


class Syncer(threading.Thread):
    def __init__(self, places: Places, failures: Failures, report: Callable[[], None]) -> None:
        super().__init__(name="syncer", daemon=True)
        self._session, self._failures, self._report = Session(places), failures, report
        self._poked = threading.Event()
        self._pace = Pace(time.monotonic())
        self._pending = True
        self._full_at = 0.0

    def poke(self) -> None:
        """Something has changed here: a file, the settings or an alert."""
        self._poked.set()

    def run(self) -> None:
        due, quiet_until = 0.0, 0.0
        while True:
            if self._poked.wait(None if due == inf else due - time.monotonic()):
                time.sleep(_GATHER_SECONDS)
                self._poked.clear()
                self._pending = True
                self._pace.touch(time.monotonic())
                due = min(due, max(self._pace.push_at(), quiet_until))
            if time.monotonic() < due:
                continue
            with self._failures.guard("sync", AlertKind.SYNC_FAILING):
                self._session.settings.reload()
                if self._session.config.remote:
                    self._sync()
            self._session.index.close()
            self._report()
            now, failed = time.monotonic(), "sync" in self._failures
            pause = self._pace.pause(now, failed)
            # A new change is a reason to try again early, but not at every keystroke while offline.
            quiet_until = now + min(pause, _PUSH_SECONDS) if failed else 0
            due = now + pause * random.uniform(0.8, 1.1) if self._session.config.remote else inf
            if self._pending and not failed and self._session.config.remote:
                due = min(due, max(self._pace.push_at(), now + 1))

    def _sync(self) -> None:
        from memsyncd.sync import run

        now = time.monotonic()
        may_push = now >= self._pace.push_at()
        if (
            not (self._pending and may_push)
            and now < self._full_at
            and not run.remote_has_moved(self._session)
        ):
            return
        if not (atlas := ATLAS.load(self._session.places)):
            return
        self._session.reopen()
        self._session.atlas = atlas
        report = run.sync(self._session, send=may_push, is_asked=False)
        self._pending, self._full_at = report.unfinished or bool(report.push_error), now + _FULL_SECONDS
        if report.push_error:
            self._pace.push_failed(time.monotonic())
            log.warning("sync fails: %s", safe(report.push_error.message))
        elif report.changes_out:
            self._pace.pushed(time.monotonic())
        if report.changes_in or report.changes_out:
            self._pace.touch(now)
            log.info("synced: %d in, %d out", report.changes_in, report.changes_out)
