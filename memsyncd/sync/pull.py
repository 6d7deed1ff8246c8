"""Merges published changes into the files here, each under its own id."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from memsyncd.errors import Damaged, MemsyncError, Refused
from memsyncd.index import catalog, unsent
from memsyncd.index.lineage import fingerprint_of
from memsyncd.model import Action, Change, Key, Origin
from memsyncd.notes.document import bare_essence
from memsyncd.notes.format import Format, Malformed
from memsyncd.notes.joining import join, merge_versions, merge_with_rescued, plain, restyled
from memsyncd.notes.note import Note
from memsyncd.record import replace
from memsyncd.record.transaction import Draft, StillOpen
from memsyncd.session import Session
from memsyncd.store.journal import Journal
from memsyncd.store.layout import Entry
from memsyncd.store.sync_state import Link, Unsynced
from memsyncd.sync.gate import Gate, folded
from memsyncd.sync.mirror import Mirror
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
    published_as: Key
    """Another key, if the file has been renamed here and that has not gone out yet."""
    meeting: Meeting
    at: str | None
    versions: list[Version]
    known: set[str]
    """The ids, among those versions, that the journal has for this file."""
    held_once: frozenset[int]
    """On meeting again: the fingerprints of all that this file has ever said here."""
    new_key: Key | None
    """If another machine has renamed it."""
    reworded: frozenset[str]


class Merged(NamedTuple):
    position: float
    change: Change
    content: bytes | None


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
        self._tasks: list[Task] = []
        self.result = Pulled()

    def add_scope(self, scope: str, first: bool) -> None:
        """Asks the index, which must not be done under the journal's lock."""
        link = self._links[scope]
        lost = not self._log.has(link.at)
        cursors = (
            dict.fromkeys(self._log.since(link.at, link.shared), None if first else link.at) | link.behind
        )
        link.behind = {}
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
                self._tasks.append(self._task(key, meeting, at, versions))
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
        session, scope, last = self._session, key.scope, versions[-1]
        target, new_key = key, last.renamed_to and Key.of(scope, last.renamed_to.path)
        if meeting is Meeting.USUAL and not last.after:
            new_key = None if not new_key or new_key == key or self._gate.refusal(new_key) else new_key
        elif (
            meeting is Meeting.USUAL and versions[0].before and (new := unsent.renamed_to(session.index, key))
        ):
            is_published = self._mirror.blob(self._links[scope].published(new))
            target = key if is_published or self._gate.refusal(new) else new
        ids = (version.published.change.id for version in versions)
        known = {change_id for change_id in ids if unsent.has_change(session.index, target, change_id)}
        held_once = (
            unsent.fingerprints_ever_in(session.index, key) if meeting is Meeting.AGAIN else frozenset()
        )
        reworded = unsent.reworded_since_published(session.index, target, self._links[scope].upto)
        return Task(
            target,
            key,
            meeting,
            at,
            versions,
            known,
            held_once,
            new_key if meeting is Meeting.USUAL else None,
            reworded,
        )

    def _leave(self, key: Key, at: str | None, why: str) -> None:
        self._links[key.scope].behind[key.path] = at
        self.result.excluded.append(Unsynced(self._session.atlas.path_of(key), why))

    def run(self, dry_run: bool) -> Pulled:
        if not self._tasks:
            return self.result
        session = self._session
        with session.repository.journal() as journal, Draft(session.atlas, session.settings) as draft:
            steps: dict[Key, list[Merged]] = {}
            created: set[str] = set()
            for number, task in enumerate(self._tasks):
                session.progress("Merging", number, len(self._tasks))
                try:
                    steps[task.key] = self._merge_file(journal, draft, task, created)
                except Damaged:
                    raise
                except MemsyncError as error:
                    self._leave(task.published_as, task.at, error.message)
                    self.result.again |= isinstance(error, StillOpen)
            for task in self._tasks:
                if task.key in steps:
                    with suppress(MemsyncError):
                        self._follow_rename(draft, task, steps)
            if not dry_run:
                self._apply(journal, draft, {key: found for key, found in steps.items() if found})
        # A deletion may have cleared the way for a file that was left.
        self.result.again |= bool(self.result.excluded) and None in self.result.files.values()
        if self.result.files and not dry_run:
            session.settle()
        return self.result

    def _merge_file(self, journal: Journal, draft: Draft, task: Task, created: set[str]) -> list[Merged]:
        scope, path, live = task.key.scope, task.key.path, draft[task.key]
        if live is None and folded(task.key) in created:
            raise StillOpen("a file with nearly the same name came first", "sync again")
        steps = list(self._steps(journal, task, live))
        final = steps[-1].content if steps else live
        if plain(final) != plain(self._mirror.content(task.versions[-1].after)):
            waiting = self._links[scope].waiting
            waiting[path] = waiting.get(path, False) or task.meeting is not Meeting.USUAL
        if final != live:
            draft.check_writable(task.key)
            draft[task.key] = self.result.files[task.key] = final
            created.add(folded(task.key))
        return steps

    def _follow_rename(self, draft: Draft, task: Task, steps: dict[Key, list[Merged]]) -> None:
        """What was done here to a file that another machine has renamed goes to the file's new name."""
        last, done, scope = task.versions[-1], steps[task.key], task.key.scope
        if not (heir := task.new_key) or last.after or not done or done[-1].position != last.position:
            return
        base = self._mirror.content(last.before)
        ours = done[-2].content if len(done) > 1 else draft.replacement(task.key).before
        if not base or not ours or plain(ours) == plain(base):
            return
        if theirs := draft[heir]:
            form = self._session.atlas.format(heir)
            merged, change = (
                merge_versions(form, base, ours, theirs)[0],
                self._own_change(heir, Action.RENAME),
            )
            draft.check_writable(heir)
            for key, content in ((heir, merged), (task.key, None)):
                draft[key] = self.result.files[key] = content
                steps.setdefault(key, []).append(Merged(1, change, content))
            self._links[scope].waiting[heir.path] = True

    def _steps(self, journal: Journal, task: Task, live: bytes | None) -> Iterator[Merged]:
        form, versions = self._session.atlas.format(task.key), task.versions
        if task.meeting is Meeting.AGAIN or (task.meeting is Meeting.FIRST and live is not None):
            yield from self._joined(form, task, live)
            return
        for version in versions:
            change, witness = version.published.change, version.published.witness
            if task.meeting is Meeting.USUAL and (
                change.id in task.known or (witness and journal.objects.has(witness))
            ):
                self.result.ours.setdefault(task.key, set()).add(change.id)
                continue
            base, theirs = self._mirror.content(version.before), self._mirror.content(version.after)
            merged, overruled = merge_with_rescued(form, base, live, theirs, task.reworded)
            if overruled is not None:
                # Both wordings enter the journal, and ours, which is published later, stays.
                yield Merged(version.position, change, overruled)
                yield Merged(version.position + 0.5, self._own_change(task.key, Action.CONFLICT), merged)
            elif merged != live:
                yield Merged(version.position, change, merged)
            live = merged

    def _joined(self, form: Format, task: Task, live: bytes | None) -> Iterator[Merged]:
        read, last = cache(self._mirror.content), task.versions[-1]
        if task.meeting is Meeting.AGAIN:
            merged = join(
                form, live or b"", read(last.after) or b"", lambda n: fingerprint_of(n.key) in task.held_once
            )[0]
            if merged != (live or b""):
                yield Merged(last.position, self._own_change(task.key, Action.REJOIN), merged)
            return
        recent, held = task.versions[-_JOIN_VERSIONS:], live
        for version in recent:
            past = _once_published(form, self._mirror, task.versions) if version is last else lambda _: False
            merged, left_out = join(form, read(version.after) or b"", live or b"", past)
            self.result.left_out += [(task.key, note.text) for note in left_out]
            content = restyled(merged, live) if merged.strip() or last.after else None
            change = version.published.change
            if version is recent[0] and len(recent) < len(task.versions):
                change = self._own_change(task.key, Action.FIRST)
            if content != held:
                yield Merged(version.position, change, held := content)

    def _own_change(self, key: Key, action: Action) -> Change:
        return Change.new(self._session.config.machine, Origin.SYNC, key.scope, action)

    def _apply(self, journal: Journal, draft: Draft, steps: dict[Key, list[Merged]]) -> None:
        entries: dict[tuple[float, str, str], tuple[Change, dict[Key, str | None]]] = {}
        for key, found in steps.items():
            for position, change, content in found:
                change = change._replace(scope=key.scope)
                edits = entries.setdefault((position, change.scope, change.id), (change, {}))[1]
                edits[key] = None if content is None else journal.objects.write_blob(content)
        if entries:
            renames = {task.key: task.new_key for task in self._tasks if task.new_key}
            ordered = [
                Entry(
                    change, edits, {key: renames[key] for key in edits if key in renames and not edits[key]}
                )
                for _, (change, edits) in sorted(entries.items())
            ]
            journal.append((), [self._session.atlas.scopes[scope] for scope in {key.scope for key in steps}])
            replace.swap(journal, [draft.replacement(key) for key in steps], ordered)
            self.result.changes = [entry.change for entry in ordered]


def _once_published(form: Format, mirror: Mirror, versions: list[Version]) -> Callable[[Note], bool]:
    @cache
    def everything() -> set[str]:
        said = set()
        for blob in {version.after for version in versions if version.after}:
            with suppress(Malformed, Refused):
                said |= {bare_essence(note.key) for note in form.notes(mirror.content(blob) or b"")}
        return said

    return lambda note: bare_essence(note.key) in everything()
