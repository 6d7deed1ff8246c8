"""watchdog's inotify reader, used directly. It is not public, so pyproject.toml pins watchdog tightly."""

import os
from collections.abc import Callable
from typing import NamedTuple

from watchdog.observers.inotify_c import CallbackId, InotifyEvent, InotifyFD, Mask, WatchDescriptor
from watchdog.observers.inotify_c import InotifyConstants as In

from memsyncd.daemon.watcher.event import LOST, Event

# Reads are left out, or ours would echo.
_CONTENT = In.IN_CLOSE_WRITE | In.IN_MODIFY | In.IN_ATTRIB
_NAMES = In.IN_CREATE | In.IN_DELETE | In.IN_MOVE | In.IN_DELETE_SELF | In.IN_MOVE_SELF


class _Folder(NamedTuple):
    """Only reports, because one exception here would end every watch."""

    path: str
    report: Callable[[Event], None]

    def on_event(self, event: InotifyEvent) -> None:
        is_folder = event.is_directory or not event.name
        if not (is_folder and event.mask & _CONTENT):
            self.report(
                Event(
                    os.path.join(self.path, os.fsdecode(event.name)) if event.name else self.path, is_folder
                )
            )

    def on_watch_deleted(self, wd: WatchDescriptor) -> None:
        self.report(Event(self.path, True))

    def on_queue_overflow(self) -> None:
        pass

    def on_events_lost(self) -> None:
        self.report(LOST)


class Source:
    def __init__(self, report: Callable[[Event], None]) -> None:
        self._report, self.thread = report, InotifyFD()

    def watch(self, folder: str) -> Callable[[], None]:
        """Returns what ends that watch."""
        callback = _Folder(folder, self._report)
        name = CallbackId(id(callback))
        descriptor = self.thread.add_callback(os.fsencode(folder), Mask(_CONTENT | _NAMES), callback, name)
        return lambda: self.thread.remove_callbacks([(descriptor, name)])
