"""How much two notes have in common. Rare words count for more than common ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from math import fsum
from typing import NamedTuple

from memsyncd.notes.words import UNSPACED

Terms = frozenset[str]

_TERM = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|ly|es|e|(?<!s)s)$")
_STEM_LENGTH = 7
_LABEL = re.compile(r"(?:\| )?([^:|：]{2,60})(?::[*_`]* |：| \| )")
_MOST_CANDIDATES = 30
"""A term in more notes than this suggests none of them, which keeps the search linear."""


@lru_cache(16_384)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)[:_STEM_LENGTH] if word.isalpha() else word


# A short file cannot show which words are common, so these are known to be: in English, and in memory.
_COMMON = frozenset(
    map(
        _stem,
        re.findall(
            r"\w+",
            "a an the is are was were be been am do does did has have had of to in on at for with by from as"
            " and or but if then so that this these those it its i we you he she they my our your their his"
            " her s t not no will would should must can may when all any each also only there here into than"
            " user prefers likes wants uses using always never please note",
        ),
    )
)
_COMMON_WEIGHT = 0.2
_NUMBER_WEIGHT = 0.5
"""A value that changes leaves the note the same note."""


# The notes around a change are the same, change after change.
@lru_cache(4096)
def terms(words: str) -> Terms:
    found: set[str] = set()
    for term in set(_TERM.findall(_DATE.sub("", words).casefold())):
        if "\u2e80" <= term[0] <= "\u9fff" and len(term) > 1:
            found.update(term[n : n + 2] for n in range(len(term) - 1))
        else:
            found.add(_stem(term))
    return frozenset(found)


def label(words: str) -> str | None:
    """What a note is about, if it begins as "Editor: vim" or a table row does."""
    found = _LABEL.match(words)
    return found[1].strip("*_` ").casefold() if found else None


class Likeness(NamedTuple):
    shared: float
    """The weight of the terms that both have."""
    of_old: float
    """The share of the old note that is in the new one."""
    of_new: float

    @property
    def score(self) -> float:
        """From 0 to 1. A note that has only gained or only lost words scores well."""
        low, high = sorted((self.of_old, self.of_new))
        return float(low**0.4 * high**0.6)


class Scale:
    """Weighs terms by how rare they are in a sample of each version's notes."""

    def __init__(self, *samples: Iterable[Terms]) -> None:
        counts: Counter[str] = Counter()
        for sample in samples:
            counts |= Counter(chain.from_iterable(sample))
        self._weights = {term: _prior(term) / count**0.5 for term, count in counts.items()}
        self._totals: dict[Terms, float] = {}

    def weigh(self, some: Iterable[str]) -> float:
        # A set's order differs from run to run, and with it the rounding of a plain sum.
        return fsum(map(self._weights.__getitem__, some))

    def compare(self, old: Terms, new: Terms) -> Likeness:
        if not (shared := self.weigh(old & new)):
            return Likeness(0, 0, 0)
        for each in (old, new):
            if each not in self._totals:
                self._totals[each] = self.weigh(each)
        return Likeness(shared, shared / self._totals[old], shared / self._totals[new])


def _prior(term: str) -> float:
    return _COMMON_WEIGHT if term in _COMMON else _NUMBER_WEIGHT if term.isdigit() else 1


def postings(notes: Mapping[int, Terms]) -> dict[str, list[int]]:
    found: defaultdict[str, list[int]] = defaultdict(list)
    for position, some in notes.items():
        for term in some:
            found[term].append(position)
    return found


def candidates(old: Mapping[int, Terms], new: Mapping[int, Terms]) -> Iterator[tuple[int, int]]:
    """For each old note, the few new ones that share most of its rarer terms."""
    having = {t: some for t, some in postings(new).items() if len(some) <= _MOST_CANDIDATES}
    for position, some in old.items():
        votes = Counter(chain.from_iterable(having.get(term, ()) for term in some - _COMMON or some))
        for other in sorted(votes, key=lambda each: (-votes[each], each))[:8]:
            yield position, other


def telling_terms(words: str) -> set[str]:
    return {term for term in terms(words) if _prior(term) == 1}


def substance(words: str) -> Terms:
    """The telling terms, and the numbers."""
    return terms(words) - _COMMON
