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
from memsyncd.sync import consent, directory, tombstones
from memsyncd.sync.gate import Gate
from memsyncd.sync.identity import owners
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
    owners: dict[str, list[str]] = field(default_factory=dict)
    """Those of the projects that sync, each with its spellings."""


def advance(session: Session, mirror: Mirror, *, dry_run: bool = False) -> bool:
    """Fetches. Says whether the published history may not be the one that was fetched before."""
    old, new = mirror.tip, mirror.fetch()
    rewritten = not old or all(commit.id != old for commit in mirror.objects.ancestry(new))
    if rewritten and new and not dry_run:
        tombstones.note_tombstones(session, mirror, old, new)
    mirror.accept(new)
    return rewritten


class Rounds:
    def __init__(
        self,
        session: Session,
        mirror: Mirror,
        *,
        send: bool,
        dry_run: bool,
        is_asked: bool,
        any_owner: bool = False,
    ) -> None:
        """When the user has asked for this sync, it also offers the host what that has just refused."""
        self._session, self._mirror = session, mirror
        self._send, self._dry_run, self._is_asked = send, dry_run, is_asked
        self._unwritable: dict[Key, str] = {}
        self._any_owner = any_owner
        self._gate: Gate
        self.report = Report()

    def run_one(self) -> bool:
        """False if the push lost a race."""
        session, mirror, report = self._session, self._mirror, self.report
        rewritten = advance(session, mirror, dry_run=self._dry_run)
        consent.check_is_set_up(session, mirror, dry_run=self._dry_run)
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
        named = (link.project for s, link in links.items() if not session.atlas.scopes[s].identity)
        report.owners = {names[-1]: names for names in map(owners, filter(None, named))}
        save = partial(LINKS.save, session.places, stored | links)
        if not self._dry_run:
            save()
        report.received |= pulled.files
        report.changes_in += len(pulled.changes)
        report.left_out += pulled.left_out

        plan = partial(Push, session, mirror, links, self._gate, pulled)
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
        if not self._dry_run:
            consent.note_proven(session, mirror)
        report.status = self._status(attached, pulled, push)
        return True

    def _pull(self, rewritten: bool) -> tuple[Attached, dict[str, Link], Pulled]:
        session, index, stored = self._session, self._session.index, sync_state.links(self._session.places)
        attached = self._attach(stored)
        pull = Pull(session, self._mirror, attached.links, self._gate, self._unwritable)
        for scope, link in attached.links.items():
            if first := scope not in stored or stored[scope].shared != link.shared:
                link.seen = unsent.last_local_change(index) or START
            if (rewritten or not link.upto) and not first:
                link.waiting = {file.key.path: False for file in catalog.under(index, scope)} | link.waiting
            pull.add_scope(scope, first)
        for scope in stored.keys() - attached.links.keys():
            stored[scope].upto = ""  # What it records meanwhile is not for other machines.
        return attached, stored, pull.run(self._dry_run)

    def _attach(self, stored: Mapping[str, Link]) -> Attached:
        session, mirror, listed = self._session, self._mirror, directory.read(self._mirror)
        while True:
            session.index.close()
            self._gate = Gate(session)
            matcher = Matcher(session.atlas, self._gate, mirror, stored)
            attached = matcher.attach(catalog.filled_scopes(session.index), any_owner=self._any_owner)
            if self._dry_run or not directory.adopt_subfolders(session, attached.links, listed):
                return attached
            session.scan()

    def _status(self, attached: Attached, pulled: Pulled, push: Push) -> SyncStatus:
        session, mirror = self._session, self._mirror
        absent = tuple(
            directory.absent(session, mirror.scopes(mirror.tip) - attached.here, directory.read(mirror))
        )
        unsynced = attached.unsynced + push.unsynced + pulled.unsynced
        unsynced += directory.untracked_parts(session, attached.links, absent)
        blocked = {each.path: each for each in unsynced if not each.by_design}
        excluded = {each.path: each for each in unsynced if each.path not in blocked}
        return SyncStatus(
            held=tuple(push.held),
            excluded=tuple(excluded.values()),
            blocked=tuple(blocked.values()),
            absent=absent,
            is_encrypted=bool(mirror.setup.key),
            foreign=mirror.foreign,
        )
