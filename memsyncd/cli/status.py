"""status and doctor."""

import sys
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import click

from memsyncd.alerts.status import Status
from memsyncd.alerts.status import status as read_status
from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.render import alert_lines
from memsyncd.cli.terminal import paint
from memsyncd.model import AlertKind
from memsyncd.notes.inert import safe
from memsyncd.query import phrases
from memsyncd.query.phrases import count
from memsyncd.session import Session
from memsyncd.store.presence import Pulse
from memsyncd.store.sync_state import SyncStatus

_LISTED = 10


@click.command(epilog=example("status --json"))
@options.reports
def status(as_json: bool) -> None:
    """Say whether memory is being recorded, and what needs attention. Exits with 1 if something does."""
    session = options.open_session()
    report = read_status(session.index, session.atlas)
    if as_json:
        terminal.emit(
            {
                "daemon": {"running": report.recording, "pid": report.daemon and report.daemon.pid},
                "repository": session.places.repository,
                "files": report.files,
                "scopes": report.scopes,
                "sync": report.sync
                and {"remote": session.atlas.remote, "waiting": report.unsent, **sync_json(report.sync)},
                "to_review": report.has_unreviewed,
                "alerts": [alert._asdict() for alert in report.alerts],
                "warnings": [warning._asdict() for warning in report.warnings],
            }
        )
    else:
        terminal.say(*_status_lines(session, report))
    sys.exit(bool(report.alerts) or not report.recording)


def _not_recording(daemon: Pulse | None) -> tuple[str, str] | None:
    if not daemon:
        return (
            "the daemon is not running, so only commands record changes",
            "memsync service start",
        )
    if daemon.outdated:
        return "the daemon was started by another release of memsync", "memsync service start"
    if daemon.stuck:
        return (
            f"the daemon (process {daemon.pid}) does not respond",
            "memsync service stop && memsync service start",
        )
    return None if daemon.ready else ("the daemon is still on its first scan", "wait a moment")


def _sync_summary(report: Status, sync: SyncStatus) -> str:
    failing = any(alert.kind is AlertKind.SYNC_FAILING for alert in report.alerts)
    waiting = f"{count(report.unsent, 'change')} waiting" if report.unsent else "nothing waiting"
    held = f", {count(len(sync.held), 'file')} held" if sync.held else ""
    when = (
        f"last worked {datetime.fromtimestamp(sync.worked):%Y-%m-%d %H:%M:%S}" if sync.worked else "never run"
    )
    return f"{'failing, ' if failing else ''}{waiting}{held}; {when}"


def sync_lines(session: Session, sync: SyncStatus) -> Iterator[str]:
    for label, listed in (("held", sync.held), ("not synced", sync.excluded)):
        lines = [f"{session.places.shorten(path)}: {reason}" for path, reason in listed]
        for line in phrases.listed(lines, _LISTED, "{} more, which memsync status --json lists"):
            yield safe(f"{label}: {line}")
    if sync.elsewhere:
        yield f"waiting for a place on this machine: {count(sync.elsewhere, 'published scope')}"


def sync_json(sync: SyncStatus) -> dict[str, Any]:
    return {
        "last_worked": sync.worked and datetime.fromtimestamp(sync.worked).astimezone().isoformat(),
        "held": [left._asdict() for left in sync.held],
        "not_synced": [left._asdict() for left in sync.excluded],
        "scopes_elsewhere": sync.elsewhere,
    }


def _status_lines(session: Session, report: Status) -> Iterator[str]:
    files = f"{count(report.files, 'file')} in {count(report.scopes, 'scope')}"
    if trouble := _not_recording(report.daemon):
        yield from (f"{paint('Stopped', 'red')}    {files}; {trouble[0]}", f"    {trouble[1]}")
    elif report.daemon:
        word = (
            paint("Failing  ", "red")
            if any(a.kind is AlertKind.NOT_RECORDING for a in report.alerts)
            else paint("Recording", "green")
        )
        yield f"{word}  {files}, last scan {max(0, time.time() - report.daemon.scanned):.0f} s ago"
    if report.sync:
        yield f"Sync       {_sync_summary(report, report.sync)}"
        yield from (f"  {line}" for line in sync_lines(session, report.sync))
    if report.has_unreviewed:
        yield "Review     memory has changed since you last looked: memsync review"
    if not report.files:
        yield "Add a workspace or a file with: memsync track PATH"
    for alert in report.alerts:
        yield from alert_lines(session, alert)
    for warning in report.warnings:
        yield f"{paint('~', 'yellow')} {safe(session.places.shorten(warning.path))} {safe(warning.message)}"


@click.command(epilog=example("doctor"))
@click.option("--repair", is_flag=True, help="Rebuild a damaged repository, and keep the old one beside it.")
@options.writes
def doctor(repair: bool, dry_run: bool, as_json: bool) -> None:
    """Check the daemon, the files and the whole repository, and give a remedy for each fault."""
    from memsyncd.ops import doctor as checks
    from memsyncd.store.precious import set_aside

    session = options.open_session()
    aside = set_aside(session.places) if repair and not dry_run else []
    findings = [checks.Finding("repair", f"set a corrupt file aside as {path}") for path in aside]
    if repair and not dry_run and (done := checks.repair(session)):
        lost = (
            f"{count(done.lost, 'version')} could not be read"
            if done.lost
            else "every version in them is whole"
        )
        message = f"kept {count(done.commits, 'commit')}; {lost}. The old repository is at {done.old_copy}"
        findings.append(checks.Finding("repair", message))
    findings += checks.try_remote(session)
    findings += checks.examine(session, report := read_status(session.index, session.atlas))
    trouble = _not_recording(report.daemon)
    findings.insert(0, checks.Finding("daemon", *(trouble or ("running",))))
    if report.sync:
        tested_by = "the service" if report.recording else "this shell"
        hint = next((alert.hint for alert in report.alerts if alert.kind is AlertKind.SYNC_FAILING), None)
        findings.append(
            checks.Finding("sync", f"{_sync_summary(report, report.sync)}; as tried by {tested_by}", hint)
        )
    healthy = not any(finding.hint for finding in findings)
    if as_json:
        terminal.emit(
            {"ok": healthy, "checks": [each._asdict() | {"ok": not each.hint} for each in findings]}
        )
    else:
        for check, message, hint in findings:
            terminal.say(
                f"{paint('!!', 'red') if hint else paint('ok', 'green')}  {check:13} {safe(message)}"
            )
            if hint:
                terminal.say(f"{'':18}{safe(hint)}")
    sys.exit(not healthy)
