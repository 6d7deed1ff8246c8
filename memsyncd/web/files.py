"""One file: its notes as they are or were, and editing them."""

from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug import Response

from memsyncd.disk.read import current
from memsyncd.errors import MemsyncError, Refused, explain
from memsyncd.index import catalog, history
from memsyncd.index.catalog import Recorded
from memsyncd.model import Action, Key
from memsyncd.notes.note import Note
from memsyncd.notes.typed import for_typing
from memsyncd.notes.words import gist
from memsyncd.ops import edit, remember
from memsyncd.query.diff import fault
from memsyncd.query.show import state_now
from memsyncd.query.times import parse_time
from memsyncd.record.transaction import Outcome, OverLimit
from memsyncd.web import picker
from memsyncd.web.paging import page_of
from memsyncd.web.site import LARGEST, Notice, site
from memsyncd.workspace import limits
from memsyncd.workspace.traits import agent_of

views = Blueprint("files", __name__)
_PAGE = 200


class Version(NamedTuple):
    key: Key
    seq: int
    """The change that wrote it, or 0."""
    content: bytes | None

    @property
    def sum(self) -> str:
        return sha256(self.content or b"").hexdigest()[:16]

    def notes(self) -> list[Note]:
        return site().session.atlas.notes(self.key, self.content)

    def note(self, number: int) -> Note:
        notes = self.notes()
        return notes[number] if 0 <= number < len(notes) else abort(404)


def _version(key: Key, seq: int | None = None) -> Version:
    session = site().session
    edits = history.state_at(
        session.index, history.latest_seq(session.index) if seq is None else seq, site().file(key)
    )
    return (
        Version(key, edits[0].seq, session.repository.content(edits[0].after))
        if edits
        else Version(key, 0, None)
    )


def _number(name: str) -> int | None:
    number = request.values.get(name, type=int)
    return number if number is None or 0 <= number < LARGEST else abort(404)


def _base(key: Key) -> Version:
    """After a purge, the text that it took out would look like part of the user's edit."""
    base = _version(key, _number("base") or 0)
    if request.values.get("sum", base.sum) != base.sum:
        message = "a purge has rewritten the version that this began from. Nothing was written."
        raise Refused(message, "copy what you changed, and begin again")
    return base


def about(key: Key) -> dict[str, Any]:
    """What heads each of a file's views."""
    session = site().session
    held = next(iter(catalog.listed(session.index, site().file(key))), Recorded(key))
    now_is, fixed = state_now(session.atlas, held), session.atlas.traits(key)[1].history_only
    return {
        "key": key,
        "held": held,
        "now_is": now_is,
        "agent": agent_of(session.config.agents, session.atlas.scopes, key),
        "choice": picker.choice_of(session, key.scope),
        "fixed": fixed,
        "can_edit": now_is.state in ("present", "empty", "missing") and not fixed,
    }


def _notes_view(shown: Version, **more: Any) -> str:
    session, key, files = site().session, shown.key, site().file(shown.key)
    earlier, later = history.neighbours(session.index, files, shown.seq)
    unreadable = fault(session.atlas, key, shown.content)
    notes = [] if unreadable else shown.notes()
    line = _number("line")
    showing = next((n.number for n in notes if n.last_line >= line), None) if line else _number("note")
    ids = history.note_ids(session.index, files.ids[0]) if files.ids and not later else {}
    return render_template(
        "file.html",
        **about(key),
        shown=shown,
        change=shown.seq and history.at_seq(session.index, shown.seq).change,
        earlier=earlier,
        later=later,
        fault=unreadable,
        page=page_of(notes, _PAGE, showing),
        showing=showing,
        has_nested=any(note.parent == showing for note in notes),
        takes_notes=session.atlas.format(key).takes_notes,
        ids=ids,
        unloaded={} if unreadable else limits.unloaded(session.atlas, key, shown.content or b""),
        **more,
    )


@views.get("/file/<int:file>")
def file(file: int) -> str:
    key, seq = site().key_of(file), _number("at")
    if when := request.args.get("when"):
        index, moment = site().session.index, parse_time(when, datetime.now().astimezone(), end_of_day=True)
        then = history.state_then(index, history.point_at(index, moment), site().file(key))
        seq = then[0].seq if then else 0
    return _notes_view(_version(key, seq), is_past=seq is not None)


