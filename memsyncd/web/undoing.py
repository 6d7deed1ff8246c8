"""Revert and restore. A GET shows what would happen, and a POST to the same address does it."""

from collections.abc import Callable

from flask import Blueprint, abort, render_template, request
from werkzeug import Response

from memsyncd.engine import recall, revert, versions
from memsyncd.engine.write import Outcome
from memsyncd.web.site import site

views = Blueprint("undoing", __name__)
_MOST_FILES = 50

Answer = str | Response


def confirmed(title: str, done: str, write: Callable[[bool, bool], Outcome]) -> Answer:
    """`write` takes whether to force, and whether it is a dry run."""
    session, force, refusal = site().session, "force" in request.form, None
    try:
        outcome = write(force, request.method != "POST")
    except revert.ChangedSince as error:
        outcome, refusal = write(True, True), error
    if request.method == "POST" and not refusal:
        if len(outcome.files) == 1:
            return site().wrote(outcome, done, "files.file", file=site().id_of(outcome.files[0].key))
        return site().wrote(outcome, done, "past.changes")
    shown = [(f, versions.note_edits(session, f.key, f.before, f.after)) for f in outcome.files[:_MOST_FILES]]
    return render_template(
        "preview.html", title=title, files=shown, total=len(outcome.files), refusal=refusal
    )


@views.route("/revert", methods=["GET", "POST"])
def undo() -> Answer:
    session, wanted = site().session, revert.Request(request.args.getlist("change") or abort(404))
    if (wording := request.args.get("wording", type=int)) is not None:
        steps = recall.of_wording(session, min(abs(wording), 1 << 60)).steps
        step = next((step for step in steps if step.change.id in wanted.changes), None) or abort(404)
        wanted = wanted._replace(note=step.text, files=site().file(step.key))

    def write(force: bool, dry_run: bool) -> Outcome:
        return revert.revert(session, wanted._replace(force=force), dry_run=dry_run).outcome

    return confirmed("Revert", "Reverted", write)


@views.route("/file/<int:file>/restore/<int(max=1152921504606846976):at>", methods=["GET", "POST"])
def restore(file: int, at: int) -> Answer:
    session, key = site().session, site().key_of(file)

    def write(_: bool, dry_run: bool) -> Outcome:
        return revert.restore(session, session.atlas.path_of(key), site().file(key), at, dry_run=dry_run)

    return confirmed("Restore", "Restored", write)
