"""diff and show."""

import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import chain
from typing import Any

import click

from memsyncd.cli import options, render, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.terminal import paint
from memsyncd.errors import Refused
from memsyncd.index import catalog, history
from memsyncd.index.catalog import Recorded
from memsyncd.index.history import FileEdit, Filter, Point
from memsyncd.model import Key, NoteEdit, locate
from memsyncd.notes.inert import safe
from memsyncd.query import paths, phrases
from memsyncd.query.diff import FileDiff, between, fault, note_edits, of_change, one_version
from memsyncd.query.phrases import count
from memsyncd.query.show import state_now, state_then, troubles
from memsyncd.session import Session
from memsyncd.store import sync_state
from memsyncd.workspace import limits
from memsyncd.workspace.atlas import literal


@click.command(epilog=example("diff e41a", 'diff --since "3 days ago" shop'))
@click.argument("arguments", nargs=-1, metavar="[CHANGE [CHANGE]] [PATH]", type=options.PATH)
@options.since_option
@click.option("--patch", is_flag=True, help="A unified diff of the lines.")
@options.reports
def diff(arguments: tuple[str, ...], since: str | None, patch: bool, as_json: bool) -> None:
    """Show one change (by default the latest), or the difference between two, with changed words marked."""
    session = options.open_for_reading(arguments[-1] if arguments else None)
    ids, path = _split(session, arguments)
    if ids and not history.with_prefix(session.index, ids[0]):
        session = options.elsewhere(session) or session
    if len(ids) > 2 or (ids and since):
        raise click.UsageError("give one or two changes, or --since")
    files, change = session.files_at(path), None
    named = [history.find(session.index, prefix) for prefix in ids]
    if start := options.time_of("Since", since):
        first = history.point_at(session.index, start - timedelta(seconds=1))
        found = between(
            session.index, session.repository, first, Point(history.latest_seq(session.index)), files
        )
    elif len(named) == 2:
        found = between(session.index, session.repository, Point(named[0].seq), Point(named[1].seq), files)
    elif one := named or list(history.changes(session.index, Filter(files), 1)):
        change, recorded = one[0].change, history.edits_of(session.index, one[0].seq, files)
        found = of_change(session.atlas, session.repository, recorded)
    else:
        found = []
    if change:
        edits = {edit.key: history.note_edits(session.index, edit) for edit in recorded}
    else:
        edits = note_edits(session.atlas, found)
    if as_json:
        listed = [
            file_json(session, file, edits) | ({"patch": _patch(session, file)} if patch else {})
            for file in found
        ]
        terminal.emit({**(render.change_json(session, change) if change else {}), "files": listed})
    elif not found:
        terminal.remark("No difference.")
    elif patch:
        terminal.page(line for file in found for line in _patch_lines(_patch(session, file)))
    else:
        terminal.page(
            [*([render.headline(session, change)] if change else []), *file_lines(session, found, edits)]
        )


def _split(session: Session, arguments: Sequence[str]) -> tuple[Sequence[str], str | None]:
    """A last argument such as "cafe" could be either, and is a change only if one has that id."""
    atlas = session.atlas
    if not arguments:
        return (), None
    last = arguments[-1]
    is_place = atlas.named(last) or os.path.lexists(last)
    if history.looks_like_id(last) and (
        not is_place or (len(last) > 3 and history.with_prefix(session.index, last))
    ):
        return arguments, None
    return arguments[:-1], last


def file_lines(
    session: Session, files: Sequence[FileDiff], edits: Mapping[Key, list[NoteEdit]], *, brief: bool = False
) -> Iterator[str]:
    for key, before, after, new_name in files:
        state = new_name or ("deleted" if after is None else "created" if before is None else "")
        yield render.title(session, key) + (state and f"  ({state})")
        if brief or new_name:
            continue
        lines = list(render.in_full(session, edits[key]))
        if not lines and (why := fault(session.atlas, key, before) or fault(session.atlas, key, after)):
            lines = [f"  replaced whole, and one version has no notes that can be read: {why}"]
        yield from lines or [f"  {phrases.without_notes(before is None, after is None)}"]


def file_json(session: Session, file: FileDiff, edits: Mapping[Key, list[NoteEdit]]) -> dict[str, Any]:
    return render.edits_json(session, file.key, edits[file.key], file.before is None, file.after is None)


def _patch(session: Session, file: FileDiff) -> str:
    from memsyncd.store.objects import patch

    found = locate(session.atlas.scopes, file.key)
    return patch(file.before, file.after, found[2] if found else file.key).decode(errors="surrogateescape")


def _patch_lines(patch: str) -> Iterator[str]:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in patch.removesuffix("\n").split("\n"):
        # A pipe keeps CRLF endings, without which the patch would not apply.
        ending = "\r" if line.endswith("\r") and not sys.stdout.isatty() else ""
        yield paint(safe(line.removesuffix("\r")), colours.get(line[:1])) + ending


