"""Pushes. Where the host refuses something, it finds the files that hold it, and sends the others."""

import time
from collections.abc import Callable, Mapping

from memsyncd.index import catalog
from memsyncd.model import Key
from memsyncd.session import Session
from memsyncd.store import codec
from memsyncd.store.sync_state import HostRefusal, Link
from memsyncd.sync import directory
from memsyncd.sync.mirror import Mirror, of_no_scope
from memsyncd.sync.push import Push
from memsyncd.sync.transport import Rejected

_MOST_TRIES = 40
_RETRY_SECONDS = 600


class LostRace(Exception):
    """Another machine pushed first."""


def still_refused(session: Session, links: Mapping[str, Link]) -> dict[Key, str]:
    """The files that the host has refused of late, just as they are."""
    return {
        key: refusal.reason
        for scope, link in links.items()
        for path, refusal in link.refused.items()
        if abs(time.time() - refusal.time) < _RETRY_SECONDS
        and catalog.blob_of(session.index, key := Key.of(scope, path)) == refusal.blob
    }


class Sender:
    def __init__(
        self,
        session: Session,
        mirror: Mirror,
        links: dict[str, Link],
        plan: Callable[[Mapping[Key, str]], Push],
        save_links: Callable[[], object],
    ) -> None:
        self._session, self._mirror, self._links = session, mirror, links
        self._plan, self._save_links = plan, save_links
        self.sent: dict[Key, bytes | None] = {}
        self.changes = 0

    def send(self, push: Push, refused: Mapping[Key, str], *, describe: bool) -> Push:
        """Returns the plan that was carried out last. `refused` is what `push` holds back already."""
        for scope, link in self._links.items():
            link.refused = {p: each for p, each in link.refused.items() if Key.of(scope, p) in refused}
        try:
            return self._push(push, describe=describe)
        except Rejected as error:
            if not push.parcels:
                raise
            return self._send_others(list(push.files), dict(refused), error)

    def _send_others(self, keys: list[Key], refused: dict[Key, str], error: Rejected) -> Push:
        """A file that has been held once goes out without its earlier versions, which may be enough."""
        unsent, groups = dict.fromkeys(keys, _reason(error)), [keys]
        self._push(self._plan(refused | unsent))
        for _ in range(_MOST_TRIES):
            if not groups:
                break
            group = groups.pop()
            try:
                self._push(self._plan(refused | {k: why for k, why in unsent.items() if k not in group}))
                unsent = {key: why for key, why in unsent.items() if key not in group}
            except Rejected as again:
                unsent |= dict.fromkeys(group, _reason(again))
                groups += [group[len(group) // 2 :], group[: len(group) // 2]] if group[1:] else []
        while True:
            for key, reason in unsent.items():
                blob = catalog.blob_of(self._session.index, key)
                self._links[key.scope].refused[key.path] = HostRefusal(blob, reason, time.time())
            push = self._plan(
                refused | unsent
            )  # It has those that waited for a file that has gone out since.
            try:
                return self._push(push, describe=True)
            except Rejected as again:
                if not push.parcels:
                    raise
                unsent |= dict.fromkeys(push.files, _reason(again))

    def _push(self, push: Push, *, describe: bool = False) -> Push:
        mirror, digests = self._mirror, dict[str, str]()
        tip = push.commit() or mirror.tip
        if describe:
            tip, digests = self._describe(tip)
        if tip and tip != mirror.tip:
            if not mirror.remote.push(tip):
                raise LostRace
            mirror.accept(tip)
        push.mark_pushed()
        for scope, digest in digests.items():
            self._links[scope].described = digest
        self._save_links()
        self.sent |= push.files
        self.changes += len(push.parcels)
        return push

    def _describe(self, tip: str | None) -> tuple[str, dict[str, str]]:
        """A scope's name stays here until one of its files has gone out.

        An empty remote is begun in any case, or the next machine would set it up again, with another key.
        """
        session, mirror = self._session, self._mirror
        listed, published, digests = directory.read(mirror), mirror.scopes(tip), dict[str, str]()
        new = dict(listed)
        for scope_id, link in self._links.items():
            if link.shared in published:
                digests[scope_id] = directory.digest(scope := session.atlas.scopes[scope_id], link)
                if link.shared not in listed or digests[scope_id] != link.described:
                    new[link.shared] = directory.described(scope, link, listed.get(link.shared))
        if new != listed or not tip:
            change = of_no_scope(session.config.machine)
            tip = mirror.write_manifest(tip, change, {"scopes": codec.encode(list(new.values()))})
        return tip, digests


def _reason(error: Rejected) -> str:
    return f"the host refuses it: {error.words}; forget the note, if it means one, or see to it there"
