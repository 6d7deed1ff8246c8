"""sync."""

import shlex
import sys
from collections.abc import Iterator

import click

from memsyncd.cli import options, render, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.status import sync_json, sync_lines
from memsyncd.notes.inert import safe
from memsyncd.notes.words import gist
from memsyncd.ops import publishing
from memsyncd.ops.move_remote import move
from memsyncd.ops.settings import set_remote
from memsyncd.query import phrases
from memsyncd.query.phrases import count
from memsyncd.session import Session
from memsyncd.store.layout import without_credentials
from memsyncd.sync import run
from memsyncd.sync.consent import setup_for
from memsyncd.sync.round import Report

_LISTED = 20
_ENCRYPTED = "The remote is encrypted: its host sees only times and sizes."
_PLAIN = "The remote is not encrypted: whoever can read that repository can read your memory."
_CAME_IN = "memsync log --origin sync shows what came in, and memsync revert undoes any of it."


@click.command(epilog=example("sync --remote git@example.com:me/memory.git"))
@click.option("--remote", metavar="URL", help="Set up or join this git remote, after a preview.")
@click.option("--plain", is_flag=True, help="With --remote: do not encrypt an empty remote.")
@click.option("--show-key", is_flag=True, help="Print the remote's key, which other machines need.")
@click.option("--add", metavar="PATH", type=options.PATH, help="Let a project or a file that waits go out.")
@click.option("--move-to", metavar="URL", help="Go over to a new, empty remote, under a new key.")
@click.option("--stop", is_flag=True, help="Forget the remote. What was published stays there.")
@options.asks_then_writes
def sync(
    remote: str | None,
    plain: bool,
    show_key: bool,
    add: str | None,
    move_to: str | None,
    stop: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Exchange changes with your other machines now. The daemon does this by itself.

    To join an encrypted remote, put its key in MEMSYNC_KEY, or type it when asked.
    """
    if sum(each is not None for each in (remote, add, move_to)) + show_key + stop > 1:
        raise click.UsageError("give only one of --remote, --show-key, --add, --move-to and --stop")
    if plain and remote is None:
        raise click.UsageError("--plain goes with --remote")
    session = options.open_session()
    if show_key:
        key = publishing.key_of(session)
        terminal.emit({"key": key}) if as_json else terminal.say(key)
    elif stop:
        shown = safe(without_credentials(run.remote_url(session)))
        set_remote(session, None, dry_run=dry_run)
        done = terminal.DRY_RUN if dry_run else f"Sync is off. Undo: memsync sync --remote {shown}"
        terminal.emit({"change": None, "files": []}) if as_json else terminal.say(done)
    elif remote is not None:
        _set_up(session, run.checked_url(session, remote), plain, dry_run, yes, as_json)
    elif move_to is not None:
        _move(session, run.checked_url(session, move_to), dry_run, yes, as_json)
    else:
        url = run.remote_url(session)
        setup = None if add is None else publishing.let_out(session, add, dry_run=dry_run)
        report = run.preview(session, url, setup or setup_for(session, url)) if dry_run else run.sync(session)
        _report(session, report, dry_run, as_json)


def _set_up(session: Session, url: str, plain: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    def ask_for_key() -> str:
        return str(click.prompt("The remote's key", hide_input=True, err=True))

    asking = ask_for_key if sys.stdin.isatty() else None
    offer = publishing.offer(session, url, plain=plain, ask_for_key=asking, dry_run=dry_run)
    terms = [_ENCRYPTED if offer.setup.key else _PLAIN]
    if offer.owners:
        terms.append(f"Projects of these owners go out, also later ones: {safe(', '.join(offer.owners))}")
    terms.append("A project waits for your yes, unless you have agreed to its owner or the remote has it.")
    if not (dry_run or yes):
        question = f"Sync with {safe(without_credentials(url))}?"
        terminal.confirm([*_lines(session, offer.report, "Would"), *terms], question)
    elif not as_json:
        terminal.say(*terms)
    if dry_run:
        return _report(session, offer.report, dry_run, as_json)
    publishing.accept(session, offer)
    if offer.is_new_key:
        terminal.tell(_key_lines(offer.setup.key), as_json)
    return _report(session, run.sync(session), dry_run, as_json, "Undo: memsync sync --stop")


def _move(session: Session, url: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    if dry_run or not yes:
        planned = move(session, url, dry_run=True)
        lines = [f"The history on {safe(planned.old_url)} would be published anew, under a new key."]
        lines += [f"It would leave out {safe(name)}, which is local." for name in planned.left_behind]
        lines += _mention_lines(session, planned.mentioning)
        lines.append("Other machines would stop syncing, until you give them the new remote and its key.")
        if dry_run:
            result = {"change": None, "files": [], "left_behind": planned.left_behind}
            return terminal.emit(result) if as_json else terminal.say(*lines, terminal.DRY_RUN)
        terminal.confirm(lines, f"Move to {safe(without_credentials(url))}?")
    done, shown = move(session, url, dry_run=False), safe(shlex.quote(without_credentials(url)))
    without = f", without {safe(' and '.join(done.left_behind))}" if done.left_behind else ""
    lines = [
        f"Moved{without}.",
        *_key_lines(done.key),
    ]
    lines += _mention_lines(session, done.mentioning)
    if done.unmarked:
        lines.append(
            f"The old remote could not be marked, so other machines may go on using it: {safe(done.unmarked)}"
        )
    lines.append(f"On each other machine, run: memsync sync --remote {shown}")
    lines.append(
        f"Then delete the old repository, {safe(done.old_url)}. Until you do, it keeps all that it had."
    )
    terminal.tell(lines, as_json)
    return _report(session, run.sync(session), dry_run, as_json)


def _mention_lines(session: Session, paths: list[str]) -> list[str]:
    remedy = "has the path of a local folder, and stays published; memsync purge --remote takes a text back."
    return [f"{safe(session.places.shorten(path))} {remedy}" for path in paths]


def _key_lines(key: str) -> list[str]:
    return [
        "This is the remote's key. Put it in your password manager; your other machines need it to join.",
        f"  {key}",
        "Without it, and without any of your machines, the remote cannot be read, by you or by anyone.",
    ]


def _report(session: Session, report: Report, dry_run: bool, as_json: bool, *closing: str) -> None:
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
    elif dry_run:
        terminal.say(*_lines(session, report, "Would"), terminal.DRY_RUN)
    else:
        terminal.say(*_lines(session, report, ""), *closing, *([_CAME_IN] if report.received else []))
    if report.push_error:
        raise report.push_error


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
    if report.status.foreign:
        passed_over = count(len(report.status.foreign), "commit")
        yield f"Passed over {passed_over} on the remote that cannot be decrypted or came out of turn."
    yield from sync_lines(session, report.status)
