"""The phrases in which every front end speaks of changes and sections."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence

from memsyncd.agents.table import WORKSPACE
from memsyncd.index import history
from memsyncd.index.connection import Index
from memsyncd.index.history import FileEdit
from memsyncd.model import SINGLE, Action, Change, Key, Location, NoteEdit, Origin
from memsyncd.notes.inert import safe
from memsyncd.notes.words import gist
from memsyncd.store.sync_state import Listing
from memsyncd.workspace import contexts
from memsyncd.workspace.atlas import Atlas

_NAMED_NOTES = 3
STALE_CONVERSATIONS = "Open conversations keep the old text until they restart."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def circumstance(index: Index, change: Change) -> str:
    return " ".join(filter(None, (_how(index, change), change.agent and f"by {safe(change.agent)}")))


def _how(index: Index, change: Change) -> str:
    if change.action is Action.CONFLICT:
        return f"conflict settled on {safe(change.machine)}"
    if change.action is Action.MEND and change.undoes:
        return f"merged in again, after the stale save {history.short_id(index, change.undoes[0])}"
    if change.action in (Action.JOIN, Action.OMIT):
        return "joining the remote"
    if change.undoes:
        return "undoes " + " ".join(history.short_id(index, undone) for undone in change.undoes[:3])
    if change.origin is Origin.SYNC and change.action not in (Action.REJOIN, Action.RENAME):
        return f"on {safe(change.machine)}"
    if change.action is Action.FIRST:
        return "first seen"
    return {Origin.OFFLINE: "while stopped", Origin.CHECKOUT: "git checkout"}.get(
        change.origin, change.action
    )


def whereabouts(scope: Listing) -> str:
    """What a published scope needs, to be on this machine."""
    if scope.url:
        return f"{f'the folder {scope.folder} of ' if scope.folder else ''}a clone of {scope.url}"
    if scope.layout in (WORKSPACE, SINGLE):
        return "a folder that is tracked under that name"
    return "its agent's folder" if scope.layout else "a folder that an older release has not named"


def without_notes(created: bool, deleted: bool) -> str:
    if created:
        return "created, with no notes"
    return "deleted" if deleted else "order, layout or front matter changed"


def section(atlas: Atlas, key: Key, recorded: str) -> str:
    """Browso's sections start with a context's id, whose name is in another file."""
    first, separator, rest = recorded.partition(" > ")
    return contexts.of_browso(atlas, key)[0].get(first, first) + separator + rest


def listed(lines: Sequence[str], most: int, more: str = "and {} more") -> list[str]:
    return [*lines[:most], more.format(f"{len(lines) - most:,}")] if len(lines) > most else list(lines)


def destinations(atlas: Atlas, edits: Sequence[NoteEdit]) -> list[str]:
    """Where a file's notes went, a line for each other file."""
    moves = Counter(edit.move for edit in edits if edit.move and edit.after is None)
    names = Counter(file_name(atlas, move[1].key, move[0].key) for move in moves.elements())
    return [f"{count(number, 'note')} moved to {name}" for name, number in names.items()]


def origin(atlas: Atlas, move: tuple[Location, Location]) -> str:
    was, now = move
    if was.key != now.key:
        return f"from {file_name(atlas, was.key, now.key)}"
    headings = [safe(section(atlas, *each).rpartition(" > ")[2]) for each in move]
    if headings[0] == headings[1]:
        return "under another parent"
    return "from " + " to ".join(f'"{heading}"' if heading else "the top" for heading in headings)


def file_name(atlas: Atlas, key: Key, beside: Key | None = None) -> str:
    """A name that can be given back as PATH. Beside a file of the same scope, it leaves out the scope."""
    return safe(
        key.path if beside and beside.scope == key.scope else f"{atlas.name_of(key.scope)} {key.path}"
    )


def edits_json(edits: Sequence[NoteEdit], name_of: Callable[[Key], str]) -> dict[str, list[object]]:
    found: dict[str, list[object]] = {
        name: [] for name in ("added", "removed", "edited", "moved", "moved_out")
    }
    for before, after, is_reworded, move, _ in edits:
        if move and after is None:
            found["moved_out"].append({"text": before, "to": name_of(move[1].key)})
        elif move:
            sections = {"from_section": move[0].section, "section": move[1].section}
            found["moved"].append({"text": after, "from": name_of(move[0].key)} | sections)
        if is_reworded:
            found["edited"].append({"before": before, "after": after})
        elif not move:
            found["added" if before is None else "removed"].append(after if before is None else before)
    return found


def new_name(atlas: Atlas, edit: FileEdit) -> str:
    new = edit.renamed_to
    if not new:
        return "now recorded under another name"
    name = file_name(atlas, new, edit.key)
    return f"renamed to {name}" if new.scope == edit.key.scope else f"now recorded as {name}"


def named(*texts: str) -> str:
    shown = [f'"{said[:79]}…"' if len(said) > 80 else f'"{said}"' for said in map(gist, texts[:_NAMED_NOTES])]
    return ", ".join(shown) + (f" and {len(texts) - len(shown):,} more" if len(texts) > len(shown) else "")


def quoted_words(text: str) -> str:
    """Picks a note by the longest stretch of it that survives being printed and pasted."""
    stretches = "".join(c if c.isprintable() else "\n" for c in gist(text)).split("\n")
    return shlex.quote(max(stretches, key=len)[:200].strip())
