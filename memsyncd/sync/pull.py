"""Merges published changes into the files here, each under its own id."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from memsyncd.errors import Damaged, MemsyncError
from memsyncd.index import catalog, unsent
from memsyncd.index.fingerprints import fingerprint_of
from memsyncd.model import Action, Change, Key, Origin
from memsyncd.notes.document import plain, restyled
from memsyncd.notes.format import Format, Malformed
from memsyncd.notes.joining import join, once_in
from memsyncd.notes.merge import Unmergeable
from memsyncd.notes.policy import Policy
from memsyncd.record import replace
from memsyncd.record.transaction import Draft, StillOpen
from memsyncd.session import Session
from memsyncd.store.journal import Journal
from memsyncd.store.layout import Entry
from memsyncd.store.sync_state import Link, Unsynced
from memsyncd.sync.gate import Gate, folded
from memsyncd.sync.holds import Holds, holds
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.rebase import Applied, Patch, Rebase, Snapshot
from memsyncd.sync.remote_log import RemoteLog, Version

_JOIN_VERSIONS = 50
"""How much of its published past a file that was here already is given. Each step is a whole merge."""


class Meeting(Enum):
    USUAL = auto()
    FIRST = auto()
    AGAIN = auto()
    """The remote was emptied, rewound or rewritten, so it may add notes here and remove none."""


class Task(NamedTuple):
    key: Key
    meeting: Meeting
    at: str | None
    versions: list[Version]
    known: set[str]
    """The ids, among those versions, that the journal has for this file."""
    held_once: frozenset[int]
    """On meeting again: the fingerprints of all that this file has ever said here."""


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
    excluded: list[Unsynced] = field(default_factory=list)
    again: bool = False


class Pull:
    def __init__(self, session: Session, mirror: Mirror, links: dict[str, Link], gate: Gate) -> None:
        self._session, self._mirror, self._links, self._gate = session, mirror, links, gate
        self._log = RemoteLog(mirror)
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
            if why := self._gate.refusal(key, by_checkout=unsent.was_checked_out(self._session.index, key)):
                self._leave(key, at, why)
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
        edited = [
            k for k in others if not self._gate.refusal(k, by_checkout=unsent.was_checked_out(index, k))
        ]
        held = holds(session) if keys else Holds(set(), {}, {})
        rescued = unsent.rescued_after(index, scope, sent)
        forgotten = unsent.forgotten_after(index, scope, sent), frozenset[str]()
        outgrown = unsent.outgrown_after(index, scope, sent)
        policy = Policy(theirs_first=True, forgotten=forgotten, outgrown=outgrown, rescued=rescued)
        return Incoming(
            tasks,
            edited,
            {k for k in keys if k in held.touched or session.atlas.path_of(k) in held.files},
            policy,
        )

    def _leave(self, key: Key, at: str | None, why: str) -> None:
        self._links[key.scope].behind[key.path] = at
        self.result.excluded.append(Unsynced(self._session.atlas.path_of(key), why))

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
        self.result.again |= bool(self.result.excluded) and None in self.result.files.values()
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
                self._leave(key, tasks[key].at, error.message)
                self.result.again |= isinstance(error, StillOpen)

        for key in (*tasks, *incoming.edited):
            try:
                live[key] = draft[key]
                if live[key] is None and key in tasks and tasks[key].versions[-1].after:
                    if folded(key) in created:
                        raise StillOpen("a file with nearly the same name came first", "sync again")
                    created.add(folded(key))
            except MemsyncError as error:
                give_up(key, error)
        # What a held file has lost is in doubt, so it must not reach into other files.
        alone = {
            key
            for key in live
            if key in incoming.held or (key in tasks and _is_joined(tasks[key], live[key]))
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
                if not (refused := _refusals(draft, [key for key in files if final[key] != files[key]])):
                    self._accept(draft, tasks, final)
                    applied += found
                    break
                for key, refusal in refused.items():
                    give_up(key, refusal)
        return applied

    def _merge_files(self, journal: Journal, incoming: Incoming, live: Snapshot) -> Iterator[Applied]:
        session, mirror, patches = self._session, self._mirror, dict[tuple[int, bool], Patch]()
        base = {}
        for task in (task for task in incoming.tasks if task.key in live):
            if _is_joined(task, live[task.key]):
                try:
                    yield from self._joined(session.atlas.format(task.key), task, live[task.key])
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
            published = self._mirror.content(task.versions[-1].after) if task else self._published(key)
            if plain(content) != plain(published):
                waiting = self._links[key.scope].waiting
                waiting[key.path] = waiting.get(key.path, False) or bool(
                    task and task.meeting is not Meeting.USUAL
                )
            if content != draft[key]:
                draft[key] = self.result.files[key] = content

    def _joined(self, form: Format, task: Task, live: bytes | None) -> Iterator[Applied]:
        read, last = self._mirror.content, task.versions[-1]
        if task.meeting is Meeting.AGAIN:
            merged = join(
                form,
                live or b"",
                read(last.after) or b"",
                lambda n: fingerprint_of(n.words) in task.held_once,
            )[0]
            if merged != (live or b""):
                yield Applied(last.position, self._own_change(task.key, Action.REJOIN), {task.key: merged})
            return
        recent, held = task.versions[-_JOIN_VERSIONS:], live
        for version in recent:
            earlier = (read(each.after) or b"" for each in task.versions) if version is last else ()
            merged, left_out, overruled = join(
                form, read(version.after) or b"", live or b"", once_in(form, earlier, live or b"")
            )
            self.result.left_out += [(task.key, note.text) for note in left_out]
            content = restyled(merged, live) if merged.strip() or last.after else None
            change = version.published.change
            if version is recent[0] and len(recent) < len(task.versions):
                change = self._own_change(task.key, Action.FIRST)
            if content != held:
                yield Applied(
                    version.position, change._replace(scope=task.key.scope), {task.key: (held := content)}
                )
            if overruled and version is last:
                settling = self._own_change(task.key, Action.CONFLICT)._replace(undoes=(change.id,))
                yield Applied(version.position + 0.5, settling, {task.key: restyled(overruled, live)})

    def _own_change(self, key: Key, action: Action) -> Change:
        return Change.new(self._session.config.machine, Origin.SYNC, key.scope, action)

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
        ordered = [
            Entry(change, edits, {key: renames[key] for key in edits if key in renames and not edits[key]})
            for _, (change, edits) in sorted(entries.items())
        ]
        keys = dict.fromkeys(key for each in applied for key in each.files)
        # Files that gain are replaced first, so that a crash can double a note that moves, but not drop it.
        files = sorted(map(draft.replacement, keys), key=lambda f: len(f.before or b"") - len(f.after or b""))
        journal.append((), [self._session.atlas.scopes[scope] for scope in {key.scope for key in keys}])
        replace.swap(journal, files, ordered)
        self.result.changes = [entry.change for entry in ordered]


def _is_joined(task: Task, live: bytes | None) -> bool:
    """Whether the two versions have no common past to merge from."""
    return task.meeting is Meeting.AGAIN or (task.meeting is Meeting.FIRST and live is not None)


def _refusals(draft: Draft, keys: list[Key]) -> dict[Key, MemsyncError]:
    found: dict[Key, MemsyncError] = {}
    for key in keys:
        try:
            draft.check_writable(key)
        except MemsyncError as error:
            found[key] = error
    return found
