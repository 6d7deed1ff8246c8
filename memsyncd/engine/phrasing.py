"""The phrases in which every face speaks of changes and sections."""

from memsyncd.engine import history
from memsyncd.engine.session import Session
from memsyncd.model import Change, Origin
from memsyncd.notes.inert import safe

STALE_CONVERSATIONS = "Open conversations keep the old text until they restart."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def circumstance(session: Session, change: Change) -> str:
    return " ".join(filter(None, (_how(session, change), change.agent and f"by {safe(change.agent)}")))


def _how(session: Session, change: Change) -> str:
    if change.undoes:
        return "undoes " + " ".join(history.short_id(session, undone) for undone in change.undoes[:3])
    if change.origin is Origin.SYNC and change.action not in ("rejoin", "rename"):
        return f"on {safe(change.machine)}"
    if change.action == "first":
        return "first seen"
    return {Origin.OFFLINE: "while stopped", Origin.CHECKOUT: "git checkout"}.get(
        change.origin, safe(change.action)
    )


def without_notes(created: bool, deleted: bool) -> str:
    if created:
        return "created, with no notes"
    return "deleted" if deleted else "headings, order or spacing changed"


def section(session: Session, key: str, recorded: str) -> str:
    """Browso's sections start with a context's id, whose name stands in another file."""
    if not key.endswith(".json"):
        return recorded
    from memsyncd.engine.versions import contexts

    first, separator, rest = recorded.partition(" > ")
    return contexts(session, key)[0].get(first, first) + separator + rest
