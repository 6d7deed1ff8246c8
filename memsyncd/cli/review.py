"""review."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache
from itertools import groupby
from typing import Any

import click

from memsyncd.cli import options, render, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.terminal import paint
from memsyncd.index import history
from memsyncd.notes.inert import safe
from memsyncd.notes.words import gist
from memsyncd.query import marks, paths, phrases
from memsyncd.query.findings import Finding, findings
from memsyncd.query.phrases import count
from memsyncd.query.review import Entry, Review
from memsyncd.query.review import review as net_effect
from memsyncd.session import Session

_SHOWN = 15
_SHOWN_OF_A_CHANGE = 5

Row = tuple[str, str]
"""A line, and the command that goes with it or nothing."""


@click.command(epilog=example("review", "review shop --since monday", "review --done"))
@click.argument("path", required=False, type=options.PATH)
@click.option("--since", metavar="TIME|CHANGE", help="From then on, in place of the last review.")
@click.option("--done", is_flag=True, help="Mark all of it as read.")
@options.reports
def review(path: str | None, since: str | None, done: bool, as_json: bool) -> None:
    """Say what memory has lost, changed and gained since the last review, and what is wrong with it now."""
    session = options.open_session()
    index, files = session.index, session.files_at(path)
    session.catch_up()
    start = marks.Marks(_start(session, since)) if since else marks.read(index)
    latest = history.latest_seq(index)
    net, found = net_effect(index, start, files), findings(index, session.atlas, files)
    if done:
        keys = session.atlas.select(paths.from_printed(index, session.atlas, path)) if path else [""]
        marks.advance(index, keys, latest)
    if as_json:
        return terminal.emit(_json(session, net, found))
    rows = [(_headline(session, start, net), ""), *_rows(session, net, found)]
    if done:
        rows += [("", ""), ("Marked as read.", "")]
    elif not since and (net.lost or net.changed or net.new or net.reworded or net.moved):
        rows += [("", ""), ("Mark it as read with: memsync review --done", "")]
    if sys.stdin.isatty() and sys.stdout.isatty() and not done:
        return _offer(rows)
    return terminal.page(line for row in rows for line in _lines(row))


def _start(session: Session, since: str) -> int:
    if history.looks_like_id(since) and history.with_prefix(session.index, since):
        return history.find(session.index, since).seq
    moment = options.time_of("Since", since)
    return history.point_at(session.index, moment - timedelta(seconds=1)).seq if moment else 0


def _lines(row: Row) -> Iterator[str]:
    yield render.cut(row[0], terminal.width())
    if row[1]:
        yield paint(f"      {safe(row[1])}", dim=True)


def _offer(rows: list[Row]) -> None:
    terminal.say(*(line for row in rows for line in _lines(row)))
    fixes = [row for row in rows if row[1]]
    if fixes and click.confirm(f"Go through {count(len(fixes), 'command')}?"):
        for row in fixes:
            terminal.say(*_lines(row))
            if click.confirm("Run it?"):
                with suppress(SystemExit):  # A refusal has been shown, and the next fix may well work.
                    options.run(f"{row[1]} --yes")


def _json(session: Session, net: Review, found: list[Finding]) -> dict[str, Any]:
    path_of = cache(session.atlas.path_of)
    ids = history.ids_at(session.index, {each.seq for each in (*net.lost, *net.changed, *net.new)})
    short = history.short_ids(session.index, {ids[each.seq] for each in (*net.lost, *net.changed)})

    def told(each: Entry, **texts: str | None) -> dict[str, Any]:
        facts = {"path": path_of(each.key), **texts, "change": ids[each.seq]}
        return facts | {"hint": _command(session, each, short[ids[each.seq]])} if each.before else facts

    return {
        "lost": [told(each, text=each.before) for each in net.lost],
        "changed": [told(each, before=each.before, after=each.after) for each in net.changed],
        "new": [told(each, text=each.after) for each in net.new],
        "reworded": net.reworded,
        "moved": net.moved,
        "findings": [
            {"kind": kind, "path": path_of(key), "message": message, "hint": hint}
            for kind, key, message, hint, _ in found
        ],
    }


def _command(session: Session, entry: Entry, change: str) -> str:
    if not entry.handle:
        return f"memsync revert {change} --path {shlex.quote(session.atlas.path_of(entry.key))}"
    command = f"memsync revert {change} --note {phrases.quoted_words(entry.handle())}"
    return f"{command} --force" if entry.is_overtaken else command


def _headline(session: Session, start: marks.Marks, net: Review) -> str:
    seq = start.for_all
    since = render.when(history.at_seq(session.index, seq).change.time) if seq else "memory was first seen"
    scopes = {each.key.scope for each in (*net.lost, *net.changed, *net.new)}
    counts = f"{len(net.new):,} new, {len(net.lost):,} lost, {len(net.changed):,} changed."
    line = (
        f"Since {since}, in {count(len(scopes), 'scope')}: {counts}" if scopes else f"Since {since}: {counts}"
    )
    return (
        f"{line} {net.moved:,} moved and {net.reworded:,} reworded, with nothing lost."
        if net.moved or net.reworded
        else line
    )


def _more(listed: Sequence[object], shown: int) -> list[Row]:
    return [(f"  and {len(listed) - shown:,} more, which --json lists", "")] if len(listed) > shown else []


def _rows(session: Session, net: Review, found: list[Finding]) -> Iterator[Row]:
    index, atlas = session.index, session.atlas
    groups = [(seq, list(group)) for seq, group in groupby(net.lost, lambda each: each.seq)][::-1]
    for seq, entries in groups[:_SHOWN]:
        change, short_id = history.at_seq(index, seq).change, history.short_id_at(index, seq)
        cause = (
            f"{safe(atlas.name_of(change.scope))} at {render.when(change.time)}"
            f" {phrases.circumstance(index, change)}"
        )
        yield "", ""
        yield paint(f"Lost in {cause.rstrip()}", bold=True), ""
        for each in entries[:_SHOWN_OF_A_CHANGE]:
            yield paint(f"  - {safe(gist(each.before or ''))}", "red"), _command(session, each, short_id)
        if rest := entries[_SHOWN_OF_A_CHANGE:]:
            yield f"  and {len(rest):,} more. To bring back all", f"memsync revert {short_id} --removed-only"
    yield from _more(net.lost, sum(len(entries) for _, entries in groups[:_SHOWN]))
    if net.changed:
        yield from (("", ""), (paint("Changed", bold=True), ""))
    for each in net.changed[-_SHOWN:]:
        text = render.marked(gist(each.before or ""), gist(each.after or ""), brief=True)
        yield f"  ~ {text}", _command(session, each, history.short_id_at(index, each.seq))
    yield from _more(net.changed, _SHOWN)
    if found:
        yield from (("", ""), (paint("As it stands", bold=True), ""))
    for finding in found[:_SHOWN]:
        yield f"  {phrases.file_name(atlas, finding.key)} {safe(finding.message)}", finding.hint
    yield from _more(found, _SHOWN)
    for key, entries_of in groupby(
        sorted(net.new[-2 * _SHOWN :], key=lambda each: each.key), lambda each: each.key
    ):
        yield from (("", ""), (paint(f"New in {phrases.file_name(atlas, key)}", bold=True), ""))
        yield from ((paint(f"  + {safe(gist(each.after or ''))}", "green"), "") for each in entries_of)
    yield from _more(net.new, 2 * _SHOWN)
