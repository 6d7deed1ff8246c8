"""Is it recording, and what needs the user."""

from typing import NamedTuple

from memsyncd.engine import alerts
from memsyncd.engine.session import Session
from memsyncd.model import Alert
from memsyncd.store import presence
from memsyncd.store.presence import Pulse


class Status(NamedTuple):
    daemon: Pulse | None
    files: int
    scopes: int
    alerts: list[Alert]
    warnings: list[Alert]

    @property
    def recording(self) -> bool:
        return bool(self.daemon and self.daemon.recording)


def status(session: Session) -> Status:
    found, atlas = alerts.gather(session), session.atlas
    return Status(
        presence.pulse(session.places), atlas.files, atlas.filled_scopes, found.open, found.warnings
    )
