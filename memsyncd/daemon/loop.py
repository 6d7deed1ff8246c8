"""The work loop."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

from memsyncd.agents import contexts
from memsyncd.daemon.failures import Failures, log
from memsyncd.daemon.housekeeper import Housekeeper
from memsyncd.daemon.syncer import Syncer
from memsyncd.daemon.watcher import Watcher
from memsyncd.daemon.watcher.event import LOST, Event
from memsyncd.daemon.watchlist import Watchlist
from memsyncd.disk.read import stamp_of
from memsyncd.errors import MemsyncError
from memsyncd.model import Origin
from memsyncd.places import Places
from memsyncd.record.debounce import WATCHING
from memsyncd.record.recorder import Recorder
from memsyncd.session import Session
from memsyncd.store import git, intents, upkeep
from memsyncd.store.presence import BEAT_SECONDS, Presence, Pulse
from memsyncd.store.state import ACCEPTED
from memsyncd.workspace.atlas import ATLAS

_NEVER = float("inf")
_RETRY_SECONDS = 1
_RESCAN_SECONDS = (5, 300)
_IDLE_SHARE = 0.0005
"""Of one core, for the rescan on a timer, which is as frequent as that allows."""
_EVENT_SHARE = 0.05
"""Of one core, for the surveys that events call for."""


class Daemon:
    def __init__(self, places: Places) -> None:
        self._presence = Presence(places)
        self._session = Session(places, progress=lambda *_: self._beat_if_due(), patience=BEAT_SECONDS)
        self._recorder = Recorder(self._session.repository, WATCHING)
        self._watchlist = Watchlist(self._recorder.found)
        self._watcher = Watcher()
        self._failures = Failures()
        self._housekeeper = Housekeeper(places, self._failures, self._housekeeping_done)
        self._syncer = Syncer(places, self._failures, lambda: self._housekeeping_done(False))
        self._settings: object = None
        self._systemd = os.environ.pop("NOTIFY_SOCKET", None)
        self._pulse = Pulse(os.getpid())
        self._tip = ""
        self._stopping = self._packed = False
        self._survey_at = self._survey_allowed_at = self._retry_at = self._beat_at = 0.0
        self._publish_at = _NEVER

    def run(self) -> None:
        self._stop_on_signals()
        # A commit gives up the interpreter at each system call, and must not wait 5 ms to get it back.
        sys.setswitchinterval(0.0002)
        gc.freeze()  # So that a collection, which stops every thread, passes over all the loaded code.
        with suppress(OSError):
            upkeep.sweep(self._session.places.repository)
        self._work()
        self._publish()
        self._pulse = self._pulse._replace(ready=True)
        self._beat("READY=1")
        log.info("started; files watched: %d", len(self._recorder.found.files))
        self._syncer.start()
        self._housekeeper.start()
        self._housekeeper.poke()
        while not self._stopping and self._presence.is_intact():
            self._take(self._watcher.wait(self._next_wake() - time.monotonic()))
            self._work()
            if time.monotonic() >= self._publish_at:
                self._publish()
            self._beat_if_due()
        self._shut_down()

    def _stop_on_signals(self) -> None:
        """A handler would not run until the loop woke, if the signal came to another thread."""
        signalled, written = os.pipe()
        os.set_blocking(written, False)
        signal.set_wakeup_fd(written)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

        def wait() -> None:
            os.read(signalled, 1)
            self._stopping = True
            self._watcher.wake()

        threading.Thread(target=wait, name="signals", daemon=True).start()

    def _housekeeping_done(self, packed: bool) -> None:
        self._packed |= packed
        if packed or self._failures.listed() != self._pulse.failures:
            self._watcher.wake()

    def _next_wake(self) -> float:
        due = self._recorder.next_due()
        work = min(self._survey_at, _NEVER if due is None else due)
        return min(max(work, self._retry_at), self._publish_at, self._beat_at)

    def _take(self, events: set[Event]) -> None:
        for event in events:
            if event.is_folder and event is not LOST:
                self._watcher.forget(event.path)
            if event is LOST or (
                not self._recorder.notice(event.path) and self._watchlist.needs_survey(event)
            ):
                self._survey_soon()
            if event.path.endswith(f"/{contexts.LIST}"):
                self._survey_soon()

    def _survey_soon(self) -> None:
        self._survey_at = min(self._survey_at, max(time.monotonic() + 0.02, self._survey_allowed_at))

    def _work(self) -> None:
        if self._packed:
            self._packed, self._survey_at = False, 0
            self._session.reopen()
        now, due = time.monotonic(), self._recorder.next_due()
        if now < self._retry_at or (now < self._survey_at and (due is None or now < due)):
            return
        with self._failures.guard("recording"):
            if now >= self._survey_at:
                self._survey()
            self._record()
        if "recording" in self._failures:
            self._session.reopen()
            self._retry_at = self._survey_at = time.monotonic() + _RETRY_SECONDS
        self._publish_at = min(self._publish_at, time.monotonic() + 0.02)

    def _survey(self) -> None:
        origin = Origin.EXTERNAL if self._pulse.ready else Origin.OFFLINE
        # What was written before a folder's watch was set raised no event, so look again after setting it.
        for _ in range(3):
            start = time.thread_time()
            self._recorder.survey(origin)
            self._watchlist = Watchlist(self._recorder.found)
            newly_watched = self._watcher.watch(self._watchlist.folders)
            cost = time.thread_time() - start
            if not newly_watched:
                break
        shortest, longest = _RESCAN_SECONDS
        interval = min(max(cost / _IDLE_SHARE, shortest), longest)
        limit = self._watcher.exhausted
        if limit or newly_watched or intents.paths(self._session.places):
            interval = max(cost / _EVENT_SHARE, 1)
        message = f"the system's limit {limit} is used up, so some folders are polled instead"
        self._failures.set("watching", MemsyncError(message, f"raise {limit} with sysctl") if limit else None)
        self._survey_at = time.monotonic() + interval
        self._survey_allowed_at = time.monotonic() + min(cost / _EVENT_SHARE, 2)
        self._pulse = self._pulse._replace(scanned=time.time())

    def _record(self) -> None:
        surveyed = self._recorder.found
        for change in self._recorder.record():
            log.info("%s %s %s", change.short_id, change.origin, change.scope)
        if self._recorder.found is not surveyed or self._recorder.wants_survey:
            self._survey_soon()
        if self._recorder.tip != self._tip:
            self._tip = self._recorder.tip
            self._syncer.poke()
            self._housekeeper.poke()

    def _publish(self) -> None:
        self._publish_at = _NEVER
        places, atlas = self._session.places, self._recorder.atlas()
        with self._failures.guard("saving the list of files"):
            if self._pulse.scanned and ATLAS.save(places, atlas):
                self._housekeeper.poke()
        settings = atlas, stamp_of(places.config), stamp_of(places.file(ACCEPTED.name))
        if settings != self._settings:
            self._settings = settings
            self._syncer.poke()
        self._beat()

    def _beat_if_due(self) -> None:
        if time.monotonic() >= self._beat_at or self._failures.listed() != self._pulse.failures:
            self._beat()

    def _beat(self, news: str = "WATCHDOG=1") -> None:
        """Comes from the work loop, so that a loop that hangs is noticed and restarted."""
        self._beat_at = time.monotonic() + BEAT_SECONDS
        self._pulse = self._pulse._replace(failures=self._failures.listed())
        with suppress(OSError):
            self._presence.publish(self._pulse)
        if self._systemd:
            address = "\0" + self._systemd[1:] if self._systemd[0] == "@" else self._systemd
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(news.encode(), socket.MSG_DONTWAIT, address)

    def _shut_down(self) -> None:
        self._beat("STOPPING=1")
        if self._presence.is_intact():
            with self._failures.guard("recording"):
                self._recorder.survey(Origin.EXTERNAL)
                self._recorder.record()
            self._recorder.save_stamps()
        else:
            log.error("%s was removed", self._session.places.data)
        for group in git.running.copy():
            git.end(group)
        self._watcher.close()
        log.info("stopped")
