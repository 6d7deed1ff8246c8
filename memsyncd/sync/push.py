"""Decides what goes out, and writes it as commits on the published tip."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from memsyncd.alerts.gather import gather
from memsyncd.errors import Refused
from memsyncd.index import catalog, unsent
from memsyncd.index.unsent import LocalEdit
from memsyncd.model import Action, Alert, AlertKind, Change, Key, Origin, secret_id
from memsyncd.notes import secrets
from memsyncd.notes.format import Malformed
from memsyncd.notes.joining import merge_versions, plain, restyled
from memsyncd.session import Session
from memsyncd.store import layout, state
from memsyncd.store.sync_state import Link, Unsynced
from memsyncd.sync.gate import Gate
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.pull import Pulled

_START = "start"
"""The `upto` of a scope that met the remote before this machine had recorded anything."""
_HOLDS = {
    AlertKind.WIPE: "it lost many notes",
    AlertKind.LOST_UPDATE: "it was saved from an older copy",
    AlertKind.RETURNED: "a removed note is back in it",
    AlertKind.UNREADABLE: "it cannot be read",
    AlertKind.TOO_LARGE: "it is too large",
}


class Outgoing(NamedTuple):
    key: Key
    changes: list[LocalEdit]
    local: bytes | None
    published: bytes | None
    hold: str | None


@dataclass
class Parcel:
    """One commit to publish. Its files are by local key."""

    change: Change
    files: dict[Key, bytes | None] = field(default_factory=dict)


class Push:
    def __init__(
        self,
        session: Session,
        mirror: Mirror,
        links: dict[str, Link],
        gate: Gate,
        pulled: Pulled,
        erase: Callable[[Key, bytes], bytes],
    ) -> None:
        self._session, self._mirror, self._links, self._gate = session, mirror, links, gate
        self._pulled, self._erase = pulled, erase
        self._accepted = state.accepted(session.places)
        self._parcels: dict[tuple[float, str], Parcel] = {}
        self._staying: dict[str, dict[str, bool]] = {scope: {} for scope in links}
        self._upto = ""
        self.held: list[Unsynced] = []
        self.excluded: list[Unsynced] = []

    @property
    def parcels(self) -> list[Parcel]:
        return [self._parcels[place] for place in sorted(self._parcels)]

    def plan(self) -> None:
        index, atlas = self._session.index, self._session.atlas
        # One view of the index, or a hold could be lifted by a change that is not among those sent.
        with index.snapshot():
            self._upto = unsent.last_local_change(index) or _START
            raised = (alert for alert in gather(index, atlas).open if self._holds(alert))
            holds = {path: alert for alert in raised for path in alert.files or (alert.path,)}
            files = []
            for scope, link in self._links.items():
                changed = self._changed(scope, link)
                for key in sorted(changed.keys() | {Key.of(scope, path) for path in link.waiting}):
                    if file := self._examine(key, link, changed.get(key, []), holds.get(atlas.path_of(key))):
                        files.append(file)
            sources = self._sources_of([file.key for file in files if file.hold])
            for file in files:
                self._plan_file(file._replace(hold=file.hold or sources.get(file.key)))

    def _holds(self, alert: Alert) -> bool:
        """What came from the remote cannot be kept from it."""
        return alert.kind in _HOLDS and not any(
            unsent.came_by_sync(self._session.index, c) for c in alert.changes
        )

    def _sources_of(self, held: list[Key]) -> dict[Key, str]:
        """Other machines would lose notes that moved into a held file, if their removal went out alone."""
        return {
            source: f"some of its notes moved to {key.path}, which is held"
            for key in held
            for source in unsent.moved_from(
                self._session.index, key, self._mirror.blob(self._links[key.scope].published(key))
            )
        }

    def _changed(self, scope: str, link: Link) -> dict[Key, list[LocalEdit]]:
        after, found = unsent.seq_of(self._session.index, link.upto), dict[Key, list[LocalEdit]]()
        for key, edit in unsent.edits_after(self._session.index, scope, after):
            found.setdefault(key, []).append(
                edit if after or link.upto == _START else edit._replace(is_suspect=True)
            )
        return found

    def _examine(
        self, key: Key, link: Link, changes: list[LocalEdit], alert: Alert | None
    ) -> Outgoing | None:
        """None for a file that does not sync just now."""
        session, scope, path = self._session, key.scope, key.path
        why = self._gate.refusal(key, by_checkout=unsent.was_checked_out(session.index, key))
        if changes and changes[-1].change.action is Action.HANDOVER:
            return None  # The file is still there, so other machines must not delete theirs.
        if why or path in link.behind:
            self._staying[scope][path] = True
            if why and os.path.lexists(session.atlas.path_of(key)):
                self.excluded.append(Unsynced(session.atlas.path_of(key), why))
            return None
        local = session.repository.content(catalog.blob_of(session.index, key))
        if not self._pulled.changes:
            local = self._pulled.files.get(key, local)  # In a preview, what came in is not in the journal.
        published = self._published(link.published(key))
        local = local and restyled(self._erase(key, local), published)
        hold = self._secret_in(key, local, published)
        if alert and not hold:
            hold = f"{_HOLDS[alert.kind]}; see memsync resolve {alert.id}"
        return Outgoing(key, changes, local, published, hold)

    def _plan_file(self, file: Outgoing) -> None:
        (key, changes, local, published, hold), scope, path = file, file.key.scope, file.key.path
        link = self._links[scope]
        if hold:
            if plain(local) != plain(published):
                self.held.append(Unsynced(self._session.atlas.path_of(key), hold))
            self._staying[scope][path] = True
            return
        steps = None if link.waiting.get(path) else self._replayed(key, changes, published, local)
        if steps is None and plain(local) != plain(published):
            steps = [(float("inf"), self._squash(scope, link), local)]
        for seq, change, content in steps or ():
            parcel = self._parcels.setdefault((seq, scope), Parcel(change))
            parcel.change = change if change.action is Action.CONFLICT else parcel.change
            parcel.files[key] = content

    def _published(self, key: Key) -> bytes | None:
        with suppress(Refused):
            return self._mirror.content(self._mirror.blob(key))
        return None

    def _squash(self, scope: str, link: Link) -> Change:
        return Change.new(
            self._session.config.machine, Origin.SYNC, scope, Action.MERGE if link.upto else Action.FIRST
        )

    def _secret_in(self, key: Key, content: bytes | None, published: bytes | None) -> str | None:
        if content is not None and published is None and secrets.find(os.fsencode(key.path)):
            return "its name looks like a secret; rename it"
        if content and b"\0" in content:
            return "it is not text, so it cannot be checked for secrets"
        for secret in secrets.find(content or b""):
            alert = secret_id(key, secret.value)
            if alert not in self._accepted and secret.value not in (published or b""):
                return f"it holds what looks like {secret.kind}; see memsync resolve {alert}"
        return None

    def _replayed(
        self, key: Key, changes: list[LocalEdit], published: bytes | None, final: bytes | None
    ) -> list[tuple[float, Change, bytes | None]] | None:
        """Each change as it looks on the published tip, or None if they must go out as one."""
        if ours := self._pulled.ours.get(key):
            ids = [each.change.id for each in changes]
            if not ours.issubset(ids):
                return None
            changes = changes[max(map(ids.index, ours)) + 1 :]
        if not changes or any(each.is_suspect for each in changes):
            return None
        form, current = self._session.atlas.format(key), published
        steps: list[tuple[float, Change, bytes | None]] = []
        for each in changes:
            try:
                before, after = map(self._session.repository.content, (each.before, each.after))
                after, overruled = merge_versions(form, before, after, current)
            except Malformed:
                return None
            after = after and restyled(self._erase(key, after), published)
            if each is changes[-1]:
                # Other machines merge every step, so a replay that strays from the file would mislead them.
                if _words(after) != _words(final):
                    return None
                after = final
            if self._secret_in(key, after, published):
                return None
            if plain(after) != plain(current):
                change = (
                    each.change._replace(action=Action.CONFLICT) if overruled is not None else each.change
                )
                steps.append((each.seq, change, current := after))
        return steps

    def commit(self) -> str | None:
        """The new tip, or None if there is nothing to send."""
        tip, witness = self._mirror.tip, f"Witness: {layout.read_ref(self._session.places.repository)}\n"
        for parcel in self.parcels:
            link = self._links[next(iter(parcel.files)).scope]
            files = {link.published(key): content for key, content in parcel.files.items()}
            renames = {
                link.published(key): link.published(new)
                for key, content in parcel.files.items()
                if content is None and (new := self._new_name(key))
            }
            tip = self._mirror.write(tip, parcel.change._replace(scope=link.shared), files, witness, renames)
        return tip if self._parcels else None

    def _new_name(self, key: Key) -> Key | None:
        """A name that the remote is not to have stays out of the trailer too."""
        new = unsent.renamed_to(self._session.index, key)
        is_sent = any(new in parcel.files for parcel in self._parcels.values())
        return new if new and (is_sent or self._mirror.blob(self._links[key.scope].published(new))) else None

    def settle_links(self) -> None:
        """Once the remote has all that was planned."""
        for scope, link in self._links.items():
            link.upto, link.waiting = self._upto, self._staying[scope]
            if self._parcels:
                link.at = self.parcels[-1].change.id


def _words(content: bytes | None) -> list[bytes]:
    return sorted((plain(content) or b"").split())
