"""Notes and changes as lines of text, and as JSON."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from memsyncd.alerts.messages import FIXES
from memsyncd.cli.terminal import has_colour, paint
from memsyncd.index import history
from memsyncd.index.history import FileEdit
from memsyncd.model import Alert, Change, Key, NoteEdit
from memsyncd.notes import bullets
from memsyncd.notes.inert import lines_safe, safe
from memsyncd.notes.words import gist
from memsyncd.query import phrases
from memsyncd.session import Session
from memsyncd.store.sync_state import Listing

_CONTEXT = 30


def when(time: datetime) -> str:
    local, now = time.astimezone(), datetime.now().astimezone()
    days = (now.date() - local.date()).days
    return local.strftime("%H:%M" if days == 0 else "%a %H:%M" if 0 < days < 7 else "%Y-%m-%d")


def title(session: Session, key: Key) -> str:
    return paint(phrases.file_name(session.atlas, key), bold=True)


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


def _signed(
    session: Session, edits: Sequence[NoteEdit], brief: bool
) -> Iterator[tuple[str, str | None, str]]:
    """Each edit's sign, colour and text."""
    plain, escape = (gist, safe) if brief else (_unbulleted, lines_safe)
    for before, after, is_reworded, move, _ in edits:
        origin = paint(f"  ({phrases.origin(session.atlas, move)})", dim=True) if move and after else ""
        if is_reworded and before and after:
            yield "~", None, marked(plain(before), plain(after), brief=brief) + origin
        elif after is not None:
            yield (">", None, escape(plain(after)) + origin) if move else ("+", "green", escape(plain(after)))
        elif not move:
            yield "-", "red", escape(plain(before or ""))
    yield from ((">", None, line) for line in phrases.destinations(session.atlas, edits))


def one_line_each(session: Session, edits: Sequence[NoteEdit]) -> Iterator[str]:
    for sign, colour, text in _signed(session, edits, brief=True):
        yield paint(f"{sign} {text}", colour) if colour else f"{sign} {text}"


def in_full(session: Session, edits: Sequence[NoteEdit]) -> Iterator[str]:
    for sign, colour, text in _signed(session, edits, brief=False):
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
    if alert.id and alert.can_be_accepted and not alert.hint.endswith("--accept"):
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


def edits_json(
    session: Session, key: Key, edits: Sequence[NoteEdit], created: bool, deleted: bool
) -> dict[str, Any]:
    status = "created" if created else "deleted" if deleted else "changed"
    return {"path": session.atlas.path_of(key), "status": status} | phrases.edits_json(
        edits, session.atlas.path_of
    )


def recorded_json(session: Session, edit: FileEdit) -> dict[str, Any]:
    found = edits_json(
        session, edit.key, history.note_edits(session.index, edit), not edit.before, not edit.after
    )
    return found | {"renamed_to": session.atlas.path_of(edit.renamed_to)} if edit.renamed_to else found


def listings_json(listings: Sequence[Listing]) -> list[dict[str, Any]]:
    return [{"name": each.name, "url": each.url or None, "folder": each.folder} for each in listings]
