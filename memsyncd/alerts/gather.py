"""All the alerts there are, sorted by whether they still need the user."""

from contextlib import suppress
from typing import NamedTuple

from memsyncd.alerts import accept, conditions, events, unreachable
from memsyncd.alerts.losses import losses
from memsyncd.errors import Damaged, MemsyncError, Refused
from memsyncd.index.connection import Index
from memsyncd.model import Alert, AlertKind, alert_id
from memsyncd.store import state
from memsyncd.workspace.atlas import Atlas

_RECURRING = AlertKind.OVER_LIMIT, AlertKind.UNREADABLE, AlertKind.TOO_LARGE, AlertKind.MOVED
"""Accepting one of these holds until its cause has gone and come again."""
_FINDERS = (
    events.returns,
    events.conflicts,
    events.omissions,
    events.planted,
    conditions.flaws,
    conditions.secrets,
    conditions.malformed,
    conditions.moved,
    unreachable.broken_links,
    unreachable.shared_folders,
    unreachable.left_behind,
)


class Alerts(NamedTuple):
    open: list[Alert]
    accepted: list[Alert]
    warnings: list[Alert]


def gather(index: Index, atlas: Atlas) -> Alerts:
    found, warnings = [*atlas.troubles, *conditions.own_troubles(atlas)], list[Alert]()
    accepted = state.accepted(atlas.places)
    try:
        over, warnings = conditions.over_limits(index, atlas)
        warnings += events.mends(index, atlas)
        found += losses(index, atlas, accepted)
        found += [alert for find in _FINDERS for alert in find(index, atlas)] + over
        if index.is_incomplete():
            raise Damaged("some versions cannot be read")
    except MemsyncError as error:
        kind = AlertKind.DAMAGED if isinstance(error, Damaged) else AlertKind.BAD_INDEX
        found.append(Alert(kind, atlas.places.repository, error.message, error.hint))
    found = [
        alert._replace(id=alert.id or alert_id(alert.kind, alert.path)) for alert in dict.fromkeys(found)
    ]
    ids = {alert.id for alert in found}
    if past := [each for each, kind in accepted.items() if kind in _RECURRING and each not in ids]:
        with suppress(OSError):
            accept.reopen(atlas.places, past)
    still_open = [alert for alert in found if alert.id not in accepted]
    return Alerts(still_open, [alert for alert in found if alert.id in accepted], warnings)


def pick(alerts: list[Alert], prefix: str) -> Alert:
    found = [alert for alert in alerts if prefix and alert.id.startswith(prefix.lower())]
    if len(found) != 1:
        what = "several alerts start with" if found else "no alert has the id"
        raise Refused(f"{what} {prefix}", "memsync resolve lists the alerts with their ids")
    return found[0]