@click.command(epilog=example("show", "show MEMORY.md --at yesterday --raw"))
@click.argument("path", required=False, type=options.PATH)
@click.option("--at", metavar="CHANGE|TIME", help="As it was then.")
@click.option("--raw", is_flag=True, help="The file's exact bytes.")
@options.reports
def show(path: str | None, at: str | None, raw: bool, as_json: bool) -> None:
    """List scopes and their files, or the notes of one file."""
    session = options.open_for_reading(path)
    path = path and paths.from_printed(session.index, session.atlas, path)
    if path and not at and not session.atlas.named(path):
        place = literal(session.places.expand(path))
        if trouble := troubles(session.atlas).get(place):
            raise Refused(
                f"{path} {trouble}", f"if it was ever recorded: memsync show {shlex.quote(path)} --at now"
            )
        if not raw and paths.is_missing(session.atlas, session.settings, place):
            state = {"path": place, "state": "missing", "size": 0, "notes": []}
            return (
                terminal.emit(state)
                if as_json
                else terminal.say(f"{safe(path)} is missing: there is no such file.")
            )
    files = session.files_at(path)
    point = options.point_of(session, at) if at else Point(history.latest_seq(session.index))
    if path and paths.is_one_file(session.index, session.atlas, path):
        _show_file(session, one_version(history.state_then(session.index, point, files), path), raw, as_json)
    elif raw:
        raise click.UsageError("--raw needs the path of one file")
    else:
        listed = (
            history.listed_at(session.index, point, files) if at else catalog.listed(session.index, files)
        )
        _show_listing(session, listed, bool(at), path is None, as_json)
    return None


def _show_file(session: Session, version: FileEdit, raw: bool, as_json: bool) -> None:
    content = session.repository.content(version.after) or b""
    if raw and sys.stdout.isatty():
        return terminal.page(safe(line.decode(errors="surrogateescape")) for line in content.splitlines())
    if raw:
        return click.echo(content, nl=False)
    notes = [note for note in session.atlas.notes(version.key, content) if not note.is_frame]
    cut = limits.unloaded(session.atlas, version.key, content)
    if as_json:
        listed = [
            {
                "text": note.text,
                "section": phrases.section(session.atlas, version.key, note.section),
                "line": note.line or None,
                "loaded": note.number not in cut,
            }
            for note in notes
        ]
        return terminal.emit(
            {
                "path": session.atlas.path_of(version.key),
                "state": "present" if content else "empty",
                "size": len(content),
                "notes": listed,
            }
        )
    lines, section = [f"{render.title(session, version.key)}  {count(len(notes), 'note')}"], ""
    for note in notes:
        if note.section != section:
            lines.append(
                paint(safe(phrases.section(session.atlas, version.key, section := note.section)), "cyan")
            )
        for number, line in enumerate(note.text.split("\n")):
            place = "" if number else note.line or "-"
            mark = paint("  (not loaded)", "red") if note.number in cut and not number else ""
            lines.append(f"{paint(f'{place:>5}', dim=True)}  {safe(line)}{mark}")
    return terminal.page(lines)


def _show_listing(session: Session, listed: list[Recorded], past: bool, whole: bool, as_json: bool) -> None:
    atlas, scopes = session.atlas, dict[str, list[Recorded]]()
    for file in listed:
        scopes.setdefault(file.key.scope, []).append(file)
    roots = {scope: atlas.scopes[scope].root if scope in atlas.scopes else "" for scope in scopes}
    absent = sync_state.status(session.places).absent if whole and atlas.remote else ()
    past = past or session.repository.path != session.places.repository
    if as_json:
        found = [
            {
                "name": atlas.name_of(scope),
                "root": roots[scope],
                "files": [_entry(session, f, past) for f in files],
            }
            for scope, files in scopes.items()
        ]
        return terminal.emit(
            {"scopes": found} | ({"elsewhere": render.listings_json(absent)} if absent else {})
        )
    if not scopes and not absent:
        return terminal.remark(
            "Nothing is recorded there. Add a workspace or a file with: memsync track PATH"
        )
    lines = (
        line
        for scope, files in scopes.items()
        for line in _scope_lines(
            session, atlas.name_of(scope), roots[scope], files, past, 8 if whole else None
        )
    )
    others = (
        f"{paint(safe(each.name), bold=True)}  is not here, and needs {safe(phrases.whereabouts(each))}"
        for each in absent
    )
    return terminal.page(chain(lines, others))


def _entry(session: Session, file: Recorded, past: bool) -> dict[str, Any]:
    state, _, usage = (state_then(file), "", None) if past else state_now(session.atlas, file)
    meter = usage and {
        "agent": usage.agent,
        "used": usage.used,
        "limit": usage.limit.amount,
        "unit": usage.limit.unit,
    }
    place = {"path": session.atlas.path_of(file.key), "name": safe(file.key.path)}
    return place | {"state": state, "size": file.size, "notes": file.notes, "usage": meter}


def _scope_lines(
    session: Session, name: str, root: str, files: list[Recorded], past: bool, most: int | None
) -> Iterator[str]:
    import humanize

    yield f"{paint(safe(name), bold=True)}  {safe(session.places.shorten(root))}"
    shown = [
        _entry(session, f, past) for f in sorted(files, key=lambda f: (not f.blob, f.key.count("/")))[:most]
    ]
    column = max(len(file["name"]) for file in shown)
    for file in shown:
        usage = f"{count(file['notes'], 'note'):>12}  {humanize.naturalsize(file['size']):>10}"
        if meter := file["usage"]:
            usage += f"  {meter['used'] / max(meter['limit'], 1):4.0%} of {meter['agent']}'s limit"
        yield f"  {file['name']:{column}}  {usage if file['state'] == 'present' else file['state'].rjust(12)}"
    if len(files) > len(shown):
        yield f"  and {len(files) - len(shown):,} more: memsync show {safe(shlex.quote(name))}"
