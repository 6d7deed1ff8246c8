"""Decides what goes out, and writes it as commits on the published tip."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import catalog, unsent
from memsyncd.index.unsent import LocalEdit
from memsyncd.model import Action, Change, Key, Origin, secret_id
from memsyncd.notes import flaws, secrets
from memsyncd.notes.document import plain, restyled
from memsyncd.notes.merge import Unmergeable
from memsyncd.notes.policy import Policy
from memsyncd.session import Session
from memsyncd.store import layout, state
from memsyncd.store.sync_state import Link, Unsynced
from memsyncd.sync.gate import Gate
from memsyncd.sync.holds import Holds, holds
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.pull import Pulled
from memsyncd.sync.rebase import Patch, Rebase

_START = "start"
"""The `upto` of a scope that met the remote before this machine had recorded anything."""


Replayed = tuple[float, Change, bytes | None]


class FileToPush(NamedTuple):
    key: Key
    changes: list[LocalEdit]
    local: bytes | None
    published: bytes | None
    hold: str | None
    doubt: str | None
    """Set if some of its changes are held, while the others go out."""


@dataclass
class PlannedCommit:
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
        self._parcels: dict[tuple[float, str], PlannedCommit] = {}
        self._staying: dict[str, dict[str, bool]] = {scope: {} for scope in links}
        self._upto, self._holds = "", Holds(set(), {}, {})
        self.held: list[Unsynced] = []
        self.excluded: list[Unsynced] = []

    @property
    def parcels(self) -> list[PlannedCommit]:
        return [self._parcels[place] for place in sorted(self._parcels)]

    def plan(self) -> None:
        index = self._session.index
        # One view of the index, or a hold could be lifted by a change that is not among those sent.
        with index.snapshot():
            self._upto = unsent.last_local_change(index) or _START
            self._holds, files = holds(self._session), []
            for scope, link in self._links.items():
                changed = self._changed(scope, link)
                for key in sorted(changed.keys() | {Key.of(scope, path) for path in link.waiting}):
                    if file := self._examine(key, link, changed.get(key, [])):
                        files.append(file)
            sources = self._sources_of([file.key for file in files if file.hold])
            files = [file._replace(hold=file.hold or sources.get(file.key)) for file in files]
            for scope, group in groupby(files, lambda file: file.key.scope):
                self._plan_scope(scope, list(group))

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

    def _examine(self, key: Key, link: Link, changes: list[LocalEdit]) -> FileToPush | None:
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
        hold, doubt = self._holds.files.get(session.atlas.path_of(key)), self._holds.touched.get(key)
        if doubt and not link.upto and published is not None:
            hold = doubt  # A file that joins has no changes to tell apart.
        return FileToPush(
            key, changes, local, published, self._secret_in(key, local, published) or hold, doubt
        )

    def _plan_scope(self, scope: str, files: list[FileToPush]) -> None:
        link = self._links[scope]
        unpublished = {file.key: None if file.hold else self._unpublished(file, link) for file in files}
        replayable = [
            file._replace(changes=own) for file in files if (own := unpublished[file.key]) is not None
        ]
        replayed = self._replayed(scope, replayable)
        for file in files:
            steps = [
                (*step[:2], step[2] and self._erase(file.key, step[2])) for step in replayed.get(file.key, [])
            ]
            goal = file.local
            if reason := file.hold or file.doubt:
                is_fit = steps and self._is_fit(file, steps[-1][2])
                goal = steps[-1][2] if is_fit else file.published
                self._staying[scope][file.key.path] = True
                if plain(goal) != plain(file.local):
                    self.held.append(Unsynced(self._session.atlas.path_of(file.key), reason))
            if not self._lead_to(goal, file, steps):
                steps = [(float("inf"), self._squash(scope, link), goal)]
            steps[-1], before = (*steps[-1][:2], goal), file.published
            for position, change, content in steps:
                if plain(content) != plain(before):
                    self._parcels.setdefault((position, scope), PlannedCommit(change)).files[file.key] = (
                        content
                    )
                before = content

    def _unpublished(self, file: FileToPush, link: Link) -> list[LocalEdit] | None:
        """Its changes that the remote lacks and may have, or None if the file must go out as it stands."""
        changes, ids = file.changes, [each.change.id for each in file.changes]
        ours = self._pulled.ours.get(file.key, set())
        if known := ours.intersection(ids):
            changes = changes[max(map(ids.index, known)) + 1 :]
        if file.doubt:
            return [
                e
                for e in changes
                if e.seq not in self._holds.changes and e.change.origin is not Origin.CHECKOUT
            ]
        is_plain = ours == known and not link.waiting.get(file.key.path)
        return changes if is_plain and not any(each.is_suspect for each in changes) else None

    def _lead_to(self, goal: bytes | None, file: FileToPush, steps: list[Replayed]) -> bool:
        """Other machines merge every step, so a replay that strays from the file would mislead them."""
        if not steps or _words(steps[-1][2]) != _words(goal):
            return False
        if file.doubt and any(change.action is Action.CONFLICT for _, change, _ in steps):
            return False  # It only collides with what is held.
        if file.doubt and any(
            each.is_suspect and each.seq not in self._holds.changes for each in file.changes
        ):
            return False
        return all(self._is_fit(file, content) for *_, content in steps[:-1])

    def _is_fit(self, file: FileToPush, content: bytes | None) -> bool:
        """For a version that is not the file as it stands, which no alert speaks for."""
        form = self._session.atlas.format(file.key)
        had = flaws.count(form, file.published or b"")
        is_worse = any(n > had.get(kind, 0) for kind, n in flaws.count(form, content or b"").items())
        return not is_worse and not self._secret_in(file.key, content, file.published)

    def _replayed(self, scope: str, files: list[FileToPush]) -> dict[Key, list[Replayed]]:
        """Each change as it looks on the published tip."""
        session, patches = self._session, dict[int, Patch]()
        for file in files:
            for seq, change, before, after, _ in file.changes:
                patches.setdefault(seq, Patch(seq, change, {})).blobs[file.key] = before, after
        if not patches:
            return {}
        read, first = session.repository.content, min(patches)
        base = {file.key: read(unsent.blob_before(session.index, file.key, first)) for file in files}
        policy = Policy(
            theirs_first=True,
            forgotten=(unsent.forgotten_after(session.index, scope, first - 1), frozenset()),
        )
        published = {file.key: file.published for file in files}
        rebase = Rebase(
            session.atlas.format, read, base, published, policy, session.config.machine, is_push=True
        )
        found: defaultdict[Key, list[Replayed]] = defaultdict(list)
        try:
            for position, change, contents in rebase.run([patches[seq] for seq in sorted(patches)]):
                for key, content in contents.items():
                    found[key].append((position, change, content))
        except Unmergeable as error:
            return self._replayed(scope, [file for file in files if file.key != error.key])
        return found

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

    def mark_pushed(self) -> None:
        """Once the remote has all that was planned."""
        for scope, link in self._links.items():
            link.upto, link.waiting = self._upto, self._staying[scope]
            if self._parcels:
                link.at = self.parcels[-1].change.id


def _words(content: bytes | None) -> list[bytes]:
    return sorted((plain(content) or b"").split())
