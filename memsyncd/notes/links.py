"""The matcher's answer: which note of one version is which in another."""

from collections.abc import Iterator, Sequence

from memsyncd.model import Key
from memsyncd.notes.forest import Forest
from memsyncd.notes.sequence import Pair

NONE = -1


class Links:
    """`image[i]` is where the old note i went, and `source[j]` where the new note j came from."""

    def __init__(self, old: Forest, new: Forest) -> None:
        self.old, self.new = old, new
        self.image, self.source = [NONE] * len(old), [NONE] * len(new)
        self.blends: list[Pair] = []
        """Further pairs, where several notes became one or one became several."""
        self.closed: set[int] = set()
        """Old notes that are known to have gone, whatever resembles them."""
        self.unchanged: dict[Key, int] = {}
        """For a file that has only grown at its end, how many notes it had."""

    def link(self, i: int, j: int) -> None:
        self.image[i], self.source[j] = j, i

    def inverted(self) -> Links:
        links = Links(self.new, self.old)
        links.image, links.source, links.blends = self.source, self.image, [(j, i) for i, j in self.blends]
        return links

    def unlinked(self) -> tuple[list[int], list[int]]:
        gone = [i for i, j in enumerate(self.image) if j < 0 and i not in self.closed]
        return gone, [j for j, i in enumerate(self.source) if i < 0]

    def changed(self) -> Iterator[int]:
        """The old notes that are gone or reworded."""
        for key in (key for key in self.old.files if key not in self.unchanged):
            yield from (i for i in self.old.span(key) if self.image[i] < 0 or self.is_reworded(i))

    def is_reworded(self, i: int) -> bool:
        return self.image[i] >= 0 and self.old.notes[i].words != self.new.notes[self.image[i]].words

    def gaps(self) -> tuple[dict[int, Pair], dict[int, Pair]]:
        """For each unlinked note, old and then new, the linked ones around it, by their old positions."""
        return _gaps(self.image, range(len(self.old))), _gaps(self.source, self.source)

    def replacements(self) -> Iterator[tuple[list[int], list[int]]]:
        """The runs of notes that took each other's place."""
        runs: dict[Pair, tuple[list[int], list[int]]] = {}
        for side, gaps in enumerate(self.gaps()):
            for position, gap in gaps.items():
                if not (self.old, self.new)[side].notes[position].is_frame:
                    runs.setdefault(gap, ([], []))[side].append(position)
        return (run for run in runs.values() if all(run))


def _gaps(partners: list[int], names: Sequence[int]) -> dict[int, Pair]:
    found: dict[int, Pair] = {}
    last = NONE
    for position in [*(n for n, partner in enumerate(partners) if partner >= 0), len(partners)]:
        if position > last + 1:
            gap = names[last] if last >= 0 else NONE, names[position] if position < len(names) else NONE
            found.update(dict.fromkeys(range(last + 1, position), gap))
        last = position
    return found
