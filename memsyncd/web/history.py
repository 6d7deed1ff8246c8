"""The timeline, a note's story, and search."""

from typing import NamedTuple

from flask import Blueprint, render_template, request

from memsyncd.index import catalog, history, ranking
from memsyncd.index.catalog import Files
from memsyncd.index.history import FileEdit, Filter
from memsyncd.model import Change, NoteEdit
from memsyncd.query.blame import of_notes
from memsyncd.web import files, picker
from memsyncd.web.site import LARGEST, site

views = Blueprint("history", __name__)
_MOST_FILES = 4


class Entry(NamedTuple):
    seq: int
    change: Change
    edits: list[tuple[FileEdit, list[NoteEdit]]]
    more_files: int


def _entry(seq: int, change: Change, wanted: Files, most_files: int, most_notes: int) -> Entry:
    session = site().session
    edits = history.edits_of(session.index, seq, wanted)
    shown = [(edit, history.note_edits(session.index, edit, most_notes)) for edit in edits[:most_files]]
    return Entry(seq, change, shown, len(edits) - len(shown))


def timeline(wanted: Filter, most: int, most_notes: int) -> list[Entry]:
    found = history.changes(site().session.index, wanted, most)
    return [_entry(seq, change, wanted.files, _MOST_FILES, most_notes) for seq, change in found]


@views.get("/history")
def changes() -> str:
    session, wanted, more = site().session, Filter(), {}
    if (file := request.args.get("file", type=int)) is not None:
        wanted = Filter(site().file(key := site().key_of(file)))
        more = files.about(key) | {"sizes": history.sizes(session.index, wanted.files, 90)}
    elif (scope := request.args.get("scope", type=int)) is not None:
        chosen = picker.scopes_of(session, choice := site().key_of(scope, is_file=False))
        wanted, more = (
            Filter(catalog.files_under(session.index, *(each.id for each in chosen))),
            {"choice": choice},
        )
    before = min(abs(request.args.get("before", wanted.before_seq, type=int)), wanted.before_seq)
    found = timeline(wanted._replace(before_seq=before), 26, 6)
    return render_template("history.html", changes=found[:25], has_older=len(found) > 25, **more)


@views.get("/change/<change>")
def change(change: str) -> str:
    session = site().session
    parts = [_entry(seq, each, Files(), 50, 200) for seq, each in history.parts_of(session.index, change)]
    return render_template(
        "change.html", changes=parts, choice=picker.choice_of(session, parts[0].change.scope)
    )


@views.get(f"/story/<int(max={LARGEST}):note>")
def story(note: int) -> str:
    session = site().session
    (found,) = of_notes(session.index, [note])
    return render_template("story.html", story=found, choice=picker.choice_of(session, found.key.scope))


@views.get("/search")
def search() -> str:
    query, now_only = request.args.get("q", "").strip(), "now" in request.args
    hits = (
        ranking.search(site().session.index, query, Filter(), limit=50, with_history=not now_only)
        if query
        else []
    )
    return render_template("search.html", query=query, hits=hits, now_only=now_only)
