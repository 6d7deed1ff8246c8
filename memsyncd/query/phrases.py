"""The phrases in which every face speaks of changes and sections."""

from collections.abc import Sequence

from memsyncd.index import history
from memsyncd.index.connection import Index
from memsyncd.model import Action, Change, Key, Origin
from memsyncd.notes.inert import safe
from memsyncd.workspace import contexts
from memsyncd.workspace.atlas import Atlas

STALE_CONVERSATIONS = "Open conversations keep the old text until they restart."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def circumstance(index: Index, change: Change) -> str:
    return " ".join(filter(None, (_how(index, change), change.agent and f"by {safe(change.agent)}")))


def _how(index: Index, change: Change) -> str:
    if change.undoes:
        return "undoes " + " ".join(history.short_id(index, undone) for undone in change.undoes[:3])
    if change.origin is Origin.SYNC and change.action not in (Action.REJOIN, Action.RENAME):
        return f"on {safe(change.machine)}"
    if change.action is Action.FIRST:
        return "first seen"
    return {Origin.OFFLINE: "while stopped", Origin.CHECKOUT: "git checkout"}.get(
        change.origin, change.action
    )


def without_notes(created: bool, deleted: bool) -> str:
    if created:
        return "created, with no notes"
    return "deleted" if deleted else "headings, order or spacing changed"


def section(atlas: Atlas, key: Key, recorded: str) -> str:
    """Browso's sections start with a context's id, whose name is in another file."""
    first, separator, rest = recorded.partition(" > ")
    return contexts.of_browso(atlas, key)[0].get(first, first) + separator + rest


def listed(lines: Sequence[str], most: int, more: str = "and {} more") -> list[str]:
    return [*lines[:most], more.format(f"{len(lines) - most:,}")] if len(lines) > most else list(lines)
