"""Ranked search, by words and, where a model is installed, by meaning."""

import json
import os
import re
from array import array
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from memsyncd.index.connection import Index
from memsyncd.index.history import Filter
from memsyncd.index.wordings import CURRENT, containing, fold
from memsyncd.index.words import phrases
from memsyncd.model import Key

_RANKED = 200
"""A word in more notes than this is common: it says little, and only the newest of its notes are ranked."""
_NOT_MOVED_ON = "NOT EXISTS (SELECT 1 FROM links WHERE old = w.id AND NOT is_reworded)"
_FILLER = re.compile(
    r'"(?:an?|the|is|are|was|were|be|do|does|did|of|to|in|on|at|for|with|by|from|and|or|it|its|that|this'
    r'|what|which|who|when|where|why|how|i|we|you|my|our|should|can|have|has|about)\W*"'
)


class Hit(NamedTuple):
    key: Key
    text: str
    section: str
    line: int | None
    last_line: int
    day: str
    change: str
    state: str
    """current, reworded or removed"""
    note: int


class _Query:
    def __init__(self, index: Index, text: str, wanted: Filter, history: bool, for_agent: bool) -> None:
        self._rows, self.folded = index.rows, fold(text).replace("\0", " ")
        conditions = [wanted.files.sql("+w.file"), _NOT_MOVED_ON if history else CURRENT]
        for sign, moment in ((">=", wanted.since), ("<=", wanted.until)):
            if moment:
                day = moment.date().isoformat()
                conditions.append(f"coalesce(day {sign} '{day}', c.time {sign} {moment.timestamp()})")
        dated = (
            " CROSS JOIN files f ON f.id = w.file CROSS JOIN changes c ON c.seq = w.born"
            if conditions[2:]
            else ""
        )
        self.joins, self.where = dated, " AND ".join(conditions)
        self._index, self._for_agent = index, for_agent
        self._words = phrases(self.folded)

    @cached_property
    def _common(self) -> set[str]:
        probe = f"SELECT 1 FROM words WHERE words MATCH j.value LIMIT 1 OFFSET {_RANKED}"
        query = f"SELECT value FROM json_each(?) j WHERE ({probe})"
        return {row[0] for row in self._rows(query, (json.dumps(self._words),))}

    def _ranked(
        self, words: list[str], joiner: str, limit: int, *, by_rarity: bool = False, also: Sequence[str] = ()
    ) -> list[tuple[int, bool]]:
        """Each wording, and whether it holds the very text. Each of `also` that it has ranks it higher."""
        if not words:
            return []
        # Among notes with the same words, bm25 comes down to length.
        score = "bm25(words, 1, 0.3)" if by_rarity else "-1.0 / (length(folded) + 100)"
        most = -1 if by_rarity else max(_RANKED, limit)
        bonus = "".join(f" + 0.2 * (instr(folded, ?{5 + n}) > 0)" for n in range(len(also)))
        return self._rows(
            "SELECT id, exact FROM (SELECT w.id, instr(folded, ?1) > 0 AS exact,"
            f" {score} * (1{bonus}) AS score"
            f" FROM words CROSS JOIN wordings w ON w.id = words.rowid{self.joins}"
            f" WHERE words MATCH ?2 AND {self.where} ORDER BY words.rowid DESC LIMIT ?4)"
            " ORDER BY score * (1 + exact), id DESC LIMIT ?3",
            (self.folded, joiner.join(words), limit, most, *(word[1:-1] for word in also)),
        )

    def every_word(self, limit: int) -> list[int]:
        found = self._ranked(self._words, " ", limit)
        if len(self._words) > 1 and len(found) == limit and self._common:
            found = self._ranked(self._words, " + ", limit) + found
        exact = [each for each, is_exact in found if is_exact]
        if re.search(r"[^\w\s]", self.folded):
            # The word index drops punctuation, which is all that tells "c++" from "c".
            return exact or (not self._for_agent and self.inside_words(limit)) or [each for each, _ in found]
        return [each for each, _ in found]

    def inside_words(self, limit: int) -> list[int]:
        """This reads every word, so an agent, which asks often and in sentences, gets only beginnings."""
        if self._for_agent and self._words:
            stems = [f"{word}*" for word in self._words] if len(self._words) == 1 else []
            return [each for each, _ in self._ranked(stems, " ", limit)]
        query = f"SELECT w.id FROM wordings w INDEXED BY sayings{self.joins} WHERE {self.where}"
        query += f" AND {containing(self._index, self.folded)} ORDER BY length(folded) LIMIT ?2"
        return [row[0] for row in self._rows(query, (self.folded, limit))]

    def any_word(self, limit: int) -> list[int]:
        words = [word for word in self._words if len(self._words) > 1 and not _FILLER.fullmatch(word)]
        rare, common = ([word for word in words if (word in self._common) is kind] for kind in (False, True))
        found = (
            self._ranked(rare, " OR ", limit, by_rarity=True, also=common)
            or self._ranked(common, " ", limit)
            or self._ranked(common, " OR ", limit)
        )
        return [each for each, _ in found]


def search(
    index: Index,
    text: str,
    wanted: Filter,
    *,
    limit: int,
    with_history: bool = False,
    for_agent: bool = False,
) -> list[Hit]:
    """Notes with every word come first; failing those, with the text inside a word, then with any word."""
    query, most = _Query(index, text, wanted, with_history, for_agent), 2 * limit if with_history else limit
    sure = query.every_word(most) or query.inside_words(most)
    likely = [] if sure else query.any_word(most)
    if len(set(sure)) < most and os.path.isdir(index.places.model):
        from memsyncd.index import meaning

        candidates = f"FROM wordings w{query.joins} WHERE {query.where}"
        likely = meaning.blended(index, text, candidates, likely, most)
    return _hits(index, list(dict.fromkeys(sure + likely))[:most])[:limit]


def _hits(index: Index, ids: list[int]) -> list[Hit]:
    rows = index.rows(
        "SELECT w.id, note, f.key, text, section, day, died, removed, c.id, time, wordings, lines, ends"
        " FROM json_each(?) j CROSS JOIN wordings w ON w.id = j.value JOIN files f ON f.id = w.file"
        " JOIN changes c ON c.seq = born JOIN contents n ON n.file = w.file ORDER BY j.key",
        (str(ids),),
    )
    hits: dict[tuple[int, str], Hit] = {}
    for wording, note, key, text, section, day, died, removed, change, time, listed, firsts, lasts in rows:
        if (note, text) not in hits or not died:
            place = None if died else array("q", listed).index(wording)
            first, last = (
                0 if place is None else memoryview(each).cast("i")[place] for each in (firsts, lasts)
            )
            state = "current" if not died else "removed" if removed else "reworded"
            day = day or datetime.fromtimestamp(time).date().isoformat()
            hits[note, text] = Hit(key, text, section, first or None, last, day, change, state, note)
    return list(hits.values())
