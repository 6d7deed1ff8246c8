"""One process's handle on history.git. libgit2 is loaded when first needed, because start-up time counts."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from memsyncd.disk import durable
from memsyncd.model import Progress
from memsyncd.store.lock import locked
from memsyncd.workspace.atlas import ATLAS
from memsyncd.workspace.settings import Settings

if TYPE_CHECKING:
    from memsyncd.store.journal import Journal

_SETTLE_SECONDS = 5


class Repository:
    def __init__(self, settings: Settings, progress: Progress, patience: float) -> None:
        self.settings, self.places, self.progress = settings, settings.places, progress
        self.path, self._patience = self.places.repository, patience
        self._journal: Journal | None = None

    @contextmanager
    def journal(self) -> Iterator[Journal]:
        """Takes the lock, and first finishes any write that was interrupted."""
        from memsyncd.record.recovery import recover
        from memsyncd.store.journal import Journal

        places = self.places
        durable.make_folders(places.data)
        with locked(places.file("lock"), self._patience):
            if self._journal and self._journal.is_current():
                self._journal.refresh()
            else:
                self._journal = Journal(places)
                if self._journal.is_new and (last := ATLAS.load(places)) and last.files:
                    durable.save(places.file("history-lost"), f"{datetime.now():%Y-%m-%d %H:%M}".encode())
            self._journal.machine = self.settings.config.machine
            recover(self._journal)
            yield self._journal

    def settle(self) -> None:
        """Waits out the grace after a write, outside the lock. What stays open is left to the next scan."""
        from memsyncd.record import recovery
        from memsyncd.store import intents

        deadline, mine = time.monotonic() + _SETTLE_SECONDS, set[str]()
        while intents.paths(self.places) and time.monotonic() < deadline:
            with self.journal():
                waiting = intents.pending(self.places)
                mine = mine or set(waiting)
                ages = [intents.age(path) for path, intent in waiting.items() if path in mine or intent.round]
            if not ages or min(ages) > _SETTLE_SECONDS:
                return
            time.sleep(max(recovery.GRACE - max(ages), 0.01))

    def reopen(self) -> None:
        """Lets go of the repository's files and of all that is cached of them."""
        self._journal = None
        self.__dict__.pop("_read", None)

    @cached_property
    def _read(self) -> Callable[[str], bytes]:
        from memsyncd.store.objects import Objects

        return Objects(self.path).read

    def content(self, blob: str | None) -> bytes | None:
        return self._read(blob) if blob else None
