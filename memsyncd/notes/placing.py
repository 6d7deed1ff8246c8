"""Finds the place, among our lines, of the lines that come from theirs."""

from collections import defaultdict
from dataclasses import dataclass

from memsyncd.notes.align import Alignment
from memsyncd.notes.document import FRAME, NOTE_DEPTH
from memsyncd.notes.lines import Placed, Versions
from memsyncd.notes.policy import Policy


@dataclass(frozen=True)
class Placing:
    versions: Versions
    to_ours: Alignment
    to_theirs: Alignment
    policy: Policy

    def place(self, kept: dict[int, Placed], arrivals: dict[int, list[Placed]]) -> list[Placed]:
        """`kept` is keyed by index in ours, and `arrivals` by index in theirs."""
        after = self._anchored(kept, arrivals)
        result: list[Placed] = []
        mine: list[Placed] = []
        other = after.get(-1, [])
        for o in range(len(self.versions.ours)):
            line = kept.get(o)
            shared = line and self.to_ours.in_place(o) and (line.theirs >= 0 or not self.policy.only)
            if line and not shared:
                mine.append(line)
            if shared or o in after:
                result += self._interleave(
                    mine, other, result[-1] if result else None, line if shared else None
                )
                result += [line] if line and shared else []
                mine, other = [], after.get(o, [])
        return result + self._interleave(mine, other, result[-1] if result else None, None)

    def _anchored(
        self, kept: dict[int, Placed], arrivals: dict[int, list[Placed]]
    ) -> dict[int, list[Placed]]:
        """Groups the arrivals by the line of ours that they follow."""
        common = {line.theirs: o for o, line in kept.items() if line.theirs >= 0}
        after: defaultdict[int, list[Placed]] = defaultdict(list)
        settled, previous, anchor = -1, -1, None
        for t in range(len(self.versions.theirs)):
            if t in arrivals:
                if anchor is None:
                    anchor = self._anchor(t, settled, previous, common)
                after[anchor] += arrivals[t]
            elif t in common:
                b, previous, anchor = self.to_theirs.source[t], common[t], None
                if b not in self.to_ours.moved and b not in self.to_theirs.moved:
                    settled = previous
        return after

    def _anchor(self, t: int, settled: int, previous: int, common: dict[int, int]) -> int:
        ours, theirs = self.versions.ours.outline, self.versions.theirs.outline
        parent = common.get(theirs.parents[t])
        if parent is not None and (parent == previous or parent in ours.ancestors(previous)):
            # The line above may have moved, and counts only while it is still in the same section.
            if parent > settled or self.to_ours.source[parent] in self.to_ours.moved:
                return previous
        elif parent is not None and self.to_ours.source[parent] in self.to_ours.moved:
            return parent
        # A line that replaces another takes that line's place, behind whatever ours put above it.
        above = self.to_theirs.source[t - 1] if t else -1
        if (above >= 0 or not t) and self.to_theirs.image[above + 1 : above + 2] == [-1]:
            o = self.to_ours.image[above + 1]
            if o > settled and self.to_ours.in_place(o) and ours.depths[o] == theirs.depths[t]:
                return settled if self.policy.only else o
        return settled

    def _interleave(
        self, mine: list[Placed], other: list[Placed], above: Placed | None, below: Placed | None
    ) -> list[Placed]:
        """Both sides' lines at one place. What continues a note or section precedes what opens the next."""
        if not mine or not other:
            return mine + other
        first, second = (
            (other, mine) if self._theirs_first(mine[0], other[0], above, below) else (mine, other)
        )
        tiers = self._tiers(first) + self._tiers(second)
        tiers.sort(key=lambda tier: -self.versions.depth(tier[0]))
        return [line for tier in tiers for line in tier]

    def _theirs_first(self, mine: Placed, other: Placed, above: Placed | None, below: Placed | None) -> bool:
        kind, depth = self.versions.kind, self.versions.depth
        if above and kind(mine) is not kind(other) and kind(above) in (kind(mine), kind(other)):
            return kind(above) is kind(other)
        opens_list = above is None or kind(above) in FRAME or depth(above) < NOTE_DEPTH
        newest_on_top = opens_list and below is not None and depth(below) == depth(other)
        return self.policy.theirs_first != newest_on_top

    def _tiers(self, lines: list[Placed]) -> list[list[Placed]]:
        """Cuts before each line that is shallower than all above it."""
        tiers: list[list[Placed]] = []
        for line in lines:
            if not tiers or self.versions.depth(line) < self.versions.depth(tiers[-1][0]):
                tiers.append([])
            tiers[-1].append(line)
        return tiers
