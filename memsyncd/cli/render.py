"""Notes and changes as lines of text, and as JSON."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from memsyncd.alerts.messages import FIXES
from memsyncd.cli.terminal import has_colour, paint
from memsyncd.index import history
from memsyncd.index.history import NoteEdits
from memsyncd.model import Alert, Change, Key
from memsyncd.notes import bullets
from memsyncd.notes.document import gist
from memsyncd.notes.inert import lines_safe, safe
from memsyncd.query import phrases
from memsyncd.session import Session

_CONTEXT = 30


def when(time: datetime) -> str:
    local, now = time.astimezone(), datetime.now().astimezone()
    days = (now.date() - local.date()).days
    return local.strftime("%H:%M" if days == 0 else "%a %H:%M" if 0 < days < 7 else "%Y-%m-%d")


def title(session: Session, key: Key) -> str:
    return paint(f"{safe(session.atlas.name_of(key.scope))} {safe(key.path)}", bold=True)


def headline(session: Session, change: Change) -> str:
    parts = (
        f"{change.time.astimezone():%a %Y-%m-%d %H:%M:%S}",
        change.origin,
        phrases.circumstance(session.index, change),
    )
    return f"{paint(history.short_id(session.index, change.id), 'yellow')}  {'  '.join(filter(None, parts))}"


def marked(before: str, after: str, *, brief: bool = False) -> str:
    """The new wording, with each changed stretch beside what it replaced."""
    from memsyncd.notes.marking import stretches

    pieces = []
    for kept, was, now in stretches(before, after):
        is_long = brief and (was or now) and len(kept) > 2 * _CONTEXT
        pieces.append(lines_safe("…" + kept[-_CONTEXT:] if is_long else kept))
        was, now = (text and paint(lines_safe(text), hue) for text, hue in ((was, "red"), (now, "green")))
        pieces.append(f"[{was} -> {now}]" if was and now else f"[-{was}]" if was else now and f"[+{now}]")
    return "".join(pieces)


def _unbulleted(text: str) -> str:
    return re.sub(rf"^\s*{bullets.SIGN}\s+", "", text)


def one_line_each(edits: NoteEdits) -> Iterator[str]:
    yield from (paint(f"- {safe(gist(text))}", "red") for text in edits.removed)
    yield from (f"~ {marked(gist(was), gist(now), brief=True)}" for was, now in edits.edited)
    yield from (paint(f"+ {safe(gist(text))}", "green") for text in edits.added)


def in_full(edits: NoteEdits) -> Iterator[str]:
    signed = [
        *(("-", "red", lines_safe(_unbulleted(text))) for text in edits.removed),
        *(("~", None, marked(_unbulleted(was), _unbulleted(now))) for was, now in edits.edited),
        *(("+", "green", lines_safe(_unbulleted(text))) for text in edits.added),
    ]
    for sign, colour, text in signed:
        for number, line in enumerate(text.split("\n")):
            line = f"  {' ' if number else sign} {line}"
            yield paint(line, colour) if colour else line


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


def alert_lines(session: Session, alert: Alert) -> Iterator[str]:
    own = alert.path in (session.places.repository, session.places.config)
    subject = "" if own else f"{session.places.shorten(alert.path)} "
    yield f"{paint('!', 'red')} {alert.kind}: {safe(subject + alert.message)}"
    if alert.id and alert.can_be_accepted:
        yield f"    {FIXES.get(alert.kind, 'to fix it'):17} {safe(alert.hint)}"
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


def edits_json(session: Session, key: Key, edits: NoteEdits, created: bool, deleted: bool) -> dict[str, Any]:
    return {
        "path": session.atlas.path_of(key),
        "status": "created" if created else "deleted" if deleted else "changed",
        "added": edits.added,
        "removed": edits.removed,
        "edited": [{"before": was, "after": now} for was, now in edits.edited],
    }
