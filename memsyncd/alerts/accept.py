"""The alerts that the user has chosen to leave as they are."""

from collections.abc import Iterable

from memsyncd.errors import Refused
from memsyncd.model import Alert
from memsyncd.places import Places
from memsyncd.store.lock import locked
from memsyncd.store.state import ACCEPTED


def accept(places: Places, alerts: list[Alert]) -> None:
    for alert in alerts:
        if not alert.can_be_accepted:
            raise Refused(f"that cannot be left as it is: {alert.message}", alert.hint)
    _update(places, {each: alert.kind for alert in alerts for each in (alert.id, *alert.parts)}, ())


def reopen(places: Places, ids: Iterable[str]) -> None:
    _update(places, {}, ids)


def _update(places: Places, add: dict[str, str], remove: Iterable[str]) -> None:
    with locked(places.file("accepted.lock"), 30):
        kinds = (ACCEPTED.load(places) or {}) | add
        for each in remove:
            kinds.pop(each, None)
        ACCEPTED.save(places, kinds)
