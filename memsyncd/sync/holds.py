"""The open alerts that keep a file from going out."""

from memsyncd.alerts.gather import gather
from memsyncd.index import unsent
from memsyncd.model import AlertKind
from memsyncd.session import Session

_HOLDS = {
    AlertKind.WIPE: "it lost many notes",
    AlertKind.LOST_UPDATE: "it was saved from an older copy",
    AlertKind.RETURNED: "a removed note is back in it",
    AlertKind.UNREADABLE: "it cannot be read",
    AlertKind.TOO_LARGE: "it is too large",
}


def holds(session: Session) -> dict[str, str]:
    """The reason, by path. What came from the remote cannot be kept from it."""
    return {
        path: f"{_HOLDS[alert.kind]}; see memsync resolve {alert.id}"
        for alert in gather(session.index, session.atlas).open
        if alert.kind in _HOLDS and not any(unsent.came_by_sync(session.index, c) for c in alert.changes)
        for path in alert.files or (alert.path,)
    }
