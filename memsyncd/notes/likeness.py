"""Tells a rewording from one note gone and another come."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz, process

from memsyncd.notes.document import gist
from memsyncd.notes.sequence import Pair, ascending

_ALIKE = 58
_VERY_ALIKE = 80
_MARGIN = 4
"""In a templated log every line is like every other, so a match must stand out from the next best."""
_MOST_COMPARISONS = 250_000
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PUNCTUATION = re.compile(r"[\W_]+")


def wording(text: str) -> str:
    """The part of a note by which it is recognised."""
    said = gist(text[:2000])
    return _PUNCTUATION.sub(" ", _DATE.sub("", said)).strip().casefold() or said


def alike(old: str, new: str) -> bool:
    return fuzz.ratio(old, new) >= _ALIKE or _extends(old, new)


def _extends(old: str, new: str) -> bool:
    """Whether one is the other with words added."""
    short, long = sorted((old, new), key=len)
    words = set(short.split())
    if long.startswith(short + " ") or (len(short) > 3 and short in long and not short.isascii()):
        return True
    return len(words) > 1 and len(words.intersection(long.split())) >= 0.75 * len(words)


def rewordings(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Pairs, in order, among wordings that took each other's place."""
    if len(old) == len(new) and all(map(alike, old, new)):
        return [(n, n) for n in range(len(old))]
    if len(old) * len(new) > _MOST_COMPARISONS:
        return []
    pairs = []
    for i, text in enumerate(old):
        j = _clear_best(text, new)
        if j is not None and alike(text, new[j]) and _clear_best(new[j], old) == i:
            pairs.append((i, j))
    return ascending(pairs)


def far_rewordings(gone: list[int], come: list[int], old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Pairs that were both moved and reworded: very alike, and like nothing else in the file."""
    pairs, candidates = [], {j: new[j] for j in come}
    for i in gone:
        best = process.extractOne(old[i], candidates, scorer=fuzz.ratio, score_cutoff=_VERY_ALIKE)
        if best and _clear_best(best[0], old, 15) == i and _clear_best(old[i], new, 15) == best[2]:
            pairs.append((i, best[2]))
    return pairs


def very_alike(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Pairs, in any order, that are each other's best match and close."""
    best = ((i, _clear_best(text, new)) for i, text in enumerate(old) if new)
    mutual = ((i, j) for i, j in best if j is not None and _clear_best(new[j], old) == i)
    return [(i, j) for i, j in mutual if fuzz.ratio(old[i], new[j]) >= _VERY_ALIKE]


def worth_comparing(count: int, against: int) -> bool:
    return 0 < count * against <= _MOST_COMPARISONS


def _clear_best(text: str, choices: Sequence[str], margin: int = _MARGIN) -> int | None:
    best, *rest = process.extract(text, choices, scorer=fuzz.ratio, limit=2)
    return None if rest and best[1] - rest[0][1] < margin else best[2]
