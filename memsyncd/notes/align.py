"""Follows each line or note of one version into another, through rewordings and moves."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from memsyncd.notes.document import FRAME, Kind
from memsyncd.notes.sequence import match, unique_pairs


@dataclass(frozen=True)
class Outline:
    """One version as parallel lists, an entry for each line or note."""

    keys: list[str]
    kinds: list[Kind]
    depths: list[int]
    parents: list[int]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.keys)

    def ancestors(self, index: int) -> Iterator[int]:
        while (index := self.parents[index]) >= 0:
            yield index


class Alignment:
    """`image[i]` is where old entry i went and `source[j]` where new entry j came from, or -1.

    With `loose`, a lone entry that took a lone entry's place is its rewording, however unlike they are.
    """

    def __init__(self, old: Outline, new: Outline, *, loose: bool = False) -> None:
        self.old, self.new = old, new
        self.image = match(old.keys, new.keys)
        self.source = [-1] * len(new.keys)
        self.moved: set[int] = set()
        for i, j in enumerate(self.image):
            if j >= 0:
                self.source[j] = i
        if -1 in self.image and -1 in self.source:
            self._find_moves()
            for gone, come in list(self._hunks()):
                self._pair(gone, come, loose)
            self._find_far_rewordings()
        for gone, come in list(self._hunks()):
            if not come:
                self._slide(gone, old, self.image, self.source)
            elif not gone:
                self._slide(come, new, self.source, self.image)
        if -1 in self.image and -1 in self.source:
            self._part_strangers()

    def reworded(self, i: int) -> bool:
        return self.image[i] >= 0 and self.old.keys[i] != self.new.keys[self.image[i]]

    def in_place(self, j: int) -> bool:
        return self.source[j] >= 0 and self.source[j] not in self.moved

    def _link(self, i: int, j: int) -> None:
        self.image[i], self.source[j] = j, i

    def _hunks(self) -> Iterator[tuple[list[int], list[int]]]:
        """The entries that went and came between each two that stayed in place."""
        a = b = 0
        for i, j in enumerate([*self.image, len(self.source)]):
            if j < 0 or i in self.moved:
                continue
            if a < i or b < j:
                gone = [n for n in range(a, i) if self.image[n] < 0]
                come = [n for n in range(b, j) if self.source[n] < 0]
                if gone or come:
                    yield gone, come
            a, b = i + 1, j + 1

    def _find_moves(self) -> None:
        """A move is known by an entry that stands once in each version. Its equal neighbours moved too."""
        old, new = self.old.keys, self.new.keys
        for seed in unique_pairs(old, new):
            if self.image[seed[0]] >= 0 or self.source[seed[1]] >= 0:
                continue
            for step, (i, j) in ((1, seed), (-1, (seed[0] - 1, seed[1] - 1))):
                while 0 <= i < len(old) and 0 <= j < len(new) and old[i] == new[j]:
                    if self.image[i] >= 0 or self.source[j] >= 0:
                        break
                    self._link(i, j)
                    self.moved.add(i)
                    i, j = i + step, j + step

    def _pair(self, gone: list[int], come: list[int], loose: bool) -> None:
        if not gone or not come:
            return
        from memsyncd.notes import likeness  # Slow to load, and not needed where notes only came or went.

        old = [likeness.wording(self.old.keys[i]) for i in gone]
        new = [likeness.wording(self.new.keys[j]) for j in come]
        pairs = [(gone[i], come[j]) for i, j in likeness.rewordings(old, new)]
        lone = loose and len(gone) == len(come) == 1
        if not pairs and (lone or self._heads_same_entry(gone[-1], come[-1])):
            pairs = [(gone[-1], come[-1])]
        for i, j in pairs:
            if (self.old.kinds[i] in FRAME) == (self.new.kinds[j] in FRAME):
                self._link(i, j)

    def _heads_same_entry(self, i: int, j: int) -> bool:
        below = self.image[i + 1 : i + 2] == [j + 1] and self.old.counts[self.old.keys[i + 1]] == 1
        return below and self.old.parents[i + 1] == i and self.new.parents[j + 1] == j

    def _find_far_rewordings(self) -> None:
        from memsyncd.notes import likeness

        gone = [i for i, j in enumerate(self.image) if j < 0 and self.old.kinds[i] not in FRAME]
        come = [j for j, i in enumerate(self.source) if i < 0 and self.new.kinds[j] not in FRAME]
        if come and likeness.worth_comparing(len(gone), 10 * len(self.source)):
            old, new = ([likeness.wording(key) for key in side.keys] for side in (self.old, self.new))
            for i, j in likeness.far_rewordings(gone, come, old, new):
                self._link(i, j)
                self.moved.add(i)

    def _slide(self, run: list[int], side: Outline, links: list[int], back: list[int]) -> None:
        """Where entries repeat, a run that one side lacks fits in several places: take the whole block."""
        start, size, keys = run[0], len(run), side.keys
        if run[-1] - start + 1 != size or any(links[n] >= 0 for n in run):
            return

        def can_swap(held: int, free: int) -> bool:
            linked = 0 <= held < len(keys) and links[held] >= 0 and keys[held] == keys[free]
            return linked and (held if side is self.old else links[held]) not in self.moved

        def roughness(at: int) -> tuple[int, bool, int]:
            # A rule between entries opens the next one, unless the file ends with a rule.
            cuts_at_rule = (side.kinds[at] is Kind.RULE) != (side.kinds[-1] is Kind.RULE)
            return max(side.depths[at : at + size + 1 : size]), not cuts_at_rule, -at

        first = last = start
        while can_swap(first - 1, first + size - 1):
            first -= 1
        while can_swap(last + size, last):
            last += 1
        best = min(range(first, last + 1), key=roughness)
        partners = [link for link in links[first : last + size] if link >= 0]
        links[first : last + size] = partners[: best - first] + [-1] * size + partners[best - first :]
        for n in range(first, last + size):
            if links[n] >= 0:
                back[links[n]] = n

    def _part_strangers(self) -> None:
        """Boilerplate of an entry that went is not the same boilerplate in an entry that came."""
        for i, j in enumerate(self.image):
            if j < 0 or (above := self.old.parents[i]) < 0:
                continue
            split_off = j - 1 == self.new.parents[j] or self.image[i - 1] == j - 1
            if self.image[above] >= 0 and split_off:
                continue
            key, now_above = self.old.keys[i], self.new.parents[j]
            repeats = self.old.counts[key] > 1 or self.new.counts[key] > 1
            if repeats and now_above >= 0 and self.source[now_above] < 0:
                self.image[i] = self.source[j] = -1
                self.moved.discard(i)
