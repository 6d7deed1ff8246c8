"""One sync: fetch, merge in, and push fast-forward, again if another machine pushed first."""

import os
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from memsyncd.errors import Damaged, MemsyncError, Refused, explain
from memsyncd.index import catalog
from memsyncd.model import AlertKind, Change, Key
from memsyncd.session import Session
from memsyncd.store import sync_state, upkeep
from memsyncd.store.layout import SHARED
from memsyncd.store.lock import locked
from memsyncd.store.presence import Failure
from memsyncd.store.sync_state import LINKS, STATUS, Link, SyncStatus, Unsynced
from memsyncd.sync import tombstones
from memsyncd.sync.gate import Gate
from memsyncd.sync.mend import mend
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.pull import Pull
from memsyncd.sync.push import Push
from memsyncd.sync.scopes import attach
from memsyncd.sync.transport import TRANSFER_SECONDS, SyncFailed
from memsyncd.workspace import contexts

_MOST_ATTEMPTS = 30


@dataclass
class Report:
    received: dict[Key, bytes | None] = field(default_factory=dict)
    sent: dict[Key, bytes | None] = field(default_factory=dict)
    changes_in: int = 0
    changes_out: int = 0
    left_out: list[tuple[Key, str]] = field(default_factory=list)
    mended: list[tuple[Key, Change]] = field(default_factory=list)
    status: SyncStatus = SyncStatus()
    unfinished: bool = False
    """Something waits for another sync, even if nothing else happens."""


def remote_url(session: Session) -> str:
    if not session.config.remote:
        raise Refused("no remote is set, so nothing leaves this machine", "run: memsync sync --remote URL")
    return session.config.remote


@contextmanager
def open_mirror(session: Session, url: str) -> Iterator[Mirror]:
    with locked(session.places.file("sync.lock"), 2 * TRANSFER_SECONDS):
        yield Mirror(session.places.file("shared.git"), url)


def preview(session: Session, url: str) -> Report:
    """Changes nothing, here or there."""
    session.catch_up()
    with tempfile.TemporaryDirectory(dir=session.places.data, prefix="preview-") as folder:
        mirror, report = Mirror(f"{folder}/shared.git", url), Report()
        _round(session, mirror, report, send=False, dry_run=True)
    return report


def sync(session: Session, *, send: bool = True) -> Report:
    """With `send` off, it only takes changes in."""
    session.catch_up()
    url, places = remote_url(session), session.places
    try:
        if session.settings.error:
            raise session.settings.error  # The broken edit may be the one that makes a scope private.
        with open_mirror(session, url) as mirror:
            try:
                report = _rounds(session, mirror, send)
            except (Damaged, SyncFailed) as fault:
                if isinstance(fault, SyncFailed) and not upkeep.sweep(mirror.path, SHARED):
                    raise
                shutil.rmtree(mirror.path)
                report = _rounds(session, Mirror(mirror.path, url), send)
    except (MemsyncError, OSError) as raised:
        error = explain(raised)
        failure = Failure(error.message, error.hint, AlertKind.SYNC_FAILING)
        STATUS.save(places, sync_state.status(places)._replace(failure=failure))
        raise
    report.status = report.status._replace(worked=time.time())
    STATUS.save(places, report.status)
    return report


def remote_has_moved(session: Session) -> bool:
    """A poll: whether the remote has moved."""
    with open_mirror(session, remote_url(session)) as mirror:
        moved = mirror.remote.tip() != mirror.tip
    status = sync_state.status(session.places)
    if not moved and not status.failure:
        STATUS.save(session.places, status._replace(worked=time.time()))
    return moved or bool(status.failure)


def _rounds(session: Session, mirror: Mirror, send: bool) -> Report:
    report, listed = Report(), contexts.listed(session.places)
    for attempt in count(1):
        pushed = _round(session, mirror, report, send=send, dry_run=False)
        if listed != (listed := contexts.listed(session.places)):
            session.scan()  # A context has arrived, and is a scope only from now on.
        elif pushed and (attempt > 1 or not report.unfinished or not send):
            return report
        if attempt == _MOST_ATTEMPTS:
            break
        time.sleep(random.uniform(0, min(0.05 * attempt, 1)))
    raise SyncFailed("other machines kept pushing first, or the remote's branch is locked", "try again")


def advance(session: Session, mirror: Mirror) -> bool:
    """Fetches. Says whether the published history was rewritten."""
    old, new = mirror.tip, mirror.fetch()
    rewritten = bool(old) and all(commit.id != old for commit in mirror.objects.ancestry(new))
    if rewritten and old and new:
        tombstones.note_tombstones(session, mirror, old, new)
    mirror.accept(new)
    return rewritten


def _round(session: Session, mirror: Mirror, report: Report, *, send: bool, dry_run: bool) -> bool:
    """False if the push lost a race."""
    rewritten = advance(session, mirror)
    report.mended += [] if dry_run else mend(session)
    session.index.close()
    stored = sync_state.links(session.places)
    wanted, excluded = attach(session.atlas, stored, catalog.filled_scopes(session.index))
    links: dict[str, Link] = {}
    gate = Gate(session)
    pull = Pull(session, mirror, links, gate)
    for scope, shared in wanted.items():
        first = scope not in stored or stored[scope].shared != shared
        link = links[scope] = Link(shared, "", session.atlas.scopes[scope].root) if first else stored[scope]
        link.name = session.atlas.name_of(scope)
        if rewritten:
            link.waiting = (
                dict.fromkeys((file.key.path for file in catalog.under(session.index, scope)), False)
                | link.waiting
            )
        pull.add_scope(scope, first)
    for scope in stored.keys() - wanted.keys():
        stored[scope].upto = ""  # What it records meanwhile is not for other machines.
    pulled = pull.run(dry_run)
    if not dry_run:
        LINKS.save(session.places, stored | links)
    report.received |= pulled.files
    report.changes_in += len(pulled.changes)
    report.left_out += pulled.left_out

    push = Push(session, mirror, links, gate, pulled, tombstones.without_erased(session))
    push.plan()
    elsewhere = mirror.scopes() - set(wanted.values())
    left = dict(excluded + pulled.excluded + push.excluded)
    report.status = SyncStatus(
        held=tuple(push.held), excluded=tuple(map(Unsynced._make, left.items())), elsewhere=len(elsewhere)
    )
    report.unfinished = pulled.again or bool(push.parcels and not send)
    if not dry_run and (send or not push.parcels):
        if tip := push.commit():
            if not mirror.remote.push(tip):
                return False
            mirror.accept(tip)
        push.mark_pushed()
        LINKS.save(session.places, stored | links)
    if send or dry_run:
        report.sent |= {key: content for parcel in push.parcels for key, content in parcel.files.items()}
        report.changes_out += len(push.parcels)
    return True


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
