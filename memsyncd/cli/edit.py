"""remember, edit, forget and move."""

import os
import sys
from datetime import date

import click

from memsyncd.agents.table import daily_file
from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.outcome import preview, report, report_remembered
from memsyncd.errors import Refused
from memsyncd.model import Key
from memsyncd.ops.edit import begin_edit, finish_edit
from memsyncd.ops.notes import pick
from memsyncd.ops.targets import file_for, scope_for

_line_option = click.option("--line", type=int, metavar="N", help="Of several matches, the one on that line.")


@click.command(
    context_settings=options.TAKES_TEXT,
    epilog=example('remember "Tests need Redis running" --in shop', "remember --daily < notes.txt"),
)
@click.argument("text", required=False)
@options.in_option
@click.option("--daily", is_flag=True, help="Append to today's notes instead, one note a line.")
@options.category_option
@click.option("--distill", is_flag=True, help="TEXT is a user's message: keep what it asks to be kept.")
@options.writes
def remember(
    text: str | None,
    place: str | None,
    daily: bool,
    category: str | None,
    distill: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Add a note, in the file's own format. Without TEXT, or with -, read it from stdin.

    A scope means its main memory file. By default it is that of the current folder, or the active context.
    """
    from memsyncd.ops import remember as remembering

    if text is None and sys.stdin.isatty():
        raise click.UsageError("give the note's TEXT, or pipe it in")
    session = options.open_session()
    if text is None or text == "-":
        text = terminal.text_from(sys.stdin.buffer, remembering.MOST_BYTES)
    if daily:
        key = Key.of(scope_for(session, place, dry_run=dry_run).id, daily_file(date.today()))
    else:
        key = file_for(session, place, dry_run=dry_run)
    notes = remembering.new_notes(session, key, text, category, distill=distill, by_line=daily)
    is_named = place is not None and os.path.basename(place) == key.name
    result = remembering.remember(session, key, notes, for_scope=not (daily or is_named), dry_run=dry_run)
    report_remembered(session, result, as_json, "Remembered")


@click.command(epilog=example("edit MEMORY.md --note stand-up"))
@click.argument("path", type=options.PATH)
@click.option("--note", metavar="TEXT", help="Only the note that contains TEXT.")
@_line_option
@options.writes
def edit(path: str, note: str | None, line: int | None, dry_run: bool, as_json: bool) -> None:
    """Edit a file or one note in $VISUAL or $EDITOR. What agents write meanwhile is merged in."""
    session = options.open_session()
    opened = begin_edit(session, path, note, line)
    try:
        click.edit(filename=opened.draft)
    except click.ClickException as error:
        hint = f"check $EDITOR. Your draft is kept at {opened.draft}"
        raise Refused(f"the editor failed, so nothing was written: {error.message}", hint) from error
    session.look_again()
    report(session, finish_edit(session, opened, dry_run=dry_run), as_json, "Saved")


@click.command(context_settings=options.TAKES_TEXT, epilog=example('forget "use yarn"', "forget heron --all"))
@click.argument("text")
@options.in_option
@_line_option
@click.option("--all", "every", is_flag=True, help="Every note that contains TEXT, in every scope.")
@options.asks_then_writes
def forget(
    text: str, place: str | None, line: int | None, every: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Remove the note that contains TEXT, with those nested in it. It stays in history."""
    from memsyncd.ops import forget as forgetting

    if every and line is not None:
        raise click.UsageError("give --all or --line, not both")
    session = options.open_session()
    files = session.files_at(place)
    picks = forgetting.pick_all(session, text, files) if every else [pick(session, text, files, line)]
    if not (yes or dry_run):
        shown = preview(session, forgetting.forget(session, picks, text, dry_run=True), in_full=True)
        terminal.confirm(shown, "Forget these?" if picks[1:] else "Forget this?")
    report(session, forgetting.forget(session, picks, text, dry_run=dry_run), as_json, "Forgotten")


@click.command(
    context_settings=options.TAKES_TEXT,
    epilog=example('move "be brief" --to ~/.claude/CLAUDE.md', 'move "## Deploys" --to memory/deploys.md'),
)
@click.argument("text")
@click.option("--to", required=True, type=options.PATH, help="A file or a scope.")
@options.in_option
@_line_option
@click.option("--and-below", is_flag=True, help="Also all that follows it in its file.")
@options.writes
def move(
    text: str, to: str, place: str | None, line: int | None, and_below: bool, dry_run: bool, as_json: bool
) -> None:
    """Move the note that contains TEXT, or the section with that heading, to another file or scope."""
    from memsyncd.ops import move as moving

    session = options.open_session()
    picked = moving.pick_to_move(session, text, session.files_at(place), line)
    report(session, moving.move(session, picked, to, and_below=and_below, dry_run=dry_run), as_json, "Moved")
