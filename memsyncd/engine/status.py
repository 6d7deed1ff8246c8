"""Is it recording, and what needs the user."""

from typing import NamedTuple
from zlib import crc32

from memsyncd.engine.session import Session
from memsyncd.errors import Damaged, MemsyncError
from memsyncd.model import Alert
from memsyncd.store import presence
from memsyncd.store.presence import Pulse


class Status(NamedTuple):
    daemon: Pulse | None
    files: int
    scopes: int
    alerts: list[Alert]

    @property
    def recording(self) -> bool:
        return bool(self.daemon and self.daemon.recording)


def status(session: Session) -> Status:
    atlas, repository = session.atlas, session.places.repository
    daemon = presence.pulse(session.places)
    alerts = list(atlas.troubles)
    if daemon:
        alerts += [Alert("not-recording", repository, message, hint) for message, hint in daemon.failures]
    try:
        if session.index.value("SELECT value FROM meta WHERE name = 'damaged'"):
            raise Damaged("some versions cannot be read")
    except MemsyncError as error:
        alerts.append(
            Alert("damaged" if isinstance(error, Damaged) else "index", repository, error.message, error.hint)
        )
    return Status(daemon, atlas.files, atlas.filled_scopes, [identified(alert) for alert in alerts])


def identified(alert: Alert) -> Alert:
    name = f"{alert.kind} {alert.path}".encode(errors="replace")
    return alert if alert.id else alert._replace(id=f"{crc32(name):08x}"[:6])
