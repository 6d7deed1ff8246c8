"""An alert's hint as something to call, for a front end that has buttons."""

from collections.abc import Callable

from memsyncd.alerts.messages import fix_command
from memsyncd.index import history, incidents, wordings
from memsyncd.model import Alert, AlertKind
from memsyncd.ops import revert
from memsyncd.ops.forget import forget
from memsyncd.ops.move import move, pick_to_move
from memsyncd.ops.notes import located
from memsyncd.ops.repair import repair
from memsyncd.ops.restore import restore
from memsyncd.record.transaction import Outcome
from memsyncd.session import Session


def write_for(session: Session, alert: Alert) -> Callable[[bool, bool], Outcome] | None:
    """For an alert that a write to memory ends. It takes whether to force, and whether it is a dry run."""

    def reverting(force: bool, dry_run: bool) -> Outcome:
        is_loss = alert.kind in (AlertKind.WIPE, AlertKind.LOST_UPDATE)
        files = session.files_at(None if is_loss else alert.path)
        request = revert.Request(alert.changes, next(iter(alert.subjects), None), files, is_loss, force)
        return revert.revert(session, request, dry_run=dry_run).outcome

    def restoring(_: bool, dry_run: bool) -> Outcome:
        index, files = session.index, session.files_at(alert.path)
        seq = history.find(index, alert.subjects[0]).seq if alert.subjects else history.latest_seq(index)
        return restore(session, alert.path, files, history.Point(seq), dry_run=dry_run)

    def forgetting(_: bool, dry_run: bool) -> Outcome:
        notes = (
            wordings.latest(session.index, note)
            for note in incidents.planted_with(session.index, alert.subjects[0])
        )
        picks = located(session, [each for each in notes if each and each.died is None])
        return forget(session, list(picks.values()), alert.subjects[0], dry_run=dry_run)

    def making_room(_: bool, dry_run: bool) -> Outcome:
        text, path, to, *line = alert.subjects
        picked = pick_to_move(session, text, session.files_at(path), int(line[0]) if line else None)
        return move(session, picked, to, and_below=bool(line), dry_run=dry_run)

    if alert.hint.endswith("--accept"):
        return None
    match alert.kind:
        case (
            AlertKind.WIPE
            | AlertKind.LOST_UPDATE
            | AlertKind.RETURNED
            | AlertKind.CONFLICT
            | AlertKind.LEFT_OUT
        ):
            return reverting
        case AlertKind.UNREADABLE | AlertKind.MOVED if alert.hint.startswith("memsync restore"):
            return restoring
        case AlertKind.PLANTED:
            return forgetting
        case AlertKind.OVER_LIMIT if alert.subjects:
            return making_room
    if alert.hint == fix_command(alert.id):
        return lambda _, dry_run: repair(session, alert, dry_run=dry_run)
    return None
