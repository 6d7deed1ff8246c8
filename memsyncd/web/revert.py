"""Revert and restore. A GET shows what would happen, and a POST to the same address does it."""

from collections.abc import Callable
from hashlib import sha256

from flask import Blueprint, abort, render_template, request
from werkzeug import Response

from memsyncd.index.history import Point
from memsyncd.model import Key, NoteEdit
from memsyncd.ops import revert
from memsyncd.ops.restore import restore as restore_files
from memsyncd.query.diff import FileDiff, fault, note_edits
from memsyncd.record.transaction import Outcome
from memsyncd.web.site import LARGEST, site

views = Blueprint("revert", __name__)
_MOST_FILES = 50

Answer = str | Response


def confirmed(title: str, done: str, write: Callable[[bool, bool], Outcome]) -> Answer:
    """`write` takes whether to force, and whether it is a dry run."""
    refusal = None
    try:
        outcome = write(False, True)
    except revert.ChangedSince as error:
        outcome, refusal = write(True, True), error
    edits = _edits(outcome)
    shown = [(file, edits[file.key]) for file in outcome.files]
    effect = sha256(
        ascii([bool(refusal), *((file.key, edits) for file, edits in shown)]).encode()
    ).hexdigest()
    # An Undo button has no preview, and goes ahead unless it would need force.
    if request.method == "POST" and request.form.get("previewed", None if refusal else effect) == effect:
        outcome = write(bool(refusal), False)
        if len(outcome.files) == 1:
            return site().wrote(outcome, done, "files.file", file=site().id_of(outcome.files[0].key))
        return site().wrote(outcome, done, "history.changes")
    return render_template(
        "preview.html",
        title=title,
        files=shown[:_MOST_FILES],
        total=len(shown),
        refusal=refusal,
        effect=effect,
    )


def _edits(outcome: Outcome) -> dict[Key, list[NoteEdit]]:
    """A version that cannot be read counts as one with no notes."""
    atlas = site().session.atlas
    files = [
        FileDiff(
            key, None if fault(atlas, key, before) else before, None if fault(atlas, key, after) else after
        )
        for key, _, before, after in outcome.files
    ]
    return note_edits(atlas, files)


@views.route("/revert", methods=["GET", "POST"])
def undo() -> Answer:
    session, wanted = site().session, revert.Request(request.args.getlist("change") or abort(404))
    if (note := request.args.get("note", type=int)) is not None:
        wanted = wanted._replace(note_id=min(abs(note), LARGEST) or abort(404))

    def write(force: bool, dry_run: bool) -> Outcome:
        return revert.revert(session, wanted._replace(force=force), dry_run=dry_run).outcome

    return confirmed("Revert", "Reverted", write)


@views.route(f"/file/<int:file>/restore/<int(max={LARGEST}):at>", methods=["GET", "POST"])
def restore(file: int, at: int) -> Answer:
    session, key = site().session, site().key_of(file)

    def write(_: bool, dry_run: bool) -> Outcome:
        return restore_files(
            session, session.atlas.path_of(key), site().file(key), Point(at), dry_run=dry_run
        )

    return confirmed("Restore", "Restored", write)
