"""Reports which paths to read again. An event means no more than that."""

import errno
import os
from collections.abc import Collection
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

from memsyncd.model import within

# One filter everywhere: with two on one folder the first goes deaf. Reads are left out, or ours would echo.
_FILTER: list[type[events.FileSystemEvent]] = [
    events.FileClosedEvent,
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_LIMITS = {errno.ENOSPC: "fs.inotify.max_user_watches", errno.EMFILE: "fs.inotify.max_user_instances"}


class Event(NamedTuple):
    path: str
    is_folder: bool


LOST = Event("", True)


class _Enqueue(events.FileSystemEventHandler):
    """Does nothing else, because one exception here would end every watch."""

    def __init__(self, queue: SimpleQueue[Event | None]) -> None:
        self._queue = queue

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._queue.put(LOST)
            return
        for path in filter(None, (event.src_path, event.dest_path)):
            self._queue.put(Event(os.fsdecode(path), event.is_directory))


class Watcher:
    def __init__(self) -> None:
        self.exhausted: str | None = None
        """The system limit that keeps some folders from being watched."""
        self._queue: SimpleQueue[Event | None] = SimpleQueue()
        self._handler = _Enqueue(self._queue)
        self._observer: BaseObserver | None = None
        self._watches: dict[str, tuple[ObservedWatch, int | None]] = {}

    def wake(self) -> None:
        """Safe in a signal handler."""
        self._queue.put(None)

    def wait(self, seconds: float) -> set[Event]:
        found = set()
        with suppress(Empty):
            found.add(self._queue.get(timeout=max(seconds, 0)))
            for _ in range(self._queue.qsize()):
                found.add(self._queue.get_nowait())
        return {event for event in found if event}

    def forget(self, folder: str) -> None:
        """A folder that is made again often gets the inode of the old one, whose watch is dead."""
        for path in [path for path in self._watches if within(path, folder)]:
            self._watches[path] = self._watches[path][0], None

    def watch(self, folders: Collection[str]) -> bool:
        """Watches these and no others. Says whether any is new, and may have changed unseen."""
        if not self._observer or not self._observer.is_alive():
            self._observer, self._watches = Observer(), {}
            self._observer.start()
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for path, (watch, inode) in list(self._watches.items()):
            if path not in folders or watch not in alive or inode != _inode(path):
                del self._watches[path]
                with suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
        before, self.exhausted = len(self._watches), None
        for path in folders:
            if path not in self._watches and (inode := _inode(path)):
                try:
                    self._watches[path] = (
                        self._observer.schedule(self._handler, path, event_filter=_FILTER),
                        inode,
                    )
                except OSError as error:
                    self.exhausted = _LIMITS.get(error.errno or 0, self.exhausted)
                except RuntimeError:
                    self.exhausted = "kernel.threads-max"
        return len(self._watches) > before

    def close(self) -> None:
        if self._observer:
            self._observer.stop()


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None
