"""Takes one machine's changes over to another's files, a change at a time. Pull and push both do this."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from memsyncd.model import INCIDENT_SECONDS, Action, Change, Key, Origin
from memsyncd.notes.document import plain, restyled
from memsyncd.notes.format import Malformed
from memsyncd.notes.matcher import match_alone
from memsyncd.notes.merge import Formats, merge
from memsyncd.notes.note import Note
from memsyncd.notes.policy import Policy, Winner
from memsyncd.notes.words import gist

Snapshot = dict[Key, bytes | None]


class Patch(NamedTuple):
    """One change, as it was made."""

    position: float
    change: Change
    blobs: dict[Key, tuple[str | None, str | None]]
    """Each file before and after."""
    is_known: bool = False
    """The other side has it already."""


class Applied(NamedTuple):
    """One change, as it turns out on the other side."""

    position: float
    change: Change
    files: Snapshot


class Rebase:
    """`base` follows the side that made the changes, and `target` is the side that takes them in.

    The target's files that differ from base take part in every merge, since a note may have moved to one.
    """

    def __init__(
        self,
        formats: Formats,
        read: Callable[[str | None], bytes | None],
        base: Snapshot,
        target: Snapshot,
        policy: Policy,
        machine: str,
        *,
        is_push: bool,
    ) -> None:
        self._formats, self._read, self._policy = formats, read, policy
        self._machine, self._is_push = machine, is_push
        self._base, self.target = dict(base), dict(target)
        self._differing = {key for key in base if plain(base[key]) != plain(target[key])}

    def run(self, steps: Sequence[Patch]) -> Iterator[Applied]:
        """Raises Unmergeable."""
        for span in self._spans(steps):
            for step in reversed(span):
                self._base |= {key: self._read(before) for key, (before, _) in step.blobs.items()}
            keys = self._differing.union(*(step.blobs for step in span))
            if span[0].is_known:
                self._base |= {key: self._read(after) for key, (_, after) in span[0].blobs.items()}
            else:
                yield from self._merge_span(span, keys)
            self._differing = {key for key in keys if plain(self._base[key]) != plain(self.target[key])}

    def _merge_span(self, span: Sequence[Patch], keys: set[Key]) -> Iterator[Applied]:
        """Each change is merged as if the other side had won its conflicts. One more change settles those."""
        base, target = ({key: side[key] for key in keys} for side in (self._base, self.target))
        forgotten = list(self._policy.forgotten)
        for step in span:
            self._base |= {key: self._read(after) for key, (_, after) in step.blobs.items()}
            if step.change.is_users_removal and not self._is_push and base != target:
                forgotten[1] |= {note.words.casefold() for _, note in self._notes_changed(step)[0]}
            changed = {key: self._base[key] for key in keys}
            sides = (changed, target) if self._is_push else (target, changed)
            policy = self._policy._replace(forgotten=(forgotten[0], forgotten[1]))
            files, conflicts = merge(self._formats, base, *sides, policy._replace(winner=Winner.EARLIER))
            yield from self._take(step.position, step.change, files)
        if conflicts:
            kept = {gist(each.ours).casefold() for each in conflicts if each.ours and not each.theirs}
            self._policy = self._policy._replace(rescued=self._policy.rescued | kept)
            settling = Change.new(self._machine, Origin.SYNC, step.change.scope, Action.CONFLICT)
            files = merge(self._formats, base, *sides, policy).files
            yield from self._take(step.position + 0.5, settling._replace(undoes=(step.change.id,)), files)

    def _take(self, position: float, change: Change, files: Snapshot) -> Iterator[Applied]:
        new = {
            key: content and restyled(content, self.target[key])
            for key, content in sorted(files.items())
            if plain(content) != plain(self.target[key])
        }
        if new:
            self.target |= new
            yield Applied(position, change, new)

    def _spans(self, steps: Sequence[Patch]) -> Iterator[Sequence[Patch]]:
        """A move that took two writes is merged as one, with whatever came between them."""
        ends = self._ends_of_moves(steps) if self._differing else {}
        start = end = 0
        for number, step in enumerate(steps):
            end = max(end, ends.get(number, number))
            if number >= end or step.is_known or steps[number + 1].is_known:
                yield steps[start : number + 1]
                start = end = number + 1

    def _ends_of_moves(self, steps: Sequence[Patch]) -> dict[int, int]:
        """For the step with the first half of a move, the last step with a second half."""
        if len(steps) < 2 or len({key for step in steps for key in step.blobs}) < 2:
            return {}
        gone, come = list[tuple[int, Key, Note]](), list[tuple[int, Key, Note]]()
        for number, step in enumerate(steps):
            removed, added = ((), ()) if step.is_known else self._notes_changed(step)
            gone += [(number, *each) for each in removed if not step.change.is_users_removal]
            come += [(number, *each) for each in added]
        pairs, arrivals = [], defaultdict[str, list[tuple[int, Key, Note]]](list)
        for each in come:
            arrivals[each[2].words].append(each)
        for each in gone:
            if others := [other for other in arrivals.get(each[2].words, [])[:50] if other[1] != each[1]]:
                pairs.append((each, min(others, key=lambda other: abs(other[0] - each[0]))))
        was, now = ([note for *_, note in side] for side in (gone, come))
        pairs += [(gone[i], come[j]) for i, j in match_alone(was, now, is_apart=True)]
        ends: dict[int, int] = {}
        for old, new in pairs:
            first, last = sorted((old[0], new[0]))
            seconds = abs((steps[last].change.time - steps[first].change.time).total_seconds())
            if old[1] != new[1] and (seconds <= INCIDENT_SECONDS or old[2].words == new[2].words):
                ends[first] = max(ends.get(first, last), last)
        return ends

    def _notes_changed(self, step: Patch) -> tuple[list[tuple[Key, Note]], list[tuple[Key, Note]]]:
        """The notes whose words left a file in that step, and those whose words entered one."""
        found = list[tuple[Key, Note]](), list[tuple[Key, Note]]()
        for key, blobs in step.blobs.items():
            with suppress(Malformed):
                versions = [self._formats(key).parse(self._read(blob) or b"").notes for blob in blobs]
                for side, notes in enumerate(versions):
                    others = Counter(note.words for note in versions[1 - side])
                    for note in notes:
                        others[note.words] -= 1
                        if note.is_content and others[note.words] < 0:
                            found[side].append((key, note))
        return found
