"""resolve and purge."""

import sys
from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING

import click

from memsyncd.alerts import accept as accepting
from memsyncd.alerts.gather import pick
from memsyncd.cli import options, render, terminal
from memsyncd.cli.lazy import example
from memsyncd.errors import Refused
from memsyncd.model import Alert, AlertKind
from memsyncd.notes.inert import safe
from memsyncd.query.phrases import count
from memsyncd.session import Session

if TYPE_CHECKING:
    from memsyncd.ops.purge import Plan

_LISTED = 30


@click.command(epilog=example("resolve a1 --accept"))
@click.argument("alert_id", required=False, metavar="[ALERT]")
@click.option("--accept", is_flag=True, help="Keep things as they stand. Without ALERT: all but secrets.")
@click.option("--reopen", is_flag=True, help="Take back --accept.")
@click.option("--fix", is_flag=True, help="Do what ends that ALERT.")
@options.writes
def resolve(
    alert_id: str | None, accept: bool, reopen: bool, fix: bool, dry_run: bool, as_json: bool
) -> None:
    """Go through the alerts: fix, accept or skip each. Without a terminal, list them."""
    if accept + reopen + fix > 1 or (fix and alert_id is None):
        raise click.UsageError("give --accept, --reopen, or an ALERT and --fix")
    session = options.open_session()
    found = session.alerts()
    chosen = found.accepted if reopen else found.open
    if alert_id is not None:
        chosen = [pick(chosen, alert_id)]
    elif accept:
        chosen = [alert for alert in chosen if alert.can_be_accepted and alert.kind is not AlertKind.SECRET]
    if fix:
        _fix(session, chosen[0], dry_run, as_json)
        return
    if (accept or reopen) and not dry_run:
        if accept:
            accepting.accept(session.places, chosen)
        else:
            accepting.reopen(session.places, [each for alert in chosen for each in (alert.id, *alert.parts)])
    if as_json:
        terminal.emit({"change": None, "files": [], "alerts": [alert._asdict() for alert in chosen]})
    elif not chosen:
        terminal.say("No such alerts." if accept or reopen else "No alerts.")
    elif accept or reopen:
        done, undo = ("accept", "reopen") if accept else ("reopen", "accept")
        for alert in chosen:
            what = f"Would {done}" if dry_run else f"{done.capitalize()}ed"
            where = safe(session.places.shorten(alert.path))
            terminal.say(f"{what} {alert.kind} in {where}. Undo: memsync resolve {alert.id} --{undo}")
    else:
        for alert in chosen:
            terminal.say(*render.alert_lines(session, alert))
            if sys.stdin.isatty() and not dry_run:
                _ask(session, alert)


def _fix(session: Session, alert: Alert, dry_run: bool, as_json: bool) -> None:
    from memsyncd.cli.outcome import report
    from memsyncd.ops.fix import write_for

    if not (write := write_for(session, alert)):
        raise Refused("that alert needs a decision of yours", alert.hint)
    report(session, write(False, dry_run), as_json, "Fixed")


def _ask(session: Session, alert: Alert) -> None:
    can_fix = alert.hint.startswith("memsync ") and "NEW-FOLDER" not in alert.hint
    choices = list(compress(("fix", "accept", "skip"), (can_fix, alert.can_be_accepted, True)))
    answer = (
        click.prompt("What now?", type=click.Choice(choices), default="skip") if len(choices) > 1 else "skip"
    )
    if answer == "accept":
        accepting.accept(session.places, [alert])
    elif answer == "fix":
        options.run(alert.hint)


@click.command(context_settings=options.TAKES_TEXT, epilog=example("purge"))
@click.argument("text", required=False)
@click.option("--alert", "alert_id", metavar="ALERT", help="The secret that this alert is about.")
@click.option("--remote", is_flag=True, help="Rewrite the remote's history too.")
@options.asks_then_writes
def purge(
    text: str | None, alert_id: str | None, remote: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Erase a text from the files and from all history, for good. Changes keep their ids.

    Without TEXT it prompts or reads stdin, which keeps a secret out of your shell's history.
    """
    from memsyncd.ops import purge as purging
    from memsyncd.workspace.erasure import pattern_for

    if text is not None and alert_id:
        raise click.UsageError("give TEXT or --alert")
    session = options.open_session()
    plan = purging.plan(
        session, purging.pattern_of_alert(session, alert_id) if alert_id else pattern_for(_text(text))
    )
    purging.check(plan, remote)
    lines = [*_plan_lines(session, plan), *(f"It stays in {safe(place)}." for place in plan.stays)]
    if not dry_run:
        if not yes:
            terminal.confirm(lines, "Erase it? This cannot be undone.")
            lines = []
        purging.purge(session, plan)
        lines.append(
            "Purged, with no undo. If it was a secret, rotate it: backups and transcripts may hold it."
        )
    if as_json:
        files = [
            {"path": session.atlas.path_of(key), "versions": versions, "live": key in plan.live}
            for key, versions in plan.versions.items()
        ]
        result = {"change": None, "files": files, "drafts": plan.drafts, "stays": list(plan.stays)}
        terminal.emit(result | {"purged": not dry_run})
    else:
        terminal.say(*lines, *([terminal.DRY_RUN] if dry_run else []))


def _text(given: str | None) -> bytes:
    if given is None and not sys.stdin.isatty():
        return sys.stdin.buffer.read()
    text: str = click.prompt("Text to erase", hide_input=True, err=True) if given is None else given
    return text.encode(errors="surrogateescape")


def _plan_lines(session: Session, plan: Plan) -> Iterator[str]:
    yield "The text is in:"
    for key, versions in list(plan.versions.items())[:_LISTED]:
        live = ", and the file itself" if key in plan.live else ""
        yield f"  {render.title(session, key)}: {count(versions, 'version')}{live}"
    if len(plan.versions) > _LISTED:
        yield f"  and {len(plan.versions) - _LISTED:,} more files, which --json lists"
    if plan.published:
        yield "  the remote, whose host may keep old objects; other machines will ask to be purged too"
    yield from (f"  the draft {safe(path)}" for path in plan.drafts)
    yield from (f"The damaged copy {safe(path)} may hold it too, and is deleted." for path in plan.old_copies)
    if plan.samples:
        yield from ("It is cut out of lines such as:", *(f"  {safe(line)}" for line in plan.samples))
