"""sync."""

from collections.abc import Iterator

import click

from memsyncd.cli import options, render, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.status import sync_json, sync_lines
from memsyncd.notes.inert import safe
from memsyncd.notes.words import gist
from memsyncd.ops.publishing import add_project
from memsyncd.ops.settings import set_remote
from memsyncd.query import phrases
from memsyncd.query.phrases import count
from memsyncd.session import Session
from memsyncd.store.layout import without_credentials
from memsyncd.sync import run
from memsyncd.sync.round import Report

_LISTED = 20


@click.command(epilog=example("sync --remote git@example.com:me/memory.git"))
@click.option("--remote", metavar="URL", help="Set up or join this git remote, after a preview.")
@click.option("--add", metavar="PATH", type=options.PATH, help="Let a project that waits go out.")
@click.option("--stop", is_flag=True, help="Forget the remote. What was published stays there.")
@options.asks_then_writes
def sync(remote: str | None, add: str | None, stop: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Exchange changes with your other machines now. The daemon does this by itself."""
    if sum(map(bool, (stop, remote, add))) > 1:
        raise click.UsageError("give only one of --remote, --add and --stop")
    session = options.open_session()
    if stop:
        shown = safe(without_credentials(run.remote_url(session)))
        set_remote(session, None, dry_run=dry_run)
        done = terminal.DRY_RUN if dry_run else f"Sync is off. Undo: memsync sync --remote {shown}"
        return terminal.emit({"change": None, "files": []}) if as_json else terminal.say(done)
    url = run.remote_url(session) if remote is None else run.checked_url(session, remote)
    if add is not None:
        add_project(session, add, dry_run=dry_run)
    if dry_run or remote is not None:
        report = run.preview(session, url)
    if not dry_run:
        if remote is not None:
            if not yes:
                terminal.confirm(
                    _lines(session, report, "Would"), f"Sync with {safe(without_credentials(url))}?"
                )
            set_remote(session, url, dry_run=False)
        report = run.sync(session)
    if as_json:
        path_of = session.atlas.path_of
        files = [
            {"path": path_of(key), "after": None if after is None else after.decode(errors="replace")}
            for key, after in report.received.items()
        ]
        left_out = [{"path": path_of(key), "text": text} for key, text in report.left_out]
        result = {
            "change": None,
            "files": files,
            "sent": list(map(path_of, report.sent)),
            "left_out": left_out,
        }
        terminal.emit(result | sync_json(report.status))
    else:
        closing = [terminal.DRY_RUN] if dry_run else ["Undo: memsync sync --stop"] if remote else []
        if report.received and not dry_run:
            closing.append(
                "memsync log --origin sync shows what came in, and memsync revert undoes any of it."
            )
        terminal.say(*_lines(session, report, "Would" if dry_run else ""), *closing)
    if report.push_error:
        raise report.push_error
    return None


def _lines(session: Session, report: Report, mood: str) -> Iterator[str]:
    for verbs, files in ((("Sent", "send"), report.sent), (("Received", "receive"), report.received)):
        if files:
            yield f"{f'{mood} {verbs[1]}' if mood else verbs[0]} {count(len(files), 'file')}:"
            titles = [
                render.title(session, key) + (" (deleted)" if files[key] is None else "") for key in files
            ]
            yield from (f"  {line}" for line in phrases.listed(titles, _LISTED))
    if not (report.sent or report.received or report.push_error):
        yield "Nothing to send or receive."
    for key, change in report.mended:
        yield (
            f"{render.title(session, key)} was saved from an older copy, so what sync had brought was"
            " merged in again."
        )
        yield f"  Undo: memsync revert {change.short_id}"
    if report.left_out:
        yield "Other machines have removed these notes, so they are not sent, and stay only in history:"
        yield from (f"  {render.title(session, key)}  {safe(gist(text))}" for key, text in report.left_out)
    yield from filter(None, {session.atlas.traits(key)[1].notice for key in report.received})
    yield from sync_lines(session, report.status)
