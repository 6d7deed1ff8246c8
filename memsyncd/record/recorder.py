"""Turns what is on disk into changes."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from memsyncd.disk.projects import checkout_at
from memsyncd.disk.read import Busy, Missing, Present, Stamp, Unreadable, is_present, stamp, stamp_of
from memsyncd.disk.rules import allowed_in
from memsyncd.disk.survey import MemoryFile, Survey, Surveyor
from memsyncd.disk.walk import is_settled
from memsyncd.errors import Damaged
from memsyncd.model import Action, Alert, AlertKind, Change, Key, Origin, Scope, locate
from memsyncd.record import debounce, renames
from memsyncd.record.repository import Repository
from memsyncd.store import checkouts, claims
from memsyncd.store.checkouts import Missed
from memsyncd.store.journal import Journal
from memsyncd.store.layout import MAIN, Entry, without_credentials
from memsyncd.store.objects import blob_id
from memsyncd.store.state import UNLINKED, StateFile
from memsyncd.workspace.atlas import ATLAS, Atlas

_GIT_POLL = 0.03
_MANY = 100
STAMPS = StateFile("stamps.json", dict[str, Any])

Batches = dict[tuple[str, Origin, str], dict[Key, str | None]]
"""Each file's new blob, by scope, origin and agent."""


@dataclass
class Pending:
    file: MemoryFile
    origin: Origin
    since: float
    last_seen: float
    """When the version that is recorded was written, or some later time at which it still stood."""
    due: float = 0
    vanished: float | None = None
    held: tuple[str | None, bytes] | None = None
    """The blob that was recorded then, and a version whose origin is not known until git is done."""
    missed: list[Missed] | None = None
    """The versions that git's log shows, and that are still to be recorded."""


