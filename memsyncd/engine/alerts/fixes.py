"""An alert's hint as something to call, for a face that has buttons."""

from collections.abc import Callable

from memsyncd.engine import history, revert
from memsyncd.engine.session import Session
from memsyncd.engine.write import Outcome
from memsyncd.model import Alert


def write_for(session: Session, alert: Alert) -> Callable[[bool, bool], Outcome] | None:
    """For an alert that a write to memory ends. It takes whether to force, and whether it is a dry run."""

    def reverting(force: bool, dry_run: bool) -> Outcome:
        is_loss = alert.kind in ("wipe", "lost-update")
        files = history.files_at(session, None if is_loss else alert.path)
        request = revert.Request(alert.changes, next(iter(alert.subjects), None), files, is_loss, force)
        return revert.revert(session, request, dry_run=dry_run).outcome

    def restoring(_: bool, dry_run: bool) -> Outcome:
        seq, files = history.find(session, alert.subjects[0]).seq, history.files_at(session, alert.path)
        return revert.restore(session, alert.path, files, seq, dry_run=dry_run)

    if alert.kind in ("wipe", "lost-update", "returned", "conflict"):
        return reverting
    return restoring if alert.kind == "unreadable" and alert.subjects else None
