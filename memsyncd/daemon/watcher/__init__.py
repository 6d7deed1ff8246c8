"""Reports which paths to read again."""

import errno
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from queue import Empty, SimpleQueue

from memsyncd.daemon.watcher.event import Event
from memsyncd.disk.read import inode_of
from memsyncd.model import within

if sys.platform == "linux":
    from memsyncd.daemon.watcher.linux import Source
else:
    from memsyncd.daemon.watcher.portable import Source

_LIMITS = {errno.ENOSPC: "fs.inotify.max_user_watches", errno.EMFILE: "fs.inotify.max_user_instances"}


class Watcher:
    def __init__(self) -> None:
        self.exhausted: str | None = None
        """The system limit that keeps some folders from being watched."""
        self._queue: SimpleQueue[Event | None] = SimpleQueue()
        self._source: Source | None = None
        self._watches: dict[str, tuple[Callable[[], None], int | None]] = {}
        """By folder: what ends its watch, and its inode."""

    def wake(self) -> None:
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
        for path, (end, inode) in list(self._watches.items()):
            if path not in folders or inode != inode_of(path):
                del self._watches[path]
                with suppress(KeyError, OSError):
                    end()
        added, self.exhausted = False, None
        for path in folders:
            try:
                source = self._running()
                if path not in self._watches and (inode := inode_of(path)):
                    self._watches[path], added = (source.watch(path), inode), True
            except OSError as error:
                self.exhausted = _LIMITS.get(error.errno or 0, self.exhausted)
            except RuntimeError:
                self.exhausted = "kernel.threads-max"
        return added

    def _running(self) -> Source:
        if not self._source or not self._source.thread.is_alive():
            self._source, self._watches = Source(self._queue.put), {}
            self._source.thread.start()
        return self._source

    def close(self) -> None:
        if self._source:
            self._source.thread.stop()
