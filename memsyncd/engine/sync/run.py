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

from memsyncd.engine.memory import contexts
from memsyncd.engine.scan import scan
from memsyncd.engine.session import Session
from memsyncd.engine.sync import erasure, matching, state
from memsyncd.engine.sync.incoming import Pull
from memsyncd.engine.sync.lookups import recorded_paths
from memsyncd.engine.sync.outgoing import Push
from memsyncd.engine.sync.state import Left, Link, Standing
from memsyncd.errors import Damaged, MemsyncError, Refused, explain
from memsyncd.model import scope_of
from memsyncd.store import upkeep
from memsyncd.store.layout import SHARED
from memsyncd.store.lock import locked
from memsyncd.store.mirror import Mirror
from memsyncd.store.remote import TRANSFER_SECONDS, SyncFailed

_MOST_ATTEMPTS = 30


@dataclass
class Report:
    received: dict[str, bytes | None] = field(default_factory=dict)
    sent: dict[str, bytes | None] = field(default_factory=dict)
    changes_in: int = 0
    changes_out: int = 0
    left_out: list[tuple[str, str]] = field(default_factory=list)
    standing: Standing = field(default_factory=Standing)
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
        if session.config_error:
            raise session.config_error  # The broken edit may be the one that makes a scope private.
        with open_mirror(session, url) as mirror:
            try:
                report = _rounds(session, mirror, send)
            except (Damaged, SyncFailed) as failure:
                if isinstance(failure, SyncFailed) and not upkeep.sweep(mirror.path, SHARED):
                    raise
                shutil.rmtree(mirror.path)
                report = _rounds(session, Mirror(mirror.path, url), send)
    except (MemsyncError, OSError) as raised:
        error, standing = explain(raised), state.load_standing(places)
        standing.failure = error.message, error.hint
        state.save_standing(places, standing)
        raise
    report.standing.worked = time.time()
    state.save_standing(places, report.standing)
    return report


def has_news(session: Session) -> bool:
    """A poll: whether the remote has moved."""
    with open_mirror(session, remote_url(session)) as mirror:
        moved = mirror.remote.tip() != mirror.tip
    standing = state.load_standing(session.places)
    if not moved and not standing.failure:
        standing.worked = time.time()
        state.save_standing(session.places, standing)
    return moved or bool(standing.failure)


def _rounds(session: Session, mirror: Mirror, send: bool) -> Report:
    report, listed = Report(), contexts.listed(session)
    for attempt in count(1):
        pushed = _round(session, mirror, report, send=send, dry_run=False)
        if listed != (listed := contexts.listed(session)):
            scan(session)  # A context has arrived, and is a scope only from now on.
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
        erasure.note_tombstones(session, mirror, old, new)
    mirror.accept(new)
    return rewritten


def _round(session: Session, mirror: Mirror, report: Report, *, send: bool, dry_run: bool) -> bool:
    """False if the push lost a race."""
    rewritten = advance(session, mirror)
    session.index.close()
    stored = state.load_links(session.places)
    filled = {scope_of(row[0]) for row in session.index.rows("SELECT key FROM files WHERE blob IS NOT NULL")}
    wanted, apart = matching.attach(session, stored, filled)
    links: dict[str, Link] = {}
    gate = matching.Gate(session)
    pull = Pull(session, mirror, links, gate)
    for scope, shared in wanted.items():
        first = scope not in stored or stored[scope].shared != shared
        link = links[scope] = Link(shared, "", session.atlas.scopes[scope].root) if first else stored[scope]
        link.name = session.atlas.name_of(scope)
        if rewritten:
            link.waiting = dict.fromkeys(recorded_paths(session, scope), False) | link.waiting
        pull.add_scope(scope, first)
    for scope in stored.keys() - wanted.keys():
        stored[scope].upto = ""  # What it records meanwhile is not for other machines.
    pulled = pull.run(dry_run)
    if not dry_run:
        state.save_links(session.places, stored | links)
    report.received |= pulled.files
    report.changes_in += len(pulled.changes)
    report.left_out += pulled.left_out

    push = Push(session, mirror, links, gate, pulled, erasure.without_erased(session))
    push.plan()
    elsewhere = mirror.scopes() - set(wanted.values())
    left = dict(apart + pulled.apart + push.apart)
    report.standing = Standing(
        held=push.held, apart=[Left(*each) for each in left.items()], elsewhere=len(elsewhere)
    )
    report.unfinished = pulled.again or bool(push.parcels and not send)
    if not dry_run and (send or not push.parcels):
        if tip := push.commit():
            if not mirror.remote.push(tip):
                return False
            mirror.accept(tip)
        push.settle_links()
        state.save_links(session.places, stored | links)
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
