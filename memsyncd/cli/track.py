"""init, track and untrack."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from typing import Any

import click
import humanize

from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.render import alert_lines
from memsyncd.cli.service import start_service
from memsyncd.notes.inert import safe
from memsyncd.ops import track as tracking
from memsyncd.ops.settings import initialise
from memsyncd.ops.track import Found
from memsyncd.query.phrases import count
from memsyncd.session import Session
from memsyncd.workspace.atlas import ATLAS


@click.command(epilog=example("init --machine laptop"))
@click.option("--no-service", is_flag=True, help="Record once, and do not start the daemon.")
@click.option("--machine", metavar="NAME", help="What to call this machine in history.")
@options.writes
def init(no_service: bool, machine: str | None, dry_run: bool, as_json: bool) -> None:
    """Find your agents' memory, record it and start the service. Safe to repeat."""
    session = options.open_session()
    initialise(session, machine, dry_run=dry_run)
    found = _record(session, "/", dry_run)
    lines = list(_found_lines(session, found, dry_run))
    if not found:
        lines.append("Found no memory files yet. Those that your agents write from now on are picked up.")
        lines.append("To add a workspace or a file yourself: memsync track PATH")
    lines.append("Transcripts, settings and credentials are left alone. Nothing leaves this machine.")
    if not as_json:
        terminal.say(*lines)
    if dry_run or no_service:
        lines = [terminal.DRY_RUN if dry_run else "Recorded once. To keep recording: memsync service start"]
    else:
        lines = [*start_service(session.places), "See what changes with: memsync log"]
    if not shutil.which("memsync") and os.path.basename(sys.argv[0]) == "memsync":
        lines.append(f"memsync is not on your PATH. To add it: export PATH={_own_folder(session)}:$PATH")
    if as_json:
        terminal.emit(_json(found))
    else:
        terminal.say(*lines)


def _own_folder(session: Session) -> str:
    return safe(shlex.quote(os.path.dirname(session.places.expand(sys.argv[0]))))


@click.command(epilog=example('track ~/code/shop --include "notes/*.md"'))
@click.argument("path", type=options.PATH)
@click.option("--name", help="The scope's name. The same name after a move is the same scope.")
@click.option("--include", metavar="GLOB", multiple=True, help="Also record these files of the folder.")
@click.option("--local", is_flag=True, help="Never send it, or any clone of it, to another machine.")
@options.writes
def track(
    path: str, name: str | None, include: tuple[str, ...], local: bool, dry_run: bool, as_json: bool
) -> None:
    """Record a workspace's memory files, or any one file."""
    session = options.open_session()
    known = last.active if (last := ATLAS.load(session.places)) else []
    place, carried = tracking.track(session, path, name, include, local, dry_run)
    found = _record(session, place, dry_run)
    if local and not dry_run:
        from memsyncd.ops.publishing import still_published

        if names := still_published(session):
            notice = (
                f"The remote still has what {safe(' and '.join(names))} published. To take that back,"
                " go over to a new, empty repository: memsync sync --move-to NEW-URL"
            )
            terminal.tell([notice], as_json)
    if as_json:
        return terminal.emit(_json(found))
    shown = safe(session.places.shorten(place))
    is_new = not carried and all(scope.root != place for scope in known)
    undo = f" Undo: memsync untrack {safe(shlex.quote(place))}" if is_new else ""
    terminal.say(*_found_lines(session, found, dry_run))
    if carried:
        terminal.say(
            f"{'Would carry' if dry_run else 'Carried'} {count(len(carried), 'file')} to the new place, "
            "with no copy left at the old."
        )
    elif not found:
        terminal.say(
            "No memory files there yet. MEMORY.md, CLAUDE.md and the like are picked up when they appear."
        )
    return terminal.say(terminal.DRY_RUN if dry_run else f"Tracking {shown}.{undo}")


@click.command(epilog=example("untrack ~/code/scratch"))
@click.argument("path", type=options.PATH)
@options.writes
def untrack(path: str, dry_run: bool, as_json: bool) -> None:
    """Stop recording a scope, folder or file. The files and their history stay."""
    session = options.open_session()
    place = tracking.untrack(session, path, dry_run=dry_run)
    if not dry_run:
        session.scan()
    if as_json:
        return terminal.emit({"change": None, "files": [], "untracked": place})
    shown = safe(session.places.shorten(place))
    if dry_run:
        return terminal.say(f"Would stop recording {shown}.", terminal.DRY_RUN)
    return terminal.say(
        f"No longer recording {shown}; its history stays. Undo: memsync track {safe(shlex.quote(place))}"
    )


def _record(session: Session, under: str, dry_run: bool) -> list[Found]:
    if not dry_run:
        session.scan()
    return tracking.found_in(tracking.survey(session), under)


def _json(found: list[Found]) -> dict[str, Any]:
    return {
        "change": None,
        "files": [{"path": path, "scope": each.scope.name} for each in found for path in each.paths],
    }


def _found_lines(session: Session, found: list[Found], dry_run: bool) -> Iterator[str]:
    shorten = session.places.shorten
    if found:
        size = humanize.naturalsize(sum(each.size for each in found))
        yield f"Found {count(sum(len(each.paths) for each in found), 'memory file')} ({size}):"
    for scope, paths, _ in found:
        first = min(paths, key=lambda path: (not path.startswith(scope.root), path.count("/")))
        link = f" -> {shorten(os.path.realpath(first))}" if os.path.islink(first) else ""
        more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        yield safe(
            f"  {scope.name:{max(len(each.scope.name) for each in found)}}  {shorten(first)}{link}{more}"
        )
    for alert in () if dry_run else session.atlas.troubles:
        yield from alert_lines(session, alert)
