"""watchdog's observer, for any system. It costs a thread a folder."""

import os
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer

from memsyncd.daemon.watcher.event import LOST, Event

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


class Source(events.FileSystemEventHandler):
    def __init__(self, report: Callable[[Event], None]) -> None:
        self._report, self.thread = report, Observer()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Does nothing else, because one exception here would end every watch."""
        if isinstance(event, events.EventsLostEvent):
            self._report(LOST)
        else:
            for path in filter(None, (event.src_path, event.dest_path)):
                self._report(Event(os.fsdecode(path), event.is_directory))

    def watch(self, folder: str) -> Callable[[], None]:
        """Returns what ends that watch."""
        watch = self.thread.schedule(self, folder, event_filter=_FILTER)
        return lambda: self.thread.unschedule(watch)
