"""An alert's hint as something to call, for a front end that has buttons."""

from collections.abc import Callable

from memsyncd.index import history
from memsyncd.model import Alert, AlertKind
from memsyncd.ops import revert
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
        seq, files = history.find(session.index, alert.subjects[0]).seq, session.files_at(alert.path)
        return restore(session, alert.path, files, seq, dry_run=dry_run)

    if alert.kind in (AlertKind.WIPE, AlertKind.LOST_UPDATE, AlertKind.RETURNED, AlertKind.CONFLICT):
        return reverting
    return restoring if alert.kind is AlertKind.UNREADABLE and alert.subjects else None
