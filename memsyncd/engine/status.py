"""Is it recording, and what needs the user."""

from typing import NamedTuple

from memsyncd.engine.alerts.gathering import gather
from memsyncd.engine.session import Session
from memsyncd.engine.sync import state
from memsyncd.engine.sync.state import Standing
from memsyncd.model import Alert
from memsyncd.store import presence
from memsyncd.store.presence import Pulse


class Status(NamedTuple):
    daemon: Pulse | None
    files: int
    scopes: int
    alerts: list[Alert]
    warnings: list[Alert]
    sync: Standing | None
    unsent: int

    @property
    def recording(self) -> bool:
        return bool(self.daemon and self.daemon.recording)


def status(session: Session) -> Status:
    found, atlas = gather(session), session.atlas
    standing = state.load_standing(session.places) if atlas.remote else None
    unsent = _unsent(session, standing) if standing else 0
    daemon = presence.pulse(session.places)
    return Status(daemon, atlas.files, atlas.filled_scopes, found.open, found.warnings, standing, unsent)


def _unsent(session: Session, standing: Standing) -> int:
    """The changes that sync has not yet looked at."""
    after = "coalesce((SELECT min(seq) FROM changes WHERE id = ?), 0)"
    query = f"SELECT count(*) FROM changes WHERE seq > {after} AND scope = ? AND origin != 'sync'"
    scopes, links = session.atlas.scopes, state.load_links(session.places)
    apart = {left.path for left in standing.apart}
    idle = session.atlas.retired | session.atlas.absent
    active = (
        s
        for s in links
        if s in scopes and s not in idle and not scopes[s].local and scopes[s].root not in apart
    )
    return sum(session.index.value(query, (links[scope].upto, scope)) for scope in active)
