"""Matches equal items of two sequences by position, in time close to their length."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

_WINDOW = 4096
"""The exact search takes the product of both lengths, so longer stretches go through it in pieces."""

Pair = tuple[int, int]


def match(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[int]:
    """For each old item, its place in `new`, or -1. The places ascend."""
    image = [-1] * len(old)
    stretches = [(0, len(old), 0, len(new))]
    while stretches:
        a, a_end, b, b_end = stretches.pop()
        while a < a_end and b < b_end and old[a] == new[b]:
            image[a] = b
            a, b = a + 1, b + 1
        while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
            image[a_end] = b_end
        if a == a_end or b == b_end:
            continue
        left, right = old[a:a_end], new[b:b_end]
        anchors = ascending(unique_pairs(left, right))
        for i, j in anchors or _common(left, right):
            image[a + i] = b + j
        if anchors:
            edges = zip([(-1, -1), *anchors], [*anchors, (len(left), len(right))], strict=True)
            stretches += [(a + i + 1, a + k, b + j + 1, b + m) for (i, j), (k, m) in edges if k > i + 1]
    return image


def shared_start(one: Sequence[Hashable], other: Sequence[Hashable]) -> int:
    """How many items both begin with."""
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def unique_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """The places of the items that stand exactly once on each side."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: j for j, item in enumerate(new) if in_new[item] == 1}
    return [(i, places[item]) for i, item in enumerate(old) if item in places and in_old[item] == 1]


def ascending(pairs: list[Pair]) -> list[Pair]:
    """The most pairs that can be kept with both sides in order."""
    tails: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(tails, j)
        tails[length : length + 1] = [j]
        lengths.append(length)
    kept: list[Pair] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - len(kept) - 1:
            kept.append(pair)
    return kept[::-1]


def _common(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Pair]:
    from rapidfuzz.distance import LCSseq  # Slow to load, and most changes never come this far.

    numbers = {item: number for number, item in enumerate(set(old).intersection(new))}
    rows = [i for i, item in enumerate(old) if item in numbers]
    columns = [j for j, item in enumerate(new) if item in numbers]
    left, right = [numbers[old[i]] for i in rows], [numbers[new[j]] for j in columns]
    a = b = 0
    while a < len(left) and b < len(right):
        runs = LCSseq.editops(left[a : a + _WINDOW], right[b : b + _WINDOW]).as_matching_blocks()
        pairs = [(a + run.a + n, b + run.b + n) for run in runs for n in range(run.size)]
        if a + _WINDOW < len(left) or b + _WINDOW < len(right):
            del pairs[len(pairs) // 2 + 1 :]  # Matches near a window's end are guesses.
        yield from ((rows[i], columns[j]) for i, j in pairs)
        a, b = (pairs[-1][0] + 1, pairs[-1][1] + 1) if pairs else (a + _WINDOW, b + _WINDOW)
