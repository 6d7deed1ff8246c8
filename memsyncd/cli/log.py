"""log and scan."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import click

from memsyncd.cli import options, render, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.terminal import paint
from memsyncd.index import history
from memsyncd.index.catalog import Files
from memsyncd.index.history import FileEdit, Filter, Logged
from memsyncd.model import Action, Alert, Change, Origin
from memsyncd.notes.inert import safe
from memsyncd.query import phrases
from memsyncd.query.phrases import count
from memsyncd.session import Session

_NOTES_SHOWN = 5
_FILES_SHOWN = 3
_WATCH_SECONDS = 0.25


@click.command(epilog=example("log shop --since yesterday"))
@click.argument("path", required=False, type=options.PATH)
@click.option("-n", "limit", type=click.IntRange(0, 1 << 60), metavar="N", help="Only the newest N.")
@options.since_option
@options.until_option
@click.option(
    "--origin", type=click.Choice([origin.value for origin in Origin]), help="Only changes made that way."
)
@click.option("-p", "full", is_flag=True, help="Every note, in full.")
@click.option("--watch", is_flag=True, help="Keep printing, oldest first. With --json, one change a line.")
@options.reports
def log(
    path: str | None,
    limit: int | None,
    since: str | None,
    until: str | None,
    origin: str | None,
    full: bool,
    watch: bool,
    as_json: bool,
) -> None:
    """List changes, newest first, as notes added (+), removed (-), reworded (~) and moved (>).

    PATH is a file, a folder or the name of a scope.
    """
    session = options.open_for_reading(path)
    span = options.time_of("Since", since), options.time_of("Until", until)
    wanted = Filter(session.files_at(path), *span, Origin(origin) if origin else None)
    if watch:
        return _watch(session, path, wanted, 10 if limit is None else limit, full, as_json)
    found = history.changes(session.index, wanted, limit)
    raised = session.alerts().open
    if as_json:
        return terminal.emit_list(_json(session, each, wanted.files, raised) for each in found)
    if not any(history.changes(session.index, wanted, 1)):
        return terminal.remark(
            "No changes match." if history.latest_seq(session.index) else "Nothing is recorded yet."
        )
    unattached = (
        line
        for alert in raised
        if not alert.changes and not path
        for line in render.alert_lines(session, alert)
    )
    return terminal.page(chain(unattached, _lines(session, found, wanted.files, full, raised)))


def _watch(session: Session, path: str | None, wanted: Filter, first: int, full: bool, as_json: bool) -> None:
    limit: int | None = first
    try:
        while True:
            newest = history.latest_seq(session.index)
            found = [each for each in history.changes(session.index, wanted, limit) if each.seq <= newest][
                ::-1
            ]
            raised = session.alerts().open if found else []
            if as_json:
                for each in found:
                    terminal.emit(_json(session, each, wanted.files, raised))
            else:
                terminal.say(*_lines(session, found, wanted.files, full, raised))
            time.sleep(_WATCH_SECONDS)
            session.look_again()
            wanted, limit = wanted._replace(files=session.files_at(path), after_seq=newest), None
    except KeyboardInterrupt:
        pass


@click.command(epilog=example("scan --json"))
@options.writes
def scan(dry_run: bool, as_json: bool) -> None:
    """Record what has changed, once. The daemon does this by itself."""
    session = options.open_session()
    if dry_run:
        from memsyncd.record.scan import unrecorded

        paths = unrecorded(session.repository)
        if as_json:
            return terminal.emit([{"id": None, "files": [{"path": path}]} for path in paths])
        return terminal.say(*(f"Would record {safe(path)}" for path in paths), terminal.DRY_RUN)
    changes = session.scan()[::-1]
    if changes and session.atlas.remote:
        from memsyncd.sync.mend import mend

        changes = [change for _, change in mend(session)][::-1] + changes
    # A scope that is first seen may hold thousands of files, which need not be indexed before answering.
    raised = (
        session.alerts().open
        if any(as_json or change.action is not Action.FIRST for change in changes)
        else []
    )
    if as_json:
        terminal.emit_list(
            _json(session, history.find(session.index, change.id), Files(), raised) for change in changes
        )
    elif changes:
        terminal.say(*(line for change in changes for line in _scanned(session, change, raised)))
    else:
        terminal.say(f"No changes in {count(session.atlas.files, 'file')}.")
    for alert in session.atlas.troubles:
        terminal.remark(f"! {session.places.shorten(alert.path)}: {alert.message}")
        terminal.remark(f"    {alert.hint}")
    return None


def _scanned(session: Session, change: Change, raised: list[Alert]) -> Iterable[str]:
    if change.action is Action.FIRST:
        return [
            f"{paint(change.short_id, 'yellow')}  {safe(session.atlas.name_of(change.scope))}  first seen"
        ]
    return _lines(session, [history.find(session.index, change.id)], Files(), False, raised)


def _json(session: Session, each: Logged, files: Files, raised: list[Alert]) -> dict[str, Any]:
    listed = [
        render.recorded_json(session, edit) for edit in history.edits_of(session.index, each.seq, files)
    ]
    return render.change_json(session, each.change) | {
        "files": listed,
        "alerts": [alert._asdict() for alert in raised if each.change.id in alert.changes],
    }


def _lines(
    session: Session, found: Iterable[Logged], files: Files, full: bool, raised: list[Alert]
) -> Iterator[str]:
    widths, columns, remaining = [0, 0, 0], terminal.width(), iter(found)
    while batch := list(islice(remaining, 40)):
        rows: list[tuple[str, ...]] = []
        below: dict[int, list[str]] = {}
        for each in batch:
            edits = history.edits_of(session.index, each.seq, files)
            own = [alert for alert in raised if alert.changes[-1:] == (each.change.id,)]
            warned = [f"  {line}" for alert in own for line in render.alert_lines(session, alert)]
            if full:
                yield from (*_in_full(session, each, edits), *warned, "")
            else:
                rows += _rows(session, each, edits)
                below[len(rows) - 1] = warned
        widths = [max([width, *(min(len(row[n]), 32) for row in rows)]) for n, width in enumerate(widths, 1)]
        for number, (short_id, *cells, text, remark) in enumerate(rows):
            start = "  ".join(
                [paint(f"{short_id:6}", "yellow"), *map(str.ljust, cells, widths, strict=False), text]
            )
            end = f"  ({remark})" if remark else ""
            yield render.cut(start, columns and columns - len(end)) + (end and paint(end, dim=True))
            yield from below.get(number, ())


def _in_full(session: Session, each: Logged, edits: list[FileEdit]) -> Iterator[str]:
    yield render.headline(session, each.change)
    for edit in edits:
        yield render.title(session, edit.key)
        yield from list(render.in_full(session, history.note_edits(session.index, edit))) or [
            f"  {_summary(session, [edit])}"
        ]


def _rows(session: Session, each: Logged, edits: list[FileEdit]) -> list[tuple[str, ...]]:
    change = each.change
    cells = [(count(len(edits), "file"), _summary(session, edits))]
    if len(edits) <= _FILES_SHOWN:
        cells = [cell for edit in edits for cell in _cells(session, edit, change.action is Action.FIRST)]
    lead = (
        history.short_id(session.index, change.id),
        render.when(change.time),
        safe(session.atlas.name_of(change.scope)),
    )
    return [
        (*lead, *cells[0], phrases.circumstance(session.index, change)),
        *(("", "", "", *cell, "") for cell in cells[1:]),
    ]


def _cells(session: Session, edit: FileEdit, first_seen: bool) -> list[tuple[str, str]]:
    total, name = edit.added + edit.removed + edit.edited + edit.moved, safe(edit.key.path)
    is_many = total > _NOTES_SHOWN and (first_seen or max(edit.removed, edit.moved) > _NOTES_SHOWN)
    if not (total or edit.moved_out) or not edit.after or is_many:
        return [(name, _summary(session, [edit]))]
    edits = history.note_edits(session.index, edit, -1 if edit.moved or edit.moved_out else _NOTES_SHOWN)
    texts = list(render.one_line_each(session, edits))
    if (more := (len(texts) if edit.moved or edit.moved_out else total) - _NOTES_SHOWN) > 0:
        texts[_NOTES_SHOWN:] = [f"  and {more:,} more"]
    return [("" if number else name, text) for number, text in enumerate(texts)]


def _summary(session: Session, edits: list[FileEdit]) -> str:
    totals = {
        "gone": sum(edit.removed for edit in edits),
        "reworded": sum(edit.edited for edit in edits),
        "added": sum(edit.added for edit in edits),
        "moved": max(sum(edit.moved for edit in edits), sum(edit.moved_out for edit in edits)),
    }
    parts = [f"{count(number, 'note')} {what}" for what, number in totals.items() if number]
    deleted = all(not edit.after for edit in edits)
    if all(edit.before == edit.after for edit in edits):
        return "(purged)"
    if all(edit.renamed_to is not None for edit in edits):
        return phrases.new_name(session.atlas, edits[0]) if len(edits) == 1 else "recorded under new names"
    if not parts:
        return safe(edits[0].fault or "") or phrases.without_notes(
            all(not edit.before for edit in edits), deleted
        )
    sign, colour = (
        ("!", "red")
        if totals["gone"] > totals["added"]
        else ("+", "green")
        if totals["added"]
        else ("~", None)
    )
    return paint(f"{sign} {', '.join(['deleted', *parts] if deleted else parts)}", colour)
