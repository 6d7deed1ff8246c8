"""Alerts with their fixes, and sync."""

from contextlib import suppress

from flask import Blueprint, abort, render_template, request
from werkzeug import Response

from memsyncd.alerts.accept import accept as accept_alerts
from memsyncd.alerts.accept import reopen as reopen_alerts
from memsyncd.alerts.gather import pick
from memsyncd.alerts.messages import FIXES
from memsyncd.errors import Refused
from memsyncd.model import Alert, AlertKind, Key
from memsyncd.ops import purge
from memsyncd.ops.fix import write_for
from memsyncd.ops.track import track
from memsyncd.sync import run
from memsyncd.web.paging import page_of
from memsyncd.web.revert import Answer, confirmed
from memsyncd.web.site import Notice, site

views = Blueprint("alerts", __name__)


def _key(alert: Alert) -> Key | None:
    with suppress(Refused):
        return site().session.key_for(alert.path)
    return None


def _can_fix(alert: Alert) -> bool:
    is_found = alert.kind is AlertKind.MOVED and alert.subjects
    return bool(alert.kind is AlertKind.SECRET or is_found or write_for(site().session, alert))


@views.get("/alerts")
def alerts() -> str:
    found = site().session.alerts()
    page = page_of(found.open, 30)
    return render_template(
        "alerts.html",
        page=page._replace(items=[(alert, _key(alert), _can_fix(alert)) for alert in page.items]),
        near=[(warning, _key(warning)) for warning in found.warnings],
        remote=site().session.atlas.remote,
    )


@views.post("/alerts/<alert>/accept")
def accept(alert: str) -> Response:
    session = site().session
    accept_alerts(session.places, [found := pick(session.alerts().open, alert)])
    return site().say(Notice("Left as it stands.", reopens=found.id), ".alerts")


@views.post("/alerts/<alert>/reopen")
def reopen(alert: str) -> Response:
    session = site().session
    parts = [each for found in session.alerts().accepted if found.id == alert for each in found.parts]
    reopen_alerts(session.places, [alert, *parts])
    return site().say(Notice("That alert is open again."), ".alerts")


@views.route("/alerts/<alert>/fix", methods=["GET", "POST"])
def fix(alert: str) -> Answer:
    session = site().session
    found = pick(session.alerts().open, alert)
    if write := write_for(session, found):
        return confirmed(FIXES.get(found.kind, "Restore").capitalize(), "Done", write)
    if found.kind is AlertKind.SECRET:
        return _purge(found)
    if found.kind is not AlertKind.MOVED or not found.subjects or request.method != "POST":
        abort(404)
    folder, name = found.subjects
    track(session, folder, name, (), local=False, dry_run=False)
    session.scan()
    return site().say(Notice(f"{name} is now recorded at {session.places.shorten(folder)}."), ".alerts")


def _purge(alert: Alert) -> Answer:
    session = site().session
    plan = purge.plan(session, purge.pattern_of_alert(session, alert.id))
    if request.method != "POST":
        return render_template("purge.html", plan=plan)
    purge.check(plan, "remote" in request.form)
    purge.purge(session, plan)
    return site().say(
        Notice("Purged. Rotate that secret too: backups and transcripts may hold it."), ".alerts"
    )


@views.post("/sync")
def sync() -> Response:
    report = run.sync(site().session)
    if report.push_error:
        raise report.push_error
    said = f"Synced. Changes received: {report.changes_in:,}. Sent: {report.changes_out:,}."
    return site().say(Notice(said), ".alerts")
