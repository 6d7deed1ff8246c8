"""status and doctor."""

import sys
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import click

from memsyncd.cli import options, terminal
from memsyncd.cli.render import alert_lines
from memsyncd.cli.terminal import paint
from memsyncd.engine.phrasing import count
from memsyncd.engine.session import Session
from memsyncd.engine.status import Status
from memsyncd.engine.status import status as read_status
from memsyncd.engine.sync.state import Standing
from memsyncd.notes.inert import safe
from memsyncd.store.presence import Pulse

_LISTED = 10


@click.command()
@options.reports
def status(as_json: bool) -> None:
    """Say whether memory is being recorded, and what needs attention. Exits with 1 if something does.

    \b
    Example:
      memsync status --json
    """
    session = options.open_session()
    report = read_status(session)
    if as_json:
        terminal.emit(
            {
                "daemon": {"running": report.recording, "pid": report.daemon and report.daemon.pid},
                "repository": session.places.repository,
                "files": report.files,
                "scopes": report.scopes,
                "sync": report.sync
                and {"remote": session.atlas.remote, "waiting": report.unsent, **standing_json(report.sync)},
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
    if daemon.stuck:
        return (
            f"the daemon (process {daemon.pid}) does not respond",
            "memsync service stop && memsync service start",
        )
    return None if daemon.ready else ("the daemon is still on its first scan", "wait a moment")


def _sync_summary(report: Status, standing: Standing) -> str:
    failing = any(alert.kind == "sync-failing" for alert in report.alerts)
    waiting = f"{count(report.unsent, 'change')} waiting" if report.unsent else "nothing waiting"
    held = f", {count(len(standing.held), 'file')} held" if standing.held else ""
    when = (
        f"last worked {datetime.fromtimestamp(standing.worked):%Y-%m-%d %H:%M:%S}"
        if standing.worked
        else "never run"
    )
    return f"{'failing, ' * failing}{waiting}{held}; {when}"


def standing_lines(session: Session, standing: Standing) -> Iterator[str]:
    for label, listed in (("held", standing.held), ("not synced", standing.apart)):
        for path, reason in listed[:_LISTED]:
            yield safe(f"{label}: {session.places.shorten(path)}: {reason}")
        if len(listed) > _LISTED:
            yield f"{label}: {len(listed) - _LISTED:,} more, which memsync status --json lists"
    if standing.elsewhere:
        yield f"waiting for a place on this machine: {count(standing.elsewhere, 'published scope')}"


def standing_json(standing: Standing) -> dict[str, Any]:
    return {
        "last_worked": standing.worked and datetime.fromtimestamp(standing.worked).astimezone().isoformat(),
        "held": [left._asdict() for left in standing.held],
        "not_synced": [left._asdict() for left in standing.apart],
        "scopes_elsewhere": standing.elsewhere,
    }


def _status_lines(session: Session, report: Status) -> Iterator[str]:
    files = f"{count(report.files, 'file')} in {count(report.scopes, 'scope')}"
    if trouble := _not_recording(report.daemon):
        yield from (f"{paint('Stopped', 'red')}    {files}; {trouble[0]}", f"    {trouble[1]}")
    elif report.daemon:
        word = (
            paint("Failing  ", "red")
            if any(a.kind == "not-recording" for a in report.alerts)
            else paint("Recording", "green")
        )
        yield f"{word}  {files}, last scan {max(0, time.time() - report.daemon.scanned):.0f} s ago"
    if report.sync:
        yield f"Sync       {_sync_summary(report, report.sync)}"
        yield from (f"  {line}" for line in standing_lines(session, report.sync))
    if not report.files:
        yield "Add a workspace or a file with: memsync track PATH"
    for alert in report.alerts:
        yield from alert_lines(session, alert)
    for warning in report.warnings:
        yield f"{paint('~', 'yellow')} {safe(session.places.shorten(warning.path))} {safe(warning.message)}"


@click.command()
@click.option("--repair", is_flag=True, help="Rebuild a damaged repository, and keep the old one beside it.")
@options.writes
def doctor(repair: bool, dry_run: bool, as_json: bool) -> None:
    """Check the daemon, the files and the whole repository, and give a remedy for each fault.

    \b
    Example:
      memsync doctor
    """
    from memsyncd.engine import doctor as engine

    session = options.open_session()
    findings = []
    if repair and not dry_run and (done := engine.repair(session)):
        lost = (
            f"{count(done.lost, 'version')} could not be read"
            if done.lost
            else "every version in them is whole"
        )
        message = f"kept {count(done.commits, 'commit')}; {lost}. The old repository is at {done.old_copy}"
        findings.append(engine.Finding("repair", message))
    findings += engine.try_remote(session)
    findings += engine.examine(session, report := read_status(session))
    trouble = _not_recording(report.daemon)
    findings.insert(0, engine.Finding("daemon", *(trouble or ("running",))))
    if report.sync:
        tested_by = "the service" if report.recording else "this shell"
        hint = next((alert.hint for alert in report.alerts if alert.kind == "sync-failing"), None)
        findings.append(
            engine.Finding("sync", f"{_sync_summary(report, report.sync)}; as tried by {tested_by}", hint)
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