@views.get("/file/<int:file>/<any(edit, delete):mode>")
def editor(file: int, mode: str) -> str | Response:
    shown, number = _version(site().key_of(file), _number("base")), _number("note")
    if "sum" not in request.args:
        # Going back, a browser loads the address again and puts the old draft in it, so it names the base.
        return redirect(url_for(".editor", file=file, mode=mode, base=shown.seq, sum=shown.sum, note=number))
    if number is not None:
        return _notes_view(shown, mode=mode, draft=shown.note(number).text)
    return render_template(
        "editor.html", **about(shown.key), shown=shown, draft=for_typing(shown.content or b"")
    )


def _write(key: Key, *, dry_run: bool) -> Outcome:
    session, text, number = site().session, request.form.get("text", ""), _number("note")
    if request.form.get("mode") == "add":
        notes = remember.new_notes(session, key, text, None, distill=False)
        return remember.remember(session, key, notes, dry_run=dry_run).outcome
    base, seen = _base(key), _number("overruling")
    if number is None:
        edited = edit.with_text(session, key, base.content, text)
    elif text.strip():
        edited = edit.with_note(session, key, base.content or b"", base.note(number), text)
    else:
        raise Refused("that would leave the note empty", "to remove it, cancel and choose Delete")
    overruling = None if seen is None else _version(key, seen).content or b""
    return edit.save(session, key, base.content, edited, overruling=overruling, dry_run=dry_run)


@views.post("/file/<int:file>/check")
def check(file: int) -> dict[str, Any]:
    """How the file would be after this draft. Only a hard limit turns Save off."""
    session, key, blocked = site().session, site().key_of(file), False
    try:
        changed = _write(key, dry_run=True).files
        after = changed[0].after if changed else current(session.atlas.path_of(key))
        usage = limits.usage(session.atlas, key, after or b"")
    except OverLimit as error:
        usage, blocked = error.usage, True
    except MemsyncError:
        usage = None
    said = f"{usage}{'. That is over the limit, so it cannot be saved.' if blocked else ''}" if usage else ""
    return {"blocked": blocked, "share": usage and usage.share, "said": said}


@views.post("/file/<int:file>/save")
def save(file: int) -> Response | tuple[str, int]:
    key, number = site().key_of(file), _number("note")
    try:
        outcome = _write(key, dry_run=False)
    except (MemsyncError, OSError) as raised:
        site().session.refresh()
        page = render_template(
            "editor.html",
            **about(key),
            shown=_version(key, _number("base") or 0),
            draft=request.form.get("text", ""),
            error=explain(raised),
            conflicts=getattr(raised, "conflicts", ()),
            now=(now := _version(key)),
            now_text=for_typing(now.content or b""),
        )
        return page, 409
    if request.form.get("mode") == "add":
        number = max(len(_version(key).notes()) - 1, 0)
    elif number is not None:
        number = _place_now(key, request.form["text"], number)
    anchor = None if number is None else f"note-{number}"
    return site().wrote(outcome, "Saved", ".file", file=file, note=number, _anchor=anchor)


def _place_now(key: Key, text: str, was: int) -> int:
    """What was written meanwhile may have shifted the note."""
    said = gist(text)
    places = (note.number for note in _version(key).notes() if note.words == said)
    return min(places, key=lambda place: abs(place - was), default=was)


@views.post("/file/<int:file>/delete")
def delete(file: int) -> Response:
    key, number = site().key_of(file), _number("note") or 0
    session, base = site().session, _base(key)
    without = edit.with_note(session, key, base.content or b"", base.note(number), "")
    try:
        outcome = edit.save(session, key, base.content, without, action=Action.FORGET)
    except edit.Collided:
        said = Notice("That note has just been changed, so nothing was deleted.")
        return site().say(said, ".file", file=file, note=number)
    return site().wrote(
        outcome, "Deleted", ".file", file=file, note=number, _anchor=f"note-{max(number - 1, 0)}"
    )
