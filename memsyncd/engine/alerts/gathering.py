"""All the alerts there are, sorted by whether they still need the user."""

from contextlib import suppress
from typing import NamedTuple

from memsyncd.engine.alerts import acceptance, conditions, events
from memsyncd.engine.alerts.naming import alert_id
from memsyncd.engine.session import Session
from memsyncd.errors import Damaged, MemsyncError, Refused
from memsyncd.model import Alert

_RECURRING = ("over-limit", "unreadable", "too-large", "moved")
"""Accepting one of these holds until its cause has gone and come again."""
_FINDERS = (
    events.losses,
    events.returns,
    events.conflicts,
    conditions.secrets,
    conditions.malformed,
    conditions.moved,
)


class Alerts(NamedTuple):
    open: list[Alert]
    accepted: list[Alert]
    warnings: list[Alert]


def gather(session: Session) -> Alerts:
    found, warnings = [*session.atlas.troubles, *conditions.own_troubles(session)], list[Alert]()
    try:
        over, warnings = conditions.over_limits(session)
        found += [alert for find in _FINDERS for alert in find(session)] + over
        if session.index.value("SELECT value FROM meta WHERE name = 'damaged'"):
            raise Damaged("some versions cannot be read")
    except MemsyncError as error:
        kind = "damaged" if isinstance(error, Damaged) else "index"
        found.append(Alert(kind, session.places.repository, error.message, error.hint))
    found = [
        alert._replace(id=alert.id or alert_id(alert.kind, alert.path)) for alert in dict.fromkeys(found)
    ]
    accepted, ids = acceptance.accepted(session.places), {alert.id for alert in found}
    if past := [each for each, kind in accepted.items() if kind in _RECURRING and each not in ids]:
        with suppress(OSError):
            acceptance.reopen(session.places, past)
    still_open = [alert for alert in found if alert.id not in accepted]
    return Alerts(still_open, [alert for alert in found if alert.id in accepted], warnings)


def pick(alerts: list[Alert], prefix: str) -> Alert:
    found = [alert for alert in alerts if prefix and alert.id.startswith(prefix.lower())]
    if len(found) != 1:
        what = "several alerts start with" if found else "no alert has the id"
        raise Refused(f"{what} {prefix}", "memsync resolve lists the alerts with their ids")
    return found[0]
