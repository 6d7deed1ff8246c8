"""status and doctor."""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import click

from memsyncd.alerts.status import Status
from memsyncd.alerts.status import status as read_status
from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.render import alert_lines, listings_json
from memsyncd.cli.terminal import paint
from memsyncd.model import AlertKind
from memsyncd.notes.inert import safe
from memsyncd.query import phrases
from memsyncd.query.phrases import count
from memsyncd.session import Session
from memsyncd.store.presence import Pulse
from memsyncd.store.sync_state import SyncStatus, Unsynced

_LISTED = 10
_VERBOSE = "memsync status --verbose lists them"


@click.command(epilog=example("status --json"))
@click.option(
    "--verbose", "-v", is_flag=True, help="Also list the files that stay on this machine by design."
)
@options.reports
def status(verbose: bool, as_json: bool) -> None:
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
                and {
                    "remote": session.atlas.remote,
                    "ok": report.is_synced,
                    "waiting": report.unsent,
                    **sync_json(report.sync),
                },
                "to_review": report.has_unreviewed,
                "alerts": [alert._asdict() for alert in report.alerts],
                "warnings": [warning._asdict() for warning in report.warnings],
            }
        )
    else:
        terminal.say(*_status_lines(session, report, verbose))
    sys.exit(bool(report.alerts) or not report.recording or not report.is_synced)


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
    held += f", {len(sync.blocked):,} blocked" if sync.blocked else ""
    when = (
        f"last worked {datetime.fromtimestamp(sync.worked):%Y-%m-%d %H:%M:%S}" if sync.worked else "never run"
    )
    return f"{'failing, ' if failing else ''}{waiting}{held}; {when}"


def sync_lines(session: Session, sync: SyncStatus, verbose: bool = False) -> Iterator[str]:
    groups = {
        "held": _reasons(session, sync.held),
        "blocked": _reasons(session, sync.blocked),
        "stays here": _reasons(session, sync.excluded if verbose else ()),
        "not on this machine": [
            f"{each.name}, which needs {phrases.whereabouts(each)}" for each in sync.absent
        ],
    }
    for label, lines in groups.items():
        for line in lines if verbose else phrases.listed(lines, _LISTED, f"{{}} more; {_VERBOSE}"):
            yield safe(f"{label}: {line}")
    if sync.excluded and not verbose:
        (commonest, times), *_ = Counter(
            each.reason.partition(";")[0] for each in sync.excluded
        ).most_common()
        which = "" if len(sync.excluded) == 1 else f"for {times:,}: "
        yield f"stays here: {count(len(sync.excluded), 'path')} ({which}{commonest}); {_VERBOSE}"


def _reasons(session: Session, listed: Sequence[Unsynced]) -> list[str]:
    return [f"{session.places.shorten(each.path)}: {each.reason}" for each in listed]


def sync_json(sync: SyncStatus) -> dict[str, Any]:
    groups = {"held": sync.held, "blocked": sync.blocked, "not_synced": sync.blocked + sync.excluded}
    return {
        "last_worked": sync.worked and datetime.fromtimestamp(sync.worked).astimezone().isoformat(),
        **{name: [{"path": e.path, "reason": e.reason} for e in listed] for name, listed in groups.items()},
        "encrypted": sync.is_encrypted,
        "scopes_elsewhere": len(sync.absent),
        "elsewhere": listings_json(sync.absent),
    }


def _status_lines(session: Session, report: Status, verbose: bool) -> Iterator[str]:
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
        word = paint("Sync", "green" if report.is_synced else "red")
        yield f"{word}       {_sync_summary(report, report.sync)}"
        if report.sync.worked and not (report.sync.is_encrypted or report.sync.failure):
            yield "  the remote is not encrypted; to encrypt it: memsync sync --move-to NEW-URL"
        yield from (f"  {line}" for line in sync_lines(session, report.sync, verbose))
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
        hint = hint or ("memsync status says why" if report.sync.held or report.sync.blocked else None)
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
