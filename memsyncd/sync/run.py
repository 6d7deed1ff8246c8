"""One sync: rounds, until a push has not lost to another machine's."""

import os
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from memsyncd.errors import Damaged, MemsyncError, Refused, explain
from memsyncd.model import AlertKind
from memsyncd.session import Session
from memsyncd.store import sync_state
from memsyncd.store.lock import locked
from memsyncd.store.presence import Failure
from memsyncd.store.setup import Setup
from memsyncd.store.sync_state import STATUS
from memsyncd.sync.consent import setup_for
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.round import Report, Rounds
from memsyncd.sync.transport import TRANSFER_SECONDS, SyncFailed
from memsyncd.workspace import contexts

_MOST_ATTEMPTS = 30


def remote_url(session: Session) -> str:
    if not session.config.remote:
        raise Refused("no remote is set, so nothing leaves this machine", "run: memsync sync --remote URL")
    return session.config.remote


def lock(session: Session) -> AbstractContextManager[None]:
    return locked(session.places.file("sync.lock"), 2 * TRANSFER_SECONDS)


@contextmanager
def open_mirror(session: Session) -> Iterator[Mirror]:
    """The remote and its key are read under the lock, since a move changes both."""
    with lock(session):
        session.settings.reload()
        url = remote_url(session)
        yield Mirror(session.places.mirror, url, setup_for(session, url))


@contextmanager
def scratch_mirror(session: Session, url: str, setup: Setup) -> Iterator[Mirror]:
    with tempfile.TemporaryDirectory(dir=session.places.data, prefix="preview-") as folder:
        yield Mirror(f"{folder}/shared.git", url, setup)


def preview(session: Session, url: str, setup: Setup, *, any_owner: bool = False) -> Report:
    """Changes nothing, here or there."""
    session.catch_up()
    with scratch_mirror(session, url, setup) as mirror:
        rounds = Rounds(session, mirror, send=False, dry_run=True, is_asked=True, any_owner=any_owner)
        rounds.run_one()
    return rounds.report


def sync(session: Session, *, send: bool = True, is_asked: bool = True) -> Report:
    """With `send` off, it only takes changes in."""
    session.catch_up()
    remote_url(session)  # Having none is no failure to record.
    places = session.places
    try:
        with open_mirror(session) as mirror:
            if session.settings.error:
                raise session.settings.error  # The broken edit may be the one that makes a scope private.
            try:
                report = _rounds(session, mirror, send, is_asked)
                if report.push_error and mirror.sweep():
                    raise Damaged("its copy of the published history")
            except (Damaged, SyncFailed) as fault:
                if isinstance(fault, SyncFailed) and not mirror.sweep():
                    raise
                shutil.rmtree(mirror.path)
                report = _rounds(session, Mirror(mirror.path, mirror.url, mirror.setup), send, is_asked)
    except (MemsyncError, OSError) as raised:
        STATUS.save(places, sync_state.status(places)._replace(failure=_failure(explain(raised))))
        raise
    untried = sync_state.status(places).push_failure if not send and report.unfinished else None
    push_failure = _failure(report.push_error) if report.push_error else untried
    report.status = report.status._replace(worked=time.time(), push_failure=push_failure)
    STATUS.save(places, report.status)
    return report


def _failure(error: MemsyncError) -> Failure:
    return Failure(error.message, error.hint, AlertKind.SYNC_FAILING)


def remote_has_moved(session: Session) -> bool:
    """A poll: whether the remote has moved."""
    with open_mirror(session) as mirror:
        moved = mirror.remote.tip() != mirror.tip
    status = sync_state.status(session.places)
    if not moved and not status.failure:
        STATUS.save(session.places, status._replace(worked=time.time()))
    return moved or bool(status.failure)


def _rounds(session: Session, mirror: Mirror, send: bool, is_asked: bool) -> Report:
    rounds = Rounds(session, mirror, send=send, dry_run=False, is_asked=is_asked)
    report, listed, is_repeat = rounds.report, contexts.listed(session.places), False
    for attempt in range(1, _MOST_ATTEMPTS + 1):
        pushed = rounds.run_one()
        if listed != (listed := contexts.listed(session.places)):
            session.scan()  # A context has arrived, and is a scope only from now on.
        elif pushed and (is_repeat or report.push_error or not report.unfinished or not send):
            return report
        is_repeat = pushed
        time.sleep(random.uniform(0, min(0.05 * attempt, 1)))
        if report.unfinished:
            session.look_again()
            session.catch_up()
    raise SyncFailed("other machines kept pushing first, or the remote's branch is locked", "try again")


def checked_url(session: Session, url: str) -> str:
    if (
        not url
        or url.startswith("-")
        or "::" in url.partition("/")[0].partition("[")[0]
        or not url.isprintable()
    ):
        raise Refused(
            "that is not the URL or path of a git remote", "give one such as git@host:me/memory.git"
        )
    is_path = ":" not in url.partition("/")[0] or os.path.exists(url)
    return session.places.expand(url) if is_path else url
