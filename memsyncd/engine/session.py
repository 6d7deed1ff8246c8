"""One process's handle on the store. Each part is loaded when first needed, because start-up time counts."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from memsyncd.disk import durable
from memsyncd.disk.read import stamp_of
from memsyncd.engine.atlas import Atlas
from memsyncd.errors import BadConfig, Refused
from memsyncd.model import Change, Origin
from memsyncd.places import Places
from memsyncd.store import layout, presence
from memsyncd.store.index import Index
from memsyncd.store.lock import locked

if TYPE_CHECKING:
    from memsyncd.config import Config
    from memsyncd.store.journal import Journal

Progress = Callable[[str, int, int], None]
"""Told of long work: what it is, how much is done, and of how much."""


class Session:
    def __init__(self, places: Places, progress: Progress = lambda *_: None, patience: float = 120) -> None:
        self.places = places
        self.progress = progress
        self.when_done: Callable[[Callable[[Session], None]], object] = lambda work: work(self)
        """A face can put off the wait after a write until it has answered, which then costs no time."""
        self.agent = ""
        """On whose behalf this process writes."""
        self.config_error: BadConfig | None = None
        self.index = Index(
            places.file("index.db"), lambda: layout.read_ref(places.repository), self._update_index
        )
        self._patience = patience
        self._journal: Journal | None = None
        self._atlas: Atlas | None = None
        self._seen: object = None

    @classmethod
    def of_server(cls, places: Places) -> "Session":
        """Its threads end before the process does."""
        from threading import Thread

        session = cls(places)
        session.when_done = lambda work: Thread(target=work, args=(cls(places),), daemon=False).start()
        return session

    @cached_property
    def config(self) -> "Config":
        """While the file is broken, the last version that was whole holds, so its exclusions do too."""
        from memsyncd import config

        last_good = self.places.file("config.last-good.toml")
        content, self.config_error = durable.load(self.places.config) or b"", None
        try:
            parsed = config.parse(content, self.places)
        except BadConfig as error:
            self.config_error = error
            return config.parse(durable.load(last_good) or b"", self.places)
        if os.path.isdir(self.places.data) and content != (durable.load(last_good) or b""):
            with suppress(OSError):
                durable.save(last_good, content)
        return parsed

    def reload_config(self) -> None:
        self.__dict__.pop("config", None)

    @property
    def atlas(self) -> Atlas:
        return self._atlas or self.catch_up()

    @atlas.setter
    def atlas(self, atlas: Atlas) -> None:
        self._atlas = atlas

    def catch_up(self) -> Atlas:
        """With no daemon to rely on, this scans first, so that no command answers from stale history."""
        if not self._atlas:
            if not any(map(os.path.exists, (self.places.repository, self.places.config))):
                raise Refused("memsync is not set up for this user", "run: memsync init")
            daemon = presence.pulse(self.places)
            self._atlas = Atlas.load(self.places) if daemon and daemon.recording else None
        if not self._atlas:
            from memsyncd.engine.scan import scan

            scan(self, tolerant=True)
        assert self._atlas
        return self._atlas

    @contextmanager
    def journal(self) -> Iterator["Journal"]:
        """Takes the lock, and first finishes any write that was interrupted."""
        from memsyncd.engine.swapping import recover
        from memsyncd.store.journal import Journal

        path = self.places.repository
        durable.make_folders(self.places.data)
        with locked(self.places.file("lock"), self._patience):
            if self._journal and self._journal.is_current():
                self._journal.refresh()
            else:
                self._journal = Journal(path)
                if self._journal.is_new and (last := Atlas.load(self.places)) and last.files:
                    durable.save(
                        self.places.file("history-lost"), f"{datetime.now():%Y-%m-%d %H:%M}".encode()
                    )
            recover(self, self._journal)
            yield self._journal

    def look_again(self) -> None:
        """For a command that runs on: what follows sees the files as they are now."""
        self._atlas = None
        self.index.close()

    def refresh(self) -> bool:
        """For a server, before each request. Says whether anything may have changed since the last."""
        places, daemon = self.places, presence.pulse(self.places)
        seen = layout.read_ref(places.repository), *map(stamp_of, (places.file("atlas.json"), places.config))
        if seen == self._seen and daemon and daemon.recording:
            return False
        self._seen = seen
        self.reopen()
        self.reload_config()
        self.look_again()
        return True

    def reopen(self) -> None:
        """Lets go of the repository's files and of all that is cached of them."""
        self._journal = None
        self.__dict__.pop("_read_object", None)
        self.index.close()

    @cached_property
    def _read_object(self) -> Callable[[str], bytes]:
        from memsyncd.store.objects import Objects

        return Objects(self.places.repository).read

    def content(self, blob: str | None) -> bytes | None:
        return self._read_object(blob) if blob else None

    def new_change(
        self, scope: str, origin: Origin, action: str = "", undoes: tuple[str, ...] = ()
    ) -> Change:
        now = datetime.now().astimezone().replace(microsecond=0)
        agent = self.agent if origin is Origin.MEMSYNC else ""
        return Change(os.urandom(16).hex(), now, self.config.machine, origin, scope, action, undoes, agent)

    def _update_index(self, rebuild: bool) -> sqlite3.Connection:
        from memsyncd.engine.indexing import update

        return update(self, rebuild=rebuild)
