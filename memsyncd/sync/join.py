"""Brings a file together with a published one with which it has no common past."""

from collections.abc import Iterator
from enum import Enum, auto
from math import inf
from typing import NamedTuple

from memsyncd.index.fingerprints import fingerprint_of
from memsyncd.model import Action, Change, Key, Origin
from memsyncd.notes.document import plain, restyled
from memsyncd.notes.format import Format
from memsyncd.notes.joining import join, once_in
from memsyncd.notes.note import Note
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.rebase import Applied
from memsyncd.sync.remote_log import Version

_OMIT, _SET_ASIDE, _JOIN, _SETTLE = -inf, -1e15, 1, 2
"""Places before and after those of all published changes."""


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

    def is_join(self, live: bytes | None) -> bool:
        return self.meeting is Meeting.AGAIN or (self.meeting is Meeting.FIRST and live is not None)


class Join:
    """The same kind of step is one change for all the files of a scope. Its methods raise Malformed."""

    def __init__(self, mirror: Mirror, machine: str) -> None:
        self._read, self._machine = mirror.content, machine
        self._changes: dict[tuple[float, str, Action], Change] = {}
        self.left_out: dict[Key, list[Note]] = {}

    def steps(self, form: Format, task: Task, live: bytes | None) -> Iterator[Applied]:
        if task.meeting is Meeting.FIRST:
            yield from self._first(form, task, live or b"")
            return
        last = task.versions[-1]
        published = self._read(last.after) or b""
        merged = join(form, live or b"", published, lambda n: fingerprint_of(n.words) in task.held_once)[0]
        if merged != (live or b""):
            yield self._step(last.position, Action.REJOIN, task.key, merged)

    def _first(self, form: Format, task: Task, live: bytes) -> Iterator[Applied]:
        """The file is set aside, so that history gets each published version as it was written."""
        key, last = task.key, task.versions[-1]
        earlier = (self._read(each.after) or b"" for each in task.versions)
        held, published = live, self._read(last.after)
        merged, left_out, overruled = join(form, published or b"", live, once_in(form, earlier, live))
        self.left_out[key] = left_out
        if left_out:
            yield self._step(_OMIT, Action.OMIT, key, held := form.remove(live, left_out))
        ids = [version.published.change.id for version in task.versions]
        new = task.versions[max((n + 1 for n, each in enumerate(ids) if each in task.known), default=0) :]
        if new and not (len(new) == 1 and plain(published) == plain(held)):
            yield self._step(_SET_ASIDE, Action.JOIN, key, None)
            for position, each, _, after, _ in new:
                yield Applied(position, each.change._replace(scope=key.scope), {key: self._read(after)})
        yield self._step(
            _JOIN, Action.JOIN, key, restyled(merged, live) if merged.strip() or last.after else None
        )
        if overruled:
            settling = Change.new(self._machine, Origin.SYNC, key.scope, Action.CONFLICT)
            yield Applied(_SETTLE, settling._replace(undoes=(ids[-1],)), {key: restyled(overruled, live)})

    def _step(self, position: float, action: Action, key: Key, content: bytes | None) -> Applied:
        new = Change.new(self._machine, Origin.SYNC, key.scope, action)
        return Applied(position, self._changes.setdefault((position, key.scope, action), new), {key: content})
