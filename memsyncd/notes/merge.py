"""The three-way merge: carries what `theirs` did to `base` over to `ours`, line by line."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

from memsyncd.notes.align import Alignment
from memsyncd.notes.document import FRAME, Document, Kind, gist
from memsyncd.notes.lines import CONTINUATION_DEPTH, Lines, Placed, Versions
from memsyncd.notes.placing import Placing
from memsyncd.notes.policy import Conflict, Policy

_STAMP = re.compile(
    r"(?i)\W*(?:last[ _-]?)?(?:modified|updated)(?:[ _]?(?:at|on))?\W*(\d{4}-\d\d-\d\d[\d:.TZ+ -]*)\W*"
)


class Merge:
    """Decides the fate of every line. Lines are indexed b in base, o in ours and t in theirs."""

    def __init__(self, base: Document, ours: Document, theirs: Document, policy: Policy) -> None:
        self.policy = policy
        self.versions = Versions(Lines(base), Lines(ours), Lines(theirs))
        self.base, self.ours, self.theirs = self.versions
        self.to_ours = Alignment(self.base.outline, self.ours.outline, loose=policy.undo)
        self.to_theirs = Alignment(
            self.base.outline, self.theirs.outline, loose=policy.undo and not policy.only
        )
        self.conflicts: dict[Conflict, None] = {}
        self.dropped: set[int] = set()
        self.wordings: dict[int, bytes] = {}
        self.inserted: set[int] = set()
        self.relocated: dict[int, int] = {}
        self.twins: dict[int, int] = {}

    def lines(self) -> list[Placed]:
        self._narrow()
        for b, o in enumerate(self.to_ours.image if self.policy.gone else ()):
            if self.to_ours.reworded(b) and gist(self.base.text(b)).casefold() in self.policy.gone:
                self.to_ours.image[b] = self.to_ours.source[o] = -1
        for b in range(len(self.base)):
            self._decide(b)
        self._keep_what_ours_stands_under()
        self._insert_new_lines()
        self._bring_what_theirs_stands_under()
        kept = {o: self._placed(o) for o in range(len(self.ours)) if o not in self.dropped}
        arrivals = {t: [Placed(self.theirs.raw(t), self.to_theirs.source[t], -1, t)] for t in self.inserted}
        for t, o in self.twins.items():
            kept[o] = kept[o]._replace(theirs=t)
        for t, o in self.relocated.items():
            arrivals[t] = [kept.pop(n) for n in self._with_followers(o) if n in kept]
        return Placing(self.versions, self.to_ours, self.to_theirs, self.policy).place(kept, arrivals)

    def _with_followers(self, o: int) -> Iterator[int]:
        """A line that theirs moved, and what ours added below it within the block that moved."""
        yield o
        for n in range(o + 1, len(self.ours)):
            above = (self.to_ours.source[a] for a in self.ours.outline.ancestors(n))
            if self.to_ours.source[n] >= 0 or self.to_theirs.moved.isdisjoint(above):
                return
            yield n

    def _placed(self, o: int) -> Placed:
        b = self.to_ours.source[o]
        return Placed(
            self.wordings.get(o) or self.ours.raw(o), b, o, self.to_theirs.image[b] if b >= 0 else -1
        )

    def _chosen_in_base(self, b: int) -> bool:
        return not self.policy.only or self.base.blocks[b] in self.policy.only.base

    def _chosen_in_theirs(self, t: int) -> bool:
        return not self.policy.only or self.theirs.blocks[t] in self.policy.only.theirs

    def _narrow(self) -> None:
        """A line chosen on one side only is a deletion or an insertion, not half of a rewording."""
        if not self.policy.only:
            return
        for b, t in enumerate(self.to_theirs.image):
            if self.to_theirs.reworded(b) and self._chosen_in_base(b) != self._chosen_in_theirs(t):
                self.to_theirs.image[b] = self.to_theirs.source[t] = -1

    def _conflict(self, b: int, o: int, t: int) -> None:
        texts = (side.text(n) if n >= 0 else None for side, n in zip(self.versions, (b, o, t), strict=True))
        self.conflicts[Conflict(*texts)] = None

    def _decide(self, b: int) -> None:
        o, t = self.to_ours.image[b], self.to_theirs.image[b]
        if not self._chosen_in_base(b):
            return
        if t < 0:
            if o >= 0:
                self.dropped.add(o)
            return
        if self.to_theirs.reworded(b):
            self._reword(b, o, t)
        if b in self.to_theirs.moved and o >= 0 and b not in self.to_ours.moved:
            self.relocated[t] = o

    def _reword(self, b: int, o: int, t: int) -> None:
        if o < 0:
            self._conflict(b, o, t)
            if self.policy.force or not self.policy.undo:
                self.inserted.update(n for n in self.theirs.block_of(t) if self._gone_from_ours(n))
        elif not self.to_ours.reworded(b):
            self.wordings[o] = self.theirs.raw(t)
        elif (stamp := _STAMP.fullmatch(self.ours.keys[o])) and (
            other := _STAMP.fullmatch(self.theirs.keys[t])
        ):
            # Every write restamps such a line, so the later stamp stands and there is nothing to ask.
            if other[1] > stamp[1]:
                self.wordings[o] = self.theirs.raw(t)
        elif self.ours.keys[o] != self.theirs.keys[t]:
            self._conflict(b, o, t)
            if self.policy.force:
                self.wordings[o] = self.theirs.raw(t)

    def _gone_from_ours(self, t: int) -> bool:
        b = self.to_theirs.source[t]
        return b >= 0 and self.to_ours.image[b] < 0

    def _keep_what_ours_stands_under(self) -> None:
        """Theirs may have deleted a note that ours reworded, or the frame of lines that ours added."""
        if not self.dropped:
            return
        to_ours, outline = self.to_ours, self.ours.outline
        # Where theirs kept something under a line that it deleted, another line now serves as the frame.
        replaced = {self.base.outline.parents[b] for b, t in enumerate(self.to_theirs.image) if t >= 0}
        for o, b in enumerate(to_ours.source):
            if o in self.dropped and to_ours.reworded(b) and not self._keep_note(o):
                continue
            if o in self.dropped or (to_ours.in_place(o) and self.to_theirs.image[b] >= 0):
                continue
            for above in outline.ancestors(o):
                if above not in self.dropped or to_ours.source[above] in replaced:
                    continue
                if outline.kinds[above] is not Kind.ITEM:
                    self.dropped.difference_update(self.ours.frame_of(above))
                elif not self._keep_note(above):
                    self.dropped.add(o)
                    break

    def _keep_note(self, o: int) -> bool:
        """Settles a note that ours edited and theirs deleted, and says whether it stays."""
        self._conflict(self.to_ours.source[o], o, -1)
        if self.policy.force:
            return False
        block = self.base.block_of(self.to_ours.source[o])
        whole = all(self.to_theirs.image[b] < 0 for b in block)
        self.dropped.difference_update([self.to_ours.image[b] for b in block] if whole else [o])
        return True

    def _insert_new_lines(self) -> None:
        new = [t for t, b in enumerate(self.to_theirs.source) if b < 0 and self._chosen_in_theirs(t)]
        self.inserted.update(new)
        if self.policy.only:
            for t in new:
                for above in self.theirs.outline.ancestors(t):
                    self.inserted.update(
                        n for n in self.theirs.frame_of(above) if self.to_theirs.source[n] < 0
                    )
        if not self.policy.keep_repeats:
            self._skip_what_ours_added_too()

    def _skip_what_ours_added_too(self) -> None:
        """What both sides added stays once, unless it is boilerplate within two different blocks."""
        added: defaultdict[str, list[int]] = defaultdict(list)
        for o, b in enumerate(self.to_ours.source):
            if b < 0:
                added[self.ours.keys[o]].append(o)

        def claim(piece: list[int], anywhere: bool) -> bool:
            keys = [self.theirs.keys[t] for t in piece]
            for o in added.get(keys[0], ()):
                end = o + len(keys)
                same = self.ours.keys[o:end] == keys and max(self.to_ours.source[o:end]) < 0
                if same and (self._same_parent(o, piece[0]) or (anywhere and self._distinctive(piece))):
                    added[keys[0]].remove(o)
                    self.inserted.difference_update(piece)
                    if self._same_parent(o, piece[0]):
                        self.twins.update(zip(piece, range(o, end), strict=True))
                    return True
            return False

        for run in _runs(sorted(self.inserted)) if added else ():
            if not claim(run, anywhere=True):
                for piece in self._pieces(run):
                    if self._distinctive(piece):
                        claim(piece, anywhere=self.policy.undo)

    def _same_parent(self, o: int, t: int) -> bool:
        mine, other = self.ours.outline.parents[o], self.theirs.outline.parents[t]
        if mine < 0 or other < 0:
            return mine == other
        return 0 <= self.to_ours.source[mine] == self.to_theirs.source[other]

    def _distinctive(self, piece: list[int]) -> bool:
        outline = self.theirs.outline
        opens = outline.depths[piece[0]] != CONTINUATION_DEPTH
        return opens and any(
            outline.kinds[t] not in FRAME and outline.keys[t] not in self.base.outline.counts for t in piece
        )

    def _pieces(self, run: list[int]) -> Iterator[list[int]]:
        """Cuts a run into its outermost sections or notes."""
        depths, start = self.theirs.outline.depths, 0
        for n in range(1, len(run) + 1):
            if n == len(run) or depths[run[n]] <= min(depths[run[start]], CONTINUATION_DEPTH - 1):
                yield run[start:n]
                start = n

    def _bring_what_theirs_stands_under(self) -> None:
        """Ours may have deleted or replaced the place of lines that theirs added."""
        outline = self.theirs.outline
        replaced = {self.base.outline.parents[b] for b, o in enumerate(self.to_ours.image) if o >= 0}
        for t in sorted(self.inserted):
            for below, above in pairwise([t, *outline.ancestors(t)]):
                if self.policy.undo and outline.kinds[below] is Kind.HEADING:
                    break  # Under a heading of their own, notes keep their meaning.
                b = self.to_theirs.source[above]
                if above in self.inserted or not self._gone_from_ours(above) or b in replaced:
                    continue
                if self.policy.undo:
                    self._conflict(b, -1, above)
                self.inserted.update(n for n in self.theirs.frame_of(above) if self._gone_from_ours(n))


def _runs(numbers: list[int]) -> list[list[int]]:
    return [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
