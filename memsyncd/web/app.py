"""The application, and what every view shares."""

from datetime import date, datetime
from hashlib import sha256
from typing import Any

import humanize
from flask import Flask, render_template, request, url_for
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from memsyncd.alerts.messages import FIXES
from memsyncd.alerts.status import status
from memsyncd.errors import MemsyncError, explain
from memsyncd.index import history
from memsyncd.model import Key
from memsyncd.notes.inert import lines_safe
from memsyncd.notes.marking import stretches
from memsyncd.notes.typed import unbulleted
from memsyncd.notes.words import gist, title_of
from memsyncd.query import phrases
from memsyncd.session import Session
from memsyncd.web import alerts, files, picker, revert, scopes
from memsyncd.web import history as timeline
from memsyncd.web.site import Site, site


def create(session: Session) -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_FORM_MEMORY_SIZE=None, SEND_FILE_MAX_AGE_DEFAULT=86400)
    app.extensions["site"] = state = Site(session)
    for views in (scopes, files, timeline, revert, alerts):
        app.register_blueprint(views.views)
    app.add_url_rule("/pulse", view_func=pulse)
    app.before_request(_refresh)
    app.context_processor(_frame)
    for kind in (MemsyncError, OSError, HTTPException):
        app.register_error_handler(kind, _failed)
    templates = app.jinja_env
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.finalize = lambda value: (
        lines_safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value
    )
    templates.filters.update(
        size=humanize.naturalsize,
        counted=phrases.count,
        day=_day,
        title_of=title_of,
        gist=gist,
        ago=lambda seconds: humanize.naturaltime(datetime.fromtimestamp(seconds)),
        plain=lambda text: unbulleted(text.strip()),
        sentence=lambda text: text[:1].upper() + text[1:].removesuffix(".") + ".",
        typed=lambda text: Markup("\n") + text,  # A text box drops its first line break.
    )
    templates.globals.update(
        FIXES=FIXES,
        stretches=stretches,
        without_notes=phrases.without_notes,
        origin=lambda move: phrases.origin(session.atlas, move),
        file_name=lambda key, beside: phrases.file_name(session.atlas, key, beside),
        id_of=state.id_of,
        file_url=lambda key, **values: url_for("files.file", file=state.id_of(key), **values),
        shorten=session.places.shorten,
        path_of=lambda key: session.atlas.shown(key),
        scope_name=lambda key: session.atlas.name_of(Key(key).scope),
        short_id=lambda change: history.short_id(session.index, change),
        circumstance=lambda change: phrases.circumstance(session.index, change),
        section=lambda key, recorded: phrases.section(session.atlas, key, recorded),
    )
    for name in templates.list_templates():
        templates.get_template(name)
    return app


def _refresh() -> None:
    if request.endpoint != "static":
        site().session.refresh()


def _version(report: Any) -> str:
    """Differs once anything that a view shows has changed."""
    session = site().session
    shown = history.latest_seq(session.index), session.atlas, report.recording, report[1:]
    return sha256(ascii(shown).encode()).hexdigest()[:16]


def pulse() -> str:
    return _version(status(site().session.index, site().session.atlas))


def _frame() -> dict[str, Any]:
    session, said = site().session, request.args.get("said", 0, type=int)
    report = status(session.index, session.atlas)
    return {
        "report": report,
        "version": _version(report),
        "groups": picker.groups(session),
        "notice": site().notices[said - 1] if 0 < said <= len(site().notices) else None,
    }


def _failed(raised: Exception) -> tuple[str, int]:
    if isinstance(raised, MemsyncError | OSError):
        error, code = explain(raised), 409
    else:
        error, code = (
            MemsyncError("there is no such page", "go back, and reload"),
            getattr(raised, "code", 404),
        )
    return render_template("failed.html", error=error), code


def _day(time: datetime) -> str:
    day = time.astimezone().date()
    return {0: "Today", 1: "Yesterday"}.get((date.today() - day).days) or f"{day:%A}, {day.day} {day:%B %Y}"
