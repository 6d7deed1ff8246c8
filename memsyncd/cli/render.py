"""Notes and changes as lines of text, and as JSON."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from memsyncd.cli.terminal import has_colour, paint, safe
from memsyncd.engine import history
from memsyncd.engine.atlas import locate
from memsyncd.engine.history import NoteEdits
from memsyncd.engine.session import Session
from memsyncd.model import Alert, Change, Origin
from memsyncd.notes.document import gist

_WORD = re.compile(r"\s+|[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+")
_FIXES = {
    "wipe": "bring them back",
    "lost-update": "bring that back",
    "returned": "remove it again",
    "secret": "erase it for good",
    "over-limit": "shorten it",
    "moved": "it has moved",
    "conflict": "take the other",
}
_CONTEXT = 30
_LONGEST_MARKED = 2000


def when(time: datetime) -> str:
    local, now = time.astimezone(), datetime.now().astimezone()
    days = (now.date() - local.date()).days
    return local.strftime("%H:%M" if days == 0 else "%a %H:%M" if 0 < days < 7 else "%Y-%m-%d")


def file_name(session: Session, key: str) -> str:
    found = locate(session.atlas.scopes, key)
    return safe(found[1].prefix + found[2] if found else key)


def title(session: Session, key: str) -> str:
    return paint(f"{safe(session.atlas.name_of(key.partition('/')[0]))} {file_name(session, key)}", bold=True)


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


def headline(session: Session, change: Change) -> str:
    parts = (f"{change.time.astimezone():%a %Y-%m-%d %H:%M:%S}", change.origin, circumstance(session, change))
    return f"{paint(history.short_id(session, change.id), 'yellow')}  {'  '.join(filter(None, parts))}"


def marked(before: str, after: str, *, brief: bool = False) -> str:
    """The new wording, with each changed stretch beside what it replaced."""
    from difflib import SequenceMatcher

    old, new = _WORD.findall(before), _WORD.findall(after)
    if max(len(old), len(new)) > _LONGEST_MARKED:
        old, new = [before], [after]
    spans: list[list[int]] = []
    for step, a, a_end, b, b_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if step == "equal":
            continue
        if spans and not "".join(new[spans[-1][3] : b]).strip():
            spans[-1][1], spans[-1][3] = a_end, b_end
        else:
            spans.append([a, a_end, b, b_end])
    pieces, done = [], 0
    for a, a_end, b, b_end in spans:
        kept = "".join(new[done:b])
        pieces.append(_lines_safe("…" + kept[-_CONTEXT:] if brief and len(kept) > 2 * _CONTEXT else kept))
        was, now = (_lines_safe("".join(words)) for words in (old[a:a_end], new[b:b_end]))
        was, now = (paint(text, colour) if text else "" for text, colour in ((was, "red"), (now, "green")))
        pieces.append(f"[{was} -> {now}]" if was and now else f"[-{was}]" if was else f"[+{now}]")
        done = b_end
    return "".join(pieces) + _lines_safe("".join(new[done:]))


def _lines_safe(text: str) -> str:
    return "\n".join(map(safe, text.split("\n")))


def _unbulleted(text: str) -> str:
    return re.sub(r"^\s*[-*+]\s+", "", text)


def one_line_each(edits: NoteEdits) -> Iterator[str]:
    yield from (paint(f"- {safe(gist(text))}", "red") for text in edits.removed)
    yield from (f"~ {marked(gist(was), gist(now), brief=True)}" for was, now in edits.edited)
    yield from (paint(f"+ {safe(gist(text))}", "green") for text in edits.added)


def in_full(edits: NoteEdits) -> Iterator[str]:
    signed = [
        *(("-", "red", _lines_safe(_unbulleted(text))) for text in edits.removed),
        *(("~", None, marked(_unbulleted(was), _unbulleted(now))) for was, now in edits.edited),
        *(("+", "green", _lines_safe(_unbulleted(text))) for text in edits.added),
    ]
    for sign, colour, text in signed:
        for number, line in enumerate(text.split("\n")):
            line = f"  {' ' if number else sign} {line}"
            yield paint(line, colour) if colour else line


def without_notes(created: bool, deleted: bool) -> str:
    return (
        "created, with no notes"
        if created
        else "deleted"
        if deleted
        else "headings, order or spacing changed"
    )


def cut(line: str, columns: int | None) -> str:
    """Cuts a line that may hold colour codes."""
    if columns is None or len(line) <= columns:
        return line
    shown = 0
    for found in re.finditer(r"\x1b\[[\d;]*m|(.)", line):
        shown += 0 if not found[1] else 2 if found[1] >= "\u2e80" else 1
        if shown >= columns:
            return line[: found.start()] + "…" + ("\x1b[0m" if has_colour() else "")
    return line


def section(session: Session, key: str, recorded: str) -> str:
    """Browso's sections start with a context's id, whose name stands in another file."""
    if not key.endswith(".json"):
        return recorded
    from memsyncd.engine.versions import contexts

    first, separator, rest = recorded.partition(" > ")
    return contexts(session, key)[0].get(first, first) + separator + rest


def alert_lines(session: Session, alert: Alert) -> Iterator[str]:
    own = alert.path in (session.places.repository, session.places.config)
    subject = "" if own else f"{session.places.shorten(alert.path)} "
    yield f"{paint('!', 'red')} {alert.kind}: {safe(subject + alert.message)}"
    if alert.id and alert.can_be_accepted:
        yield f"    {_FIXES.get(alert.kind, 'to fix it'):17} {safe(alert.hint)}"
        yield f"    {'it is as intended':17} memsync resolve {alert.id} --accept"
    else:
        yield f"    {safe(alert.hint)}"


def change_json(session: Session, change: Change) -> dict[str, Any]:
    return {
        "id": change.id,
        "time": change.time.isoformat(),
        "machine": change.machine,
        "origin": change.origin,
        "scope": session.atlas.name_of(change.scope),
        "agent": change.agent or None,
        "action": change.action or None,
        "undoes": change.undoes,
    }


def edits_json(session: Session, key: str, edits: NoteEdits, created: bool, deleted: bool) -> dict[str, Any]:
    return {
        "path": session.atlas.path_of(key),
        "status": "created" if created else "deleted" if deleted else "changed",
        "added": edits.added,
        "removed": edits.removed,
        "edited": [{"before": was, "after": now} for was, now in edits.edited],
    }
