"""Merges published changes into the files here, each under its own id."""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from memsyncd.disk.projects import checkout_at
from memsyncd.errors import Damaged, MemsyncError, Refused
from memsyncd.index import catalog, unsent
from memsyncd.model import Change, Key
from memsyncd.notes.document import plain
from memsyncd.notes.format import Malformed
from memsyncd.notes.merge import Unmergeable
from memsyncd.notes.policy import Policy
from memsyncd.record import replace
from memsyncd.record.replace import Replacement
from memsyncd.record.transaction import Draft, StillOpen
from memsyncd.session import Session
from memsyncd.store.checkouts import was_just_used
from memsyncd.store.journal import Journal
from memsyncd.store.layout import Entry
from memsyncd.store.objects import blob_id
from memsyncd.store.sync_state import Link, Unsynced
from memsyncd.sync.gate import Gate, folded
from memsyncd.sync.holds import Holds, holds
from memsyncd.sync.join import Join, Meeting, Task
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.rebase import Applied, Patch, Rebase, Snapshot
from memsyncd.sync.remote_log import RemoteLog, Version

_TAKEN_AWAY = "a git checkout took it away, so what other machines wrote waits until it is back, or you run"


class Incoming(NamedTuple):
    """One scope's files that have changes to take in, and what was done here meanwhile."""

    tasks: list[Task]
    edited: list[Key]
    """The other files that may differ from their published versions."""
    held: set[Key]
    policy: Policy


@dataclass
class Pulled:
    files: dict[Key, bytes | None] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    ours: dict[Key, set[str]] = field(default_factory=dict)
    """By key, the ids of local changes that turned out to be published."""
    left_out: list[tuple[Key, str]] = field(default_factory=list)
    """The key and text of each note that a joining file had and that other machines have removed."""
    unsynced: list[Unsynced] = field(default_factory=list)
    unwritten: dict[Key, bytes | None] = field(default_factory=dict)
    """What a file that meets the remote for the first time would hold, if it could be written."""
    again: bool = False


