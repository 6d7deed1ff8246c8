"""What every command that writes says afterwards."""

from memsyncd.cli import terminal
from memsyncd.cli.show import file_json, file_lines
from memsyncd.engine import history
from memsyncd.engine.session import Session
from memsyncd.engine.versions import FileDiff
from memsyncd.engine.write import Outcome


def report(session: Session, outcome: Outcome, as_json: bool, done: str, kept: str = "") -> None:
    """`done` begins the closing sentence, as in "Reverted 5f02"."""
    files = [FileDiff(*file) for file in outcome.files]
    if as_json:
        ids = [change.id for change in outcome.changes]
        listed = [
            file_json(session, file)
            | {"after": None if file.after is None else file.after.decode(errors="replace")}
            for file in files
        ]
        return terminal.emit({"change": ids[0] if ids else None, "changes": ids, "files": listed})
    if not files:
        return terminal.say("Nothing to change.")
    terminal.say(*file_lines(session, files))
    if not outcome.changes:
        return terminal.say("Dry run: nothing was changed.")
    ids = [history.short_id(session, change.id) for change in outcome.changes]
    return terminal.say(
        f"{done} as {', '.join(ids)}{kept}. Undo: memsync revert {' '.join(ids)}",
        "Open conversations keep the old text until they restart.",
    )