class Recorder:
    """`survey` and `notice` mark the files to read again, and `record` commits those that are finished."""

    def __init__(self, repository: Repository, patience: debounce.Patience) -> None:
        self._repository, self._settings, self._places = repository, repository.settings, repository.places
        self.found = Survey(())
        self.pending: dict[str, Pending] = {}
        self.stamps: dict[str, tuple[Stamp, str]] = {}
        """By real path: a stamp, and the blob that the file holds for as long as it has that stamp."""
        with suppress(ValueError, TypeError):
            saved = STAMPS.load(self._places) or {}
            self.stamps = {path: (tuple(stamp), blob) for path, (stamp, blob) in saved.items()}
        self._patience = patience
        self._surveyor = Surveyor(self._places)
        self._unreadable: dict[str, Unreadable] = {}
        self._handovers: dict[Key, Key] = {}
        self._old_handovers = renames.handed_over_in_format_1(self._places)
        self._last_vanished: dict[str, float] = {}
        self._journal: Journal | None = None
        self._scopes_surveyed: dict[str, Scope] | None = None

    def survey(self, origin: Origin) -> None:
        self._settings.reload()
        with self._repository.journal() as journal:
            self._survey(journal)
            self._mark_changed(journal, origin)

    def _survey(self, journal: Journal) -> None:
        last = self.found if self._journal else ATLAS.load(self._places)
        self.found = self._surveyor.survey(self._settings.config, journal.scopes, journal.files)
        self._note_replaced_links(last.links if last else {})
        self._journal, self._scopes_surveyed = journal, journal.scopes
        self._unreadable = {real: why for real, why in self._unreadable.items() if real in self.found.files}
        for real, pending in list(self.pending.items()):
            if real in self.found.files:
                pending.file = self.found.files[real]
            elif self._missing(pending.file.key) != pending.file:
                del self.pending[real]

    def _note_replaced_links(self, earlier: Mapping[str, str]) -> None:
        """A tool that saves by renaming puts a plain file in a link's place, and says nothing."""
        replaced = {path: real for path, real in earlier.items() if path in self.found.files}
        if replaced:
            with suppress(OSError):
                UNLINKED.save(self._places, (UNLINKED.load(self._places) or {}) | replaced)

    def _mark_changed(self, journal: Journal, origin: Origin) -> None:
        recorded = journal.files
        for real, file in self.found.files.items():
            if self.stamps.get(real) != (stamp_of(real), recorded.get(file.key)):
                self._mark(file, origin)
        unseen = recorded.keys() - {f.key for f in self.found.files.values()}
        self._handovers = {key: new for key, new in self._old_handovers.items() if key in unseen}
        self._handovers |= renames.handovers(journal, self.found, unseen)
        for key in unseen - self._handovers.keys():
            if gone := self._missing(key):
                self._mark(gone, origin)

    def _missing(self, key: Key) -> MemoryFile | None:
        """A recorded file that would still be memory if it were there."""
        if found := locate(self.found.scopes, key):
            scope, mount, relative = found
            path = os.path.join(mount.folder, relative)
            if os.path.lexists(path) or self.found.is_untracked(path) or not is_present(mount):
                return None
            if allowed_in(scope, mount, self._settings.config).allows(relative):
                return MemoryFile(key, path, path, mount)
        return None

    def notice(self, real_path: str) -> bool:
        """Says whether that is a memory file."""
        file = self.pending[real_path].file if real_path in self.pending else self.found.admit(real_path)
        if file:
            self._mark(file, Origin.EXTERNAL)
            self._handovers.pop(file.key, None)
        return bool(file)

    def _mark(self, file: MemoryFile, origin: Origin) -> None:
        if file.real not in self.pending:
            self.pending[file.real] = Pending(file, origin, time.monotonic(), self._last_seen(file))
        self.pending[file.real].due = 0

    def _last_seen(self, file: MemoryFile) -> float:
        known, blob = self.stamps.get(file.real, (None, ""))
        recorded = self._journal.files.get(file.key) if self._journal else None
        if not (known and known[2] and blob == recorded):
            stored = self._journal and recorded and stamp_of(self._journal.objects.loose(recorded))
            known = stored or stamp_of(f"{self._places.repository}/{MAIN}")
        return known[2] / 1e9 if known else 0

    @property
    def wants_survey(self) -> bool:
        return self._scopes_surveyed is None

    @property
    def tip(self) -> str:
        return self._journal.tip if self._journal else ""

    def next_due(self) -> float | None:
        return min((pending.due for pending in self.pending.values()), default=None)

    def record(self) -> list[Change]:
        """Files are read under the lock, or a command's write could come between the read and the commit."""
        with self._repository.journal() as journal:
            if journal is not self._journal or journal.scopes != self._scopes_surveyed:
                self._settings.reload()
                self._survey(journal)
                self._mark_changed(journal, Origin.EXTERNAL)
            now = time.monotonic()
            batches: Batches = defaultdict(dict)
            due = [pending for pending in self.pending.values() if pending.due <= now]
            finished = []
            for number, pending in enumerate(due):
                self._repository.progress("Recording", number, len(due))
                if wait := self._examine(pending, journal, batches, now, len(due) > _MANY):
                    pending.due = now + wait
                else:
                    finished.append(pending.file.real)
            entries = []
            for (scope, origin, agent), edits in batches.items():
                action = Action.NONE if scope in journal.scopes else Action.FIRST
                change = Change.new(journal.machine, origin, scope, action)._replace(agent=agent)
                entries.append(Entry(change, edits, renames.find(journal, edits)))
            entries += self._hand_over(journal, self.pending.keys() - finished)
            unread = {pending.file.key.scope for pending in self.pending.values()}
            filled = journal.scopes.keys() | {entry.change.scope for entry in entries}
            # A repository is kept even while it has no memory, so that the user's choices follow a rename.
            scopes = self.found.scopes.values()
            journal.append(
                entries,
                [s for s in scopes if s.id in filled or (s.mounts[0].birthmark and s.id not in unread)],
            )
            self._old_handovers = {}
            self._scopes_surveyed = None if self.wants_survey else journal.scopes
        for real in finished:
            del self.pending[real]
        return [entry.change for entry in entries]

    def _hand_over(self, journal: Journal, unread: set[str]) -> list[Entry]:
        """Drops each old key from history, once its file has been read under the new one."""
        waiting = {self.pending[real].file.key for real in unread} if self._handovers else ()
        by_scope: dict[str, dict[Key, Key]] = defaultdict(dict)
        for old, new in self._handovers.items():
            if old in journal.files and new not in waiting:
                by_scope[old.scope][old] = new
        return [
            Entry(
                Change.new(journal.machine, Origin.EXTERNAL, scope, Action.HANDOVER),
                dict.fromkeys(keys),
                keys,
            )
            for scope, keys in by_scope.items()
        ]

    def _examine(
        self, pending: Pending, journal: Journal, batches: Batches, now: float, is_one_of_many: bool
    ) -> float:
        """Adds the file to its batch if it has changed, or returns how long to wait for it."""
        file, waited = pending.file, now - pending.since
        recorded = journal.files.get(file.key)
        reading = debounce.look(file, waited)
        self._unreadable.pop(file.real, None)
        blob: str | None
        content: bytes | None = None
        match reading:
            case Present(content, status):
                # Rounded as git's times are. st_mtime can come out later than the same time of theirs.
                blob, written, pending.vanished = blob_id(content), status.st_mtime_ns / 1e9, None
                size = self.stamps[file.real][0][1] if file.real in self.stamps else 0
                if blob != recorded and (wait := debounce.delay(reading, size, waited, self._patience)):
                    return wait
                known = stamp(status)
                self.stamps[file.real] = known if is_settled(known) else (0, known[1], known[2], 0), blob
            case Missing():
                blob, written, pending.vanished = None, time.time() - waited, pending.vanished or now
                if recorded and (wait := self._grace(pending, now)):
                    return wait
                self.stamps.pop(file.real, None)
                if file.real not in self.found.links.values():
                    self.found.files.pop(file.real, None)
            case Busy():
                # The close event can come an instant before the kernel lets go of the file.
                return min(max(waited, 0.0002), 0.25)
            case Unreadable():
                if os.path.islink(file.real):
                    self._scopes_surveyed = None
                else:
                    self._unreadable[file.real] = reading
                return 0
            case _:
                return 0
        if pending.held and pending.held[0] == recorded and blob_id(pending.held[1]) != blob:
            held, pending.held = journal.objects.write_blob(pending.held[1]), None
            batches[file.key.scope, pending.origin, ""][file.key] = held
            return 0.0001
        if blob == recorded:
            return 0
        origin, scope = pending.origin, file.key.scope
        if scope in journal.scopes and (checkout := checkout_at(os.path.dirname(file.real))):
            if waited < self._patience.ceiling and checkouts.is_at_work(checkout, written):
                pending.held = None if content is None else (recorded, content)
                return _GIT_POLL
            if pending.missed is None:
                pending.missed = _unseen(
                    journal, checkouts.missed(checkout, file.real, recorded, pending.last_seen)
                )
            while pending.missed:
                between, by_git = pending.missed.pop(0)
                between_blob = None if between is None else journal.objects.write_blob(between)
                if between_blob != recorded and (pending.missed or between_blob != blob):
                    batches[scope, Origin.CHECKOUT if by_git else origin, ""][file.key] = between_blob
                    return 0.0001
            if checkouts.checked_out(checkout, file.real, content, recorded, written, pending.last_seen):
                origin = Origin.CHECKOUT
        try:
            store = journal.objects.pack_blob if is_one_of_many else journal.objects.write_blob
            stored = None if content is None else store(content)
        except Damaged as error:
            self._unreadable[file.real] = Unreadable(f"cannot be recorded: {error.message}", error.hint)
        else:
            by_git = origin is Origin.CHECKOUT
            agent = "" if by_git else claims.redeem(self._places, file.real, content or b"")
            batches[scope, origin, agent][file.key] = stored
        return 0

    def _grace(self, pending: Pending, now: float) -> float:
        """An editor may bring the file back, and files that are deleted together are one change."""
        scope, vanished = pending.file.key.scope, pending.vanished or now
        latest = self._last_vanished[scope] = max(vanished, self._last_vanished.get(scope, 0))
        return max(0, min(latest + self._patience.missing, vanished + self._patience.ceiling) - now)

    def save_stamps(self) -> None:
        """They only save reading, so they need not be written."""
        with suppress(OSError):
            STAMPS.save(
                self._places, {path: each for path, each in self.stamps.items() if path in self.found.files}
            )

    def atlas(self, extra: tuple[Alert, ...] = ()) -> Atlas:
        found, known = self.found, self._journal.scopes if self._journal else {}
        recorded = self._journal.files if self._journal else {}
        keys = [
            f.key for real, f in found.files.items() if f.key in recorded and real not in self._unreadable
        ]
        unreadable = found.troubles | {
            found.files[r].path: why for r, why in self._unreadable.items() if r in found.files
        }
        troubles = [Alert(why.kind, path, why.reason, why.hint) for path, why in sorted(unreadable.items())]
        if error := self._settings.error:
            message = f"{error.message}. The last valid settings are in use"
            troubles.append(Alert(AlertKind.CONFIG, self._places.config, message, error.hint))
        if self._journal and self._journal.damaged:
            damage = Damaged("some of its folders cannot be read")
            troubles.append(Alert(AlertKind.DAMAGED, self._places.repository, damage.message, damage.hint))
        return Atlas(
            places=self._places,
            scopes=known | found.scopes,
            retired=frozenset(known.keys() - found.scopes.keys()),
            absent=frozenset(
                s.id
                for s in found.scopes.values()
                if s.id in known
                and not is_present(s.mounts[0])
                and (not s.is_own or any(key.scope == s.id for key in recorded))
            ),
            links=found.links,
            owners={real: found.files[real].key for real in found.links.values() if real in found.files},
            files=len(keys),
            filled_scopes=len({key.scope for key in keys}),
            troubles=(*troubles, *extra),
            remote=without_credentials(self._settings.config.remote),
            absent_annexes=tuple(self._absent_annexes(recorded.keys() - set(keys))),
            shared_annexes=found.shared_annexes,
            in_use=found.in_use,
            renamed=found.renamed,
        )

    def _absent_annexes(self, unseen: set[Key]) -> Iterator[Key]:
        places = (locate(self.found.scopes, key) for key in unseen)
        for scope, mount in sorted({place[:2] for place in places if place and place[1].prefix}):
            if is_present(scope.mounts[0]) and not is_present(mount):
                yield Key.of(scope.id, mount.prefix.rstrip("/"))


def _unseen(journal: Journal, versions: list[Missed]) -> list[Missed]:
    """Git's log goes by whole seconds, so it may begin with commits of what is recorded already."""
    known = (
        n
        for n, (content, by_git) in enumerate(versions, 1)
        if not by_git and journal.objects.has(blob_id(content or b""))
    )
    return versions[max(known, default=0) :]