class Pull:
    def __init__(
        self, session: Session, mirror: Mirror, links: dict[str, Link], gate: Gate, failed: Mapping[Key, str]
    ) -> None:
        """`failed` has the files that this sync has tried to write, and why it could not."""
        self._session, self._mirror, self._links, self._gate = session, mirror, links, gate
        self._log, self._join = RemoteLog(mirror), Join(mirror, session.config.machine)
        self._failed = failed
        self._scopes: dict[str, Incoming] = {}
        self.result = Pulled()

    def add_scope(self, scope: str, first: bool) -> None:
        """Asks the index, which must not be done under the journal's lock."""
        link = self._links[scope]
        lost = not self._log.has(link.at)
        cursors = (
            dict.fromkeys(self._log.since(link.at, link.shared), None if first else link.at) | link.behind
        )
        link.behind, tasks = {}, []
        for path, at in cursors.items():
            key = Key.of(scope, path)
            if refusal := self._gate.refusal(key):
                self._leave(key, at, refusal.reason, refusal.by_design)
                continue
            if at is not None and self._is_taken_away(key):
                self._leave(
                    key,
                    at,
                    f"{_TAKEN_AWAY} touch {shlex.quote(self._session.atlas.path_of(key))}",
                    not self._mirror.blob(link.published(key)),
                )
                continue
            meeting = Meeting.FIRST if at is None else Meeting.USUAL if self._log.has(at) else Meeting.AGAIN
            versions = self._log.since(at or "", link.shared).get(path, [])
            if versions and not self._mirror.is_usable(versions[-1].after):
                self._leave(key, at, "the remote's version is too large, or not a plain file")
            elif versions := self._usable(versions):
                if at is not None and any(map(self._is_emptied_by_hand, versions)):
                    meeting = Meeting.AGAIN
                tasks.append(self._task(key, meeting, at, versions))
        if tasks:
            self._scopes[scope] = (
                Incoming(tasks, [], set(), Policy(theirs_first=True))
                if first or lost
                else self._with_local_work(scope, tasks)
            )
        if first or lost:
            link.waiting |= dict.fromkeys(
                (file.key.path for file in catalog.under(self._session.index, scope)), True
            )
        link.at = self._log.tip_id

    def _is_taken_away(self, key: Key) -> bool:
        """An untracked file in its place would stop git from going back to the branch that has it."""
        session = self._session
        return not os.path.lexists(session.atlas.path_of(key)) and unsent.was_checked_out(session.index, key)

    def _usable(self, versions: list[Version]) -> list[Version]:
        """Passes over a version that was a link or too large, once a proper one has followed it."""
        usable = [version for version in versions if self._mirror.is_usable(version.after)]
        start = versions[0].before if versions and self._mirror.is_usable(versions[0].before) else None
        befores = [start, *(version.after for version in usable)]
        return [version._replace(before=before) for version, before in zip(usable, befores, strict=False)]

    def _is_emptied_by_hand(self, version: Version) -> bool:
        """A commit pushed by hand was never checked for wipes or secrets."""
        return not version.published.witness and not (self._mirror.content(version.after) or b"").strip()

    def _task(self, key: Key, meeting: Meeting, at: str | None, versions: list[Version]) -> Task:
        index, ids = self._session.index, (version.published.change.id for version in versions)
        known = {change_id for change_id in ids if unsent.has_change(index, key, change_id)}
        held_once = unsent.fingerprints_ever_in(index, key) if meeting is Meeting.AGAIN else frozenset()
        return Task(key, meeting, at, versions, known, held_once)

    def _with_local_work(self, scope: str, tasks: list[Task]) -> Incoming:
        session, link, index = self._session, self._links[scope], self._session.index
        sent = unsent.seq_of(index, link.upto)
        keys = {Key.of(scope, path) for path in link.waiting} | {
            k for k, _ in unsent.edits_after(index, scope, sent)
        }
        others = (key for key in sorted(keys - {task.key for task in tasks}) if key.path not in link.behind)
        edited = [key for key in others if not self._gate.refusal(key)]
        diverged = {key for key in keys if key.path in link.diverged or unsent.was_checked_out(index, key)}
        held = holds(session) if keys else Holds(set(), {}, {})
        rescued = unsent.rescued_after(index, scope, sent)
        forgotten = unsent.forgotten_after(index, scope, sent), frozenset[str]()
        outgrown = unsent.outgrown_after(index, scope, sent)
        policy = Policy(theirs_first=True, forgotten=forgotten, outgrown=outgrown, rescued=rescued)
        return Incoming(
            tasks,
            edited,
            diverged | {k for k in keys if k in held.touched or session.atlas.path_of(k) in held.files},
            policy,
        )

    def _leave(self, key: Key, at: str | None, why: str, by_design: bool = False) -> None:
        link, path = self._links[key.scope], self._session.atlas.path_of(key)
        link.behind[key.path] = at
        if os.path.lexists(path) or self._mirror.blob(link.published(key)):
            self.result.unsynced.append(Unsynced(path, why, by_design))

    def run(self, dry_run: bool) -> Pulled:
        if not self._scopes:
            return self.result
        session = self._session
        with session.repository.journal() as journal, Draft(session.atlas, session.settings) as draft:
            applied: list[Applied] = []
            for number, incoming in enumerate(self._scopes.values()):
                session.progress("Merging", number, len(self._scopes))
                applied += self._merge_scope(journal, draft, incoming)
            if applied and not dry_run:
                self._commit(journal, draft, applied)
        # A deletion may have cleared the way for a file that was left.
        self.result.again |= bool(self.result.unsynced) and None in self.result.files.values()
        if self.result.files and not dry_run:
            session.settle()
        return self.result

    def _merge_scope(self, journal: Journal, draft: Draft, incoming: Incoming) -> list[Applied]:
        tasks, live, created = {task.key: task for task in incoming.tasks}, Snapshot(), set[str]()

        def give_up(key: Key, error: MemsyncError) -> None:
            if isinstance(error, Damaged):
                raise error
            live.pop(key, None)
            if key in tasks:
                self._leave(key, tasks[key].at, f"{error.message}; {error.hint}")
                self.result.again |= isinstance(error, StillOpen)
                self._join_unwritten(journal, tasks[key])

        for key in (*tasks, *incoming.edited):
            try:
                live[key] = draft[key]
                _check_recorded(journal, draft.replacement(key))
                if live[key] is None and key in tasks and tasks[key].versions[-1].after:
                    if folded(key) in created:
                        raise StillOpen("a file with nearly the same name came first", "sync again")
                    created.add(folded(key))
            except MemsyncError as error:
                give_up(key, error)
        # What a held file has lost is in doubt, so it must not reach into other files.
        alone = {
            key for key in live if key in incoming.held or (key in tasks and tasks[key].is_join(live[key]))
        }
        applied: list[Applied] = []
        for group in [sorted(live.keys() - alone), *([key] for key in sorted(alone & tasks.keys()))]:
            # A file that cannot be merged or written is left, and the others are merged again without it.
            while files := {key: live[key] for key in group if key in live}:
                try:
                    found = list(self._merge_files(journal, incoming, files))
                except Unmergeable as error:
                    give_up(error.key, error)
                    continue
                final = files | {key: content for each in found for key, content in each.files.items()}
                if not (
                    refused := self._refusals(draft, {k: final[k] for k in files if final[k] != files[k]})
                ):
                    self._accept(draft, tasks, final)
                    applied += found
                    break
                for key, refusal in refused.items():
                    give_up(key, refusal)
        return applied

    def _join_unwritten(self, journal: Journal, task: Task) -> None:
        if task.meeting is Meeting.FIRST and (blob := journal.blob_of(task.key)):
            with suppress(Malformed):
                *_, last = self._join.steps(
                    self._session.atlas.format(task.key), task, journal.objects.read(blob)
                )
                self.result.unwritten |= last.files

    def _refusals(self, draft: Draft, changed: Snapshot) -> dict[Key, MemsyncError]:
        found: dict[Key, MemsyncError] = {}
        for key, content in changed.items():
            try:
                draft.check_size(key, content)
                draft.check_writable(key)
                if key in self._failed:
                    raise Refused(
                        f"it cannot be written: {self._failed[key]}", "check its disk and its folder"
                    )
            except MemsyncError as error:
                found[key] = error
        return found

    def _merge_files(self, journal: Journal, incoming: Incoming, live: Snapshot) -> Iterator[Applied]:
        session, mirror, patches = self._session, self._mirror, dict[tuple[int, bool], Patch]()
        base = {}
        for task in (task for task in incoming.tasks if task.key in live):
            if task.is_join(live[task.key]):
                try:
                    yield from self._join.steps(session.atlas.format(task.key), task, live[task.key])
                except Malformed as error:
                    raise Unmergeable(task.key, error) from error
                return
            base[task.key] = mirror.content(task.versions[0].before)
            for position, published, before, after, _ in task.versions:
                change, witness = published.change._replace(scope=task.key.scope), published.witness
                is_known = task.meeting is Meeting.USUAL and (
                    change.id in task.known or bool(witness and journal.objects.has(witness))
                )
                if is_known:
                    self.result.ours.setdefault(task.key, set()).add(change.id)
                # Of a change that was cut off halfway, the known part goes first.
                patch = patches.setdefault((position, not is_known), Patch(position, change, {}, is_known))
                patch.blobs[task.key] = before, after
        base |= {key: self._published(key) for key in live if key not in base}
        machine = session.config.machine
        rebase = Rebase(
            session.atlas.format, mirror.content, base, live, incoming.policy, machine, is_push=False
        )
        yield from rebase.run([patches[place] for place in sorted(patches)])

    def _published(self, key: Key) -> bytes | None:
        blob = self._mirror.blob(self._links[key.scope].published(key))
        return self._mirror.content(blob) if self._mirror.is_usable(blob) else None

    def _accept(self, draft: Draft, tasks: dict[Key, Task], final: Snapshot) -> None:
        for key, content in final.items():
            task = tasks.get(key)
            self.result.left_out += [(key, note.text) for note in self._join.left_out.get(key, ())]
            published = self._mirror.content(task.versions[-1].after) if task else self._published(key)
            if plain(content) != plain(published):
                waiting = self._links[key.scope].waiting
                waiting[key.path] = waiting.get(key.path, False) or bool(
                    task and task.meeting is not Meeting.USUAL
                )
            if content != draft[key]:
                draft[key] = self.result.files[key] = content

    def _commit(self, journal: Journal, draft: Draft, applied: list[Applied]) -> None:
        entries: dict[tuple[float, str, str], tuple[Change, dict[Key, str | None]]] = {}
        for position, change, contents in applied:
            edits = entries.setdefault((position, change.scope, change.id), (change, {}))[1]
            edits |= {
                key: None if data is None else journal.objects.write_blob(data)
                for key, data in contents.items()
            }
        renames = {
            task.key: Key.of(task.key.scope, new.path)
            for incoming in self._scopes.values()
            for task in incoming.tasks
            if (new := task.versions[-1].renamed_to)
        }
        tasks = (task for incoming in self._scopes.values() for task in incoming.tasks)
        past = {v.published.change.id for t in tasks if t.meeting is Meeting.FIRST for v in t.versions}
        ordered = [
            Entry(
                change,
                edits,
                {key: renames[key] for key in edits if key in renames and not edits[key]},
                is_past=change.id in past,
            )
            for _, (change, edits) in sorted(entries.items())
        ]
        keys = dict.fromkeys(key for each in applied for key in each.files)
        # Files that gain are replaced first, so that a crash can double a note that moves, but not drop it.
        files = sorted(map(draft.replacement, keys), key=lambda f: len(f.before or b"") - len(f.after or b""))
        journal.append((), [self._session.atlas.scopes[scope] for scope in {key.scope for key in keys}])
        replace.swap(journal, files, ordered)
        self.result.changes = [entry.change for entry in ordered]


def _check_recorded(journal: Journal, file: Replacement) -> None:
    """Only the recorder can tell a checkout's write, which must never be published, from an agent's."""
    if (None if file.before is None else blob_id(file.before)) != journal.blob_of(file.key):
        checkout = checkout_at(os.path.dirname(file.real))
        if checkout and was_just_used(checkout):
            raise StillOpen("it has only just changed", "sync again")
