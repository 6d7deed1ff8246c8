"""The alerts that the user has chosen to leave as they stand."""

import json
from collections.abc import Iterable

from memsyncd.disk import durable
from memsyncd.errors import Refused
from memsyncd.model import Alert
from memsyncd.places import Places
from memsyncd.store.lock import locked


def accepted(places: Places) -> dict[str, str]:
    """Each one's kind, by its id."""
    try:
        return dict(json.loads(durable.load(places.file("accepted.json")) or b"{}"))
    except (ValueError, TypeError):
        return {}


def accept(places: Places, alerts: list[Alert]) -> None:
    for alert in alerts:
        if not alert.can_be_accepted:
            raise Refused(f"that cannot be left as it is: {alert.message}", alert.hint)
    _update(places, {alert.id: alert.kind for alert in alerts}, ())


def reopen(places: Places, ids: Iterable[str]) -> None:
    _update(places, {}, ids)


def _update(places: Places, add: dict[str, str], remove: Iterable[str]) -> None:
    with locked(places.file("accepted.lock"), 30):
        kinds = accepted(places) | add
        for each in remove:
            kinds.pop(each, None)
        durable.save(places.file("accepted.json"), json.dumps(kinds).encode())
