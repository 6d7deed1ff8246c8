"""What open alerts keep from going out: a doubtful change or, where nothing can be made of it, a file."""

from typing import NamedTuple

from memsyncd.alerts.gather import gather
from memsyncd.index import history, wordings
from memsyncd.model import Action, AlertKind, Key, Origin
from memsyncd.session import Session

_DOUBTS = {
    AlertKind.WIPE: "lost many notes",
    AlertKind.LOST_UPDATE: "was saved from an older copy",
    AlertKind.RETURNED: "brought back a removed note",
    AlertKind.HIDDEN: "has hidden characters",
    AlertKind.PLANTED: "added a line that appeared in many scopes",
    AlertKind.MARKERS: "has conflict markers",
    AlertKind.UNUSABLE: "made it unusable",
}
_FAULTS = {AlertKind.UNREADABLE: "it cannot be read", AlertKind.TOO_LARGE: "it is too large"}


class Holds(NamedTuple):
    changes: set[int]
    touched: dict[Key, str]
    """The files of those changes, with the reason."""
    files: dict[str, str]
    """The files that are held whole, by path."""


def holds(session: Session) -> Holds:
    """What came from the remote cannot be kept from it."""
    index, found = session.index, Holds(set(), {}, {})
    for alert in gather(index, session.atlas).open:
        see = f"see memsync resolve {alert.id}"
        changes = [part for change in alert.changes for part in history.parts_of(index, change)]
        own = [each for each in changes if each.change.origin is not Origin.SYNC]
        if alert.kind in _FAULTS and own == changes:
            found.files[alert.path] = f"{_FAULTS[alert.kind]}; {see}"
        for seq, change in own if alert.kind in _DOUBTS else ():
            if change.action is Action.FIRST:
                found.files[alert.path] = f"it {_DOUBTS[alert.kind]}; {see}"
            else:
                _hold(
                    session,
                    found,
                    seq,
                    f"{change.short_id} {_DOUBTS[alert.kind]}, and later changes go out; {see}",
                )
    return found


def _hold(session: Session, found: Holds, seq: int, reason: str) -> None:
    """Other machines would lose a note that moved into a held change, if its removal went out alone."""
    if seq in found.changes:
        return
    found.changes.add(seq)
    for edit in history.edits_of(session.index, seq):
        found.touched[edit.key] = reason
        for old, _ in wordings.moves_between_files(session.index, edit) if edit.moved else ():
            _hold(session, found, old.died or seq, reason)
