"""agent promote, save and pages."""

import shlex
from typing import BinaryIO

import click

from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.outcome import report, report_remembered
from memsyncd.cli.terminal import paint
from memsyncd.notes.inert import safe
from memsyncd.notes.page import Page
from memsyncd.ops import promote as promotion
from memsyncd.ops.targets import scope_for
from memsyncd.query.phrases import count
from memsyncd.serve import pages as saved


@click.command(context_settings=options.TAKES_TEXT, epilog=example('agent promote "needs Redis"'))
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@click.option("--all", "everything", is_flag=True, help="Every note that recurs.")
@options.category_option
@options.scope_option
@options.writes
def promote(
    texts: tuple[str, ...],
    everything: bool,
    category: str | None,
    place: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """List the daily notes that recur across days. With TEXT, copy the note that contains it to MEMORY.md."""
    session = options.open_session()
    scope = scope_for(session, place, dry_run=dry_run)
    found = promotion.candidates(session, scope) if everything or not texts else []
    if texts or (everything and found):
        chosen = [*texts, *(each.text for each in found)]
        result = promotion.promote(session, scope, chosen, category, dry_run=dry_run)
        return report_remembered(session, result, as_json, "Promoted")
    if as_json:
        return terminal.emit([each._asdict() for each in found])
    if not found:
        return terminal.say("No daily note recurs that MEMORY.md lacks.")
    lines = [
        safe(f"{count(len(days), 'day'):>8}, last {days[-1]}  {text}" + (section and f"  (under {section})"))
        for text, days, section in found
    ]
    where = f" --in {safe(shlex.quote(place))}" if place else ""
    return terminal.page([*lines, f"To copy one: memsync agent promote TEXT{where}"])


@click.command(epilog=example('agent save https://example.com/retries --title "Retries" --file page.txt'))
@click.argument("url")
@click.option("--title", default="", help="Default: the title that it had, or the URL.")
@click.option("--file", "source", type=click.File("rb"), default="-", help="The page's text. Default: stdin.")
@click.option("--selection", default="", metavar="TEXT", help="The part that matters.")
@click.option("--note", default="", metavar="TEXT", help="Why it matters.")
@options.scope_option
@options.writes
def save(
    url: str,
    title: str,
    source: BinaryIO,
    selection: str,
    note: str,
    place: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Save a page's text under its URL. Nothing is fetched. The same URL updates its page."""
    session = options.open_session()
    scope = scope_for(session, place, dry_run=dry_run)
    saved.key_of(scope, url)  # Refuses a bad URL before waiting for stdin.
    text = "" if source.isatty() and (selection or note) else terminal.text_from(source, saved.MOST_BYTES)
    outcome = saved.save(session, scope, Page(url, title, text, selection, note), dry_run=dry_run)
    report(session, outcome, as_json, "Saved", nothing="That page is saved already.", brief=True)


@click.command(epilog=example("agent pages --delete https://example.com/retries"))
@click.option("--delete", "url", metavar="URL", help="Delete that page. It stays in history.")
@click.option("--clear", is_flag=True, help="Delete them all.")
@options.scope_option
@options.writes
def pages(url: str | None, clear: bool, place: str | None, dry_run: bool, as_json: bool) -> None:
    """List the saved pages of a workspace or context, or delete them."""
    session = options.open_session()
    scope = scope_for(session, place, dry_run=dry_run)
    keys = saved.keys_in(session, scope) if url is None else [saved.find(session, scope, url)]
    if clear or url is not None:
        return report(session, saved.delete(session, keys, dry_run=dry_run), as_json, "Deleted", brief=True)
    found = {session.atlas.path_of(key): saved.read(session, key) for key in keys}
    if as_json:
        return terminal.emit_list(
            {"url": p.url, "title": p.title, "note": p.note, "selection": p.selection, "path": path}
            for path, p in found.items()
        )
    if not found:
        return terminal.say(f"{safe(scope.name)} has no saved pages.")
    return terminal.page(f"{paint(safe(p.title), bold=True)}  {safe(p.url)}" for p in found.values())
