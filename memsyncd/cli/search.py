"""blame and search."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import click

from memsyncd.cli import options, render, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.terminal import paint
from memsyncd.errors import Refused
from memsyncd.index import history, ranking
from memsyncd.index.history import Filter
from memsyncd.index.ranking import Hit
from memsyncd.model import Action, Origin
from memsyncd.notes.inert import safe
from memsyncd.notes.words import gist
from memsyncd.query import phrases
from memsyncd.query.blame import Story, blame_files, blame_text
from memsyncd.session import Session


@click.command(context_settings=options.TAKES_TEXT, epilog=example("blame MEMORY.md", 'blame "never ask"'))
@click.argument("subject", metavar="PATH|TEXT", type=options.PATH)
@options.reports
def blame(subject: str, as_json: bool) -> None:
    """Say when, where and how each note of a file, or one note, arrived and was reworded."""
    session = options.open_for_reading(subject)
    session.catch_up()
    try:
        files = session.files_at(subject)
    except Refused:
        files = None
    stories = blame_files(session.index, files) if files else blame_text(session.index, subject)
    if as_json:
        terminal.emit_list(_story_json(session, story) for story in stories)
    elif files:
        terminal.page(_file_lines(session, stories))
    else:
        terminal.page(line for story in stories for line in _story_lines(session, story))


def _note_json(session: Session, note: Story | Hit) -> dict[str, Any]:
    section = phrases.section(session.atlas, note.key, note.section)
    place = {"path": session.atlas.path_of(note.key), "line": note.line, "section": section}
    return place | {"text": note.text, "note": f"{note.note:014x}"}


def _story_json(session: Session, story: Story) -> dict[str, Any]:
    steps = [
        render.change_json(session, step.change)
        | {"what": step.what, "path": session.atlas.path_of(step.key), "text": step.text}
        for step in story.steps
    ]
    return _note_json(session, story) | {"change": story.steps[-1].change.id, "history": steps}


def _file_lines(session: Session, stories: list[Story]) -> Iterator[str]:
    key, columns = None, terminal.width()
    ids = history.short_ids(session.index, {story.steps[-1].change.id for story in stories})
    for story in stories:
        if story.key != key:
            yield render.title(session, key := story.key)
        first, last = story.steps[0], story.steps[-1]
        how = "first seen" if last.change.action is Action.FIRST else f"{last.what}, {last.change.origin}"
        since = "" if first is last else f"  (since {first.change.time.astimezone():%Y-%m-%d})"
        if last.what == "promoted" and first is not last:
            since = f"  (from {safe(story.steps[-2].key.path)})"
        short_id = paint(ids[last.change.id], "yellow")
        start = f"{short_id}  {last.change.time.astimezone():%Y-%m-%d}  {safe(last.change.machine)}  {how:18}"
        line = f"{start} {story.line or '':>4}  {safe(gist(story.text))}"
        yield render.cut(line, columns and columns - len(since)) + since


def _place(session: Session, note: Story | Hit) -> str:
    return render.title(session, note.key) + (f":{note.line}" if note.line else "")


def _story_lines(session: Session, story: Story) -> Iterator[str]:
    section = phrases.section(session.atlas, story.key, story.section)
    yield f"{_place(session, story)}  {safe(section)}".rstrip()
    for before, step in pairwise([story.steps[0], *story.steps]):
        here = "" if step.change.origin is Origin.SYNC else f"  on {safe(step.change.machine)}"
        yield f"  {render.headline(session, step.change)}{here}"
        if step.what == "moved" and before.key == step.key:
            yield "    moved within its file"
        elif step.what in ("moved", "promoted") and before is not step:
            yield f"    {step.what} from {render.title(session, before.key)}"
        elif step.key != story.key and step.what == "added":
            yield f"    added to {render.title(session, step.key)}: {safe(gist(step.text))}"
        elif step.what == "reworded":
            origin = "" if before.key == step.key else f", and moved from {render.title(session, before.key)}"
            yield f"    reworded{origin}: {render.marked(gist(before.text), gist(step.text))}"
        elif step.what == "merged":
            yield f"    merged into: {safe(gist(step.text))}"
        else:
            yield f"    {step.what}: {safe(gist(step.text))}"


@click.command(context_settings=options.TAKES_TEXT, epilog=example("search redis --history"))
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@options.in_option
@options.since_option
@options.until_option
@click.option("--history", "with_history", is_flag=True, help="Also notes that were removed or reworded.")
@click.option(
    "-n", "limit", type=click.IntRange(1, 100_000), default=20, metavar="N", help="At most N. Default: 20."
)
@options.reports
def search(
    words: tuple[str, ...],
    place: str | None,
    since: str | None,
    until: str | None,
    with_history: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Find notes, the most relevant first. A daily note is dated by its file's name."""
    here = options.open_for_reading(place)
    span = options.time_of("Since", since), options.time_of("Until", until)
    hits: list[tuple[Session, Hit]] = []
    for session in (here, None if place else options.elsewhere(here)):
        if session and len(hits) < limit:
            wanted, most = Filter(session.files_at(place), *span), limit - len(hits)
            found = ranking.search(
                session.index, " ".join(words), wanted, with_history=with_history, limit=most
            )
            hits += [(session, hit) for hit in found]
    if as_json:
        terminal.emit_list(
            _note_json(session, hit) | {"date": hit.day, "change": hit.change, "state": hit.state}
            for session, hit in hits
        )
    elif hits:
        terminal.page(line for session, hit in hits for line in _hit_lines(session, hit))
    else:
        terminal.remark(
            "No note matches." + ("" if with_history else " For removed ones too, add --history.")
        )


def _hit_lines(session: Session, hit: Hit) -> Iterator[str]:
    place = _place(session, hit)
    state = "" if hit.state == "current" else paint(f"  ({hit.state})", "red")
    yield f"{paint(history.short_id(session.index, hit.change), 'yellow')}  {hit.day}  {place}{state}"
    yield render.cut(f"    {safe(gist(hit.text))}", (terminal.width() or 10**9) * 3)
