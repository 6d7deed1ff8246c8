"""One round of sync: fetch, merge in, and push fast-forward."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from memsyncd.index import catalog, unsent
from memsyncd.model import Change, Key
from memsyncd.record.replace import NotReplaced
from memsyncd.session import Session
from memsyncd.store import sync_state
from memsyncd.store.sync_state import LINKS, Link, SyncStatus
from memsyncd.sync import directory, tombstones
from memsyncd.sync.gate import Gate
from memsyncd.sync.mend import mend
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.outbox import START
from memsyncd.sync.pull import Pull, Pulled
from memsyncd.sync.push import Push
from memsyncd.sync.refill import refill
from memsyncd.sync.scopes import Attached, Matcher
from memsyncd.sync.send import LostRace, Sender, still_refused
from memsyncd.sync.transport import SyncFailed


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
    push_error: SyncFailed | None = None
    """What came in is complete all the same."""


def advance(session: Session, mirror: Mirror) -> bool:
    """Fetches. Says whether the published history was rewritten."""
    old, new = mirror.tip, mirror.fetch()
    rewritten = bool(old) and all(commit.id != old for commit in mirror.objects.ancestry(new))
    if rewritten and old and new:
        tombstones.note_tombstones(session, mirror, old, new)
    mirror.accept(new)
    return rewritten


class Rounds:
    def __init__(
        self, session: Session, mirror: Mirror, *, send: bool, dry_run: bool, is_asked: bool
    ) -> None:
        """When the user has asked for this sync, it also offers the host what that has just refused."""
        self._session, self._mirror = session, mirror
        self._send, self._dry_run, self._is_asked = send, dry_run, is_asked
        self._unwritable: dict[Key, str] = {}
        self.report = Report()

    def run_one(self) -> bool:
        """False if the push lost a race."""
        session, mirror, report = self._session, self._mirror, self.report
        rewritten = advance(session, mirror)
        report.mended += [] if self._dry_run else mend(session)
        while True:
            try:
                attached, stored, pulled = self._pull(rewritten)
                break
            except NotReplaced as error:
                if error.key in self._unwritable:
                    raise
                self._unwritable[error.key] = error.strerror or "an unknown fault"
                session.settle()
        links = attached.links
        save = partial(LINKS.save, session.places, stored | links)
        if not self._dry_run:
            save()
        report.received |= pulled.files
        report.changes_in += len(pulled.changes)
        report.left_out += pulled.left_out

        plan = partial(Push, session, mirror, links, Gate(session), pulled)
        refused = {} if self._is_asked else still_refused(session, links)
        push = plan(refused)
        report.unfinished = pulled.again or bool(push.parcels and not self._send)
        if self._dry_run:
            report.sent, report.changes_out = push.files, len(push.parcels)
        elif self._send or not push.parcels:
            sender = Sender(session, mirror, links, plan, save)
            try:
                push = sender.send(push, refused, describe=self._send)
                report.received |= (refilled := refill(session, mirror, links, push.incomplete))
                report.unfinished |= bool(refilled)
            except LostRace:
                return False
            except SyncFailed as error:
                report.push_error = error
            finally:
                report.sent |= sender.sent
                report.changes_out += sender.changes
        report.status = self._status(attached, pulled, push)
        return True

    def _pull(self, rewritten: bool) -> tuple[Attached, dict[str, Link], Pulled]:
        session, index, stored = self._session, self._session.index, sync_state.links(self._session.places)
        attached = self._attach(stored)
        pull = Pull(session, self._mirror, attached.links, Gate(session), self._unwritable)
        for scope, link in attached.links.items():
            if first := scope not in stored or stored[scope].shared != link.shared:
                link.seen = unsent.last_local_change(index) or START
            if rewritten:
                link.waiting = {file.key.path: False for file in catalog.under(index, scope)} | link.waiting
            pull.add_scope(scope, first)
        for scope in stored.keys() - attached.links.keys():
            stored[scope].upto = ""  # What it records meanwhile is not for other machines.
        return attached, stored, pull.run(self._dry_run)

    def _attach(self, stored: Mapping[str, Link]) -> Attached:
        session, mirror, listed = self._session, self._mirror, directory.read(self._mirror)
        while True:
            session.index.close()
            matcher = Matcher(session.atlas, stored, listed, mirror.scopes(mirror.tip))
            attached = matcher.attach(catalog.filled_scopes(session.index))
            if self._dry_run or not directory.adopt_subfolders(session, attached.links, listed):
                return attached
            session.scan()

    def _status(self, attached: Attached, pulled: Pulled, push: Push) -> SyncStatus:
        mirror, unsynced = self._mirror, attached.unsynced + push.unsynced + pulled.unsynced
        blocked = {each.path: each for each in unsynced if not each.by_design}
        excluded = {each.path: each for each in unsynced if each.path not in blocked}
        absent = directory.absent(
            self._session, mirror.scopes(mirror.tip) - attached.here, directory.read(mirror)
        )
        return SyncStatus(
            held=tuple(push.held),
            excluded=tuple(excluded.values()),
            blocked=tuple(blocked.values()),
            absent=tuple(absent),
        )
