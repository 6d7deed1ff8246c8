"""What every command that writes memory says afterwards."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from memsyncd.cli import terminal
from memsyncd.cli.show import file_json, file_lines
from memsyncd.index import history
from memsyncd.notes.inert import safe
from memsyncd.ops.notices import notices_of
from memsyncd.query import phrases
from memsyncd.query.diff import note_edits, of_outcome
from memsyncd.record.transaction import Outcome
from memsyncd.session import Session

if TYPE_CHECKING:
    from memsyncd.ops.remember import Remembered

_LISTED = 30


def preview(session: Session, outcome: Outcome, *, brief: bool = False, in_full: bool = False) -> list[str]:
    files = of_outcome(outcome)
    most = len(files) if in_full else _LISTED
    edits = {} if brief else note_edits(session.atlas, files)
    more = [f"and {len(files) - most:,} more files, which --json lists"] if files[most:] else []
    return [*file_lines(session, files[:most], edits, brief=brief), *more, *notices_of(session, outcome)]


def report_remembered(session: Session, result: Remembered, as_json: bool, done: str) -> None:
    remarks = [f"Remembered already, so refreshed: {safe(text)}" for text in result.refreshed]
    remarks += [f"Memory is full, so moved to the archive: {safe(text)}" for text in result.archived]
    extra = {"added": result.added, "refreshed": result.refreshed, "archived": result.archived}
    nothing = "Nothing to change." if remarks else "That message asks for nothing to be remembered."
    brief = not (result.added or result.archived)
    report(session, result.outcome, as_json, done, nothing=nothing, brief=brief, remarks=remarks, extra=extra)


def report(
    session: Session,
    outcome: Outcome,
    as_json: bool,
    done: str,
    kept: str = "",
    *,
    nothing: str = "Nothing to change.",
    brief: bool = False,
    remarks: Sequence[str] = (),
    extra: Mapping[str, object] = {},
) -> None:
    """`done` begins the closing sentence, as in "Reverted 5f02". `brief` leaves out the notes."""
    if as_json:
        ids = [change.id for change in outcome.changes]
        edits = note_edits(session.atlas, of_outcome(outcome))
        listed = [
            file_json(session, file, edits)
            | {"after": None if file.after is None else file.after.decode(errors="replace")}
            for file in of_outcome(outcome)
        ]
        notices = notices_of(session, outcome)
        return terminal.emit(
            {"change": ids[0] if ids else None, "changes": ids, "files": listed, "notices": notices, **extra}
        )
    lines = [*preview(session, outcome, brief=brief), *remarks]
    if not outcome.changes:
        return terminal.say(*lines, terminal.DRY_RUN if outcome.files else nothing)
    ids = [history.short_id(session.index, change.id) for change in outcome.changes]
    return terminal.say(
        *lines,
        f"{done} as {', '.join(ids)}{kept}. Undo: memsync revert {' '.join(ids)}",
        phrases.STALE_CONVERSATIONS,
    )
