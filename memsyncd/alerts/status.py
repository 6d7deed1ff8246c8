"""Is it recording, and what needs the user."""

from typing import NamedTuple

from memsyncd.alerts.gather import gather
from memsyncd.index import catalog, unsent
from memsyncd.index.connection import Index
from memsyncd.model import Alert, AlertKind
from memsyncd.query.marks import has_unreviewed
from memsyncd.store import presence, sync_state
from memsyncd.store.presence import Pulse
from memsyncd.store.sync_state import SyncStatus
from memsyncd.workspace.atlas import Atlas


class Status(NamedTuple):
    daemon: Pulse | None
    files: int
    scopes: int
    alerts: list[Alert]
    warnings: list[Alert]
    sync: SyncStatus | None
    unsent: int
    has_unreviewed: bool

    @property
    def recording(self) -> bool:
        return bool(self.daemon and self.daemon.recording)

    @property
    def is_synced(self) -> bool:
        """Whether every note that should sync has gone out, and every one that was fetched has come in."""
        sync = self.sync
        return not (sync and (self.unsent or sync.held or sync.blocked or sync.failure or sync.push_failure))


def status(index: Index, atlas: Atlas) -> Status:
    found, sync = gather(index, atlas), sync_state.status(atlas.places) if atlas.remote else None
    waiting = _unsent(index, atlas, sync) if sync else 0
    is_readable = all(alert.kind not in (AlertKind.BAD_INDEX, AlertKind.DAMAGED) for alert in found.open)
    is_news = is_readable and has_unreviewed(index)
    daemon = presence.pulse(atlas.places)
    return Status(
        daemon, atlas.files, atlas.filled_scopes, found.open, found.warnings, sync, waiting, is_news
    )


def _unsent(index: Index, atlas: Atlas, sync: SyncStatus) -> int:
    """The changes that sync has not yet looked at."""
    links, listed = sync_state.links(atlas.places), {each.path for each in (*sync.excluded, *sync.blocked)}
    return sum(
        unsent.count_after(
            index, scope.id, (links[scope.id].upto or links[scope.id].seen) if scope.id in links else ""
        )
        for scope in atlas.active
        if not (scope.id in atlas.absent or scope.local or scope.place in listed)
        and (scope.id in links or catalog.filled_files(index, scope))
    )
