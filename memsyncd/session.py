"""What one command, server or daemon thread works with. The layers below are handed only its parts."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from memsyncd.disk.read import stamp_of
from memsyncd.errors import MemsyncError, Refused
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.model import Action, Change, Key, Origin, Progress
from memsyncd.places import Places
from memsyncd.query import paths
from memsyncd.record.repository import Repository
from memsyncd.store import layout, presence
from memsyncd.workspace.atlas import ATLAS, Atlas
from memsyncd.workspace.settings import Settings

if TYPE_CHECKING:
    from memsyncd.alerts.gather import Alerts
    from memsyncd.config import Config
    from memsyncd.record.transaction import Draft, Outcome


class Session:
    def __init__(self, places: Places, progress: Progress = lambda *_: None, patience: float = 120) -> None:
        self.places, self.progress = places, progress
        self.settings, self.index = Settings(places), Index(places, progress)
        self.repository = Repository(self.settings, progress, patience)
        self.when_done: Callable[[Callable[[Session], None]], object] = lambda work: work(self)
        """A front end can put off the wait after a write until it has answered."""
        self.agent = ""
        """On whose behalf this process writes."""
        self.on_renamed: Callable[[Mapping[str, str]], None] | None = None
        """Is given each renamed scope's new folder. Carrying memory there is work for a higher layer."""
        self._atlas: Atlas | None = None
        self._seen: object = None

    @classmethod
    def of_server(cls, places: Places) -> Session:
        """Its threads end before the process does."""
        from threading import Thread

        session = cls(places)
        session.when_done = lambda work: Thread(target=work, args=(cls(places),), daemon=False).start()
        return session

    @property
    def config(self) -> Config:
        return self.settings.config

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
            self._atlas = ATLAS.load(self.places) if presence.is_recording(self.places) else None
            self.follow_renames()
        if not self._atlas:
            self.scan(tolerant=True)
        assert self._atlas
        return self._atlas

    def scan(self, *, tolerant: bool = False) -> list[Change]:
        from memsyncd.record.scan import scan

        self._atlas, changes = scan(self.repository, tolerant=tolerant)
        self.index.close()
        return changes + self.follow_renames()

    def follow_renames(self) -> list[Change]:
        """One that cannot be followed just now keeps its `moved` alert."""
        if not (self._atlas and self._atlas.renamed and (follow := self.on_renamed)):
            return []
        self.on_renamed = None
        try:
            with suppress(MemsyncError, OSError):
                follow(self._atlas.renamed)
            return self.scan(tolerant=True)
        finally:
            self.on_renamed = follow

    def key_for(self, path: str) -> Key:
        from memsyncd.workspace.keys import key_for

        return key_for(self.atlas, self.config, path)

    def write(
        self,
        plan: Callable[[Draft], None],
        action: Action,
        *,
        undoes: Sequence[Change] = (),
        dry_run: bool = False,
    ) -> Outcome:
        """Changes memory files, as one change to each scope."""
        from memsyncd.record.transaction import write

        def new_change(scope: str) -> Change:
            undone = tuple(change.id for change in undoes if change.scope == scope)
            change = Change.new(self.config.machine, Origin.MEMSYNC, scope, action)
            return change._replace(undoes=undone, agent=self.agent)

        outcome = write(self.repository, self.atlas, plan, action, None if dry_run else new_change)
        if outcome.changes:
            self.index.close()
            self.when_done(Session.settle)
        return outcome

    def settle(self) -> None:
        self.repository.settle()
        self.index.close()

    def look_again(self) -> None:
        """For a command that runs on: what follows sees the files as they are now."""
        self._atlas = None
        self.index.close()

    def refresh(self) -> bool:
        """For a server, before each request. Says whether anything may have changed since the last."""
        places = self.places
        seen = layout.read_ref(places.repository), *map(stamp_of, (places.file(ATLAS.name), places.config))
        if seen == self._seen and presence.is_recording(places):
            return False
        self._seen = seen
        self.reopen()
        self.settings.reload()
        self.look_again()
        return True

    def files_at(self, argument: str | None) -> Files:
        return paths.files_at(self.index, self.atlas, argument)

    def reopen(self) -> None:
        self.repository.reopen()
        self.index.close()

    def alerts(self) -> Alerts:
        from memsyncd.alerts.gather import gather

        return gather(self.index, self.atlas)
