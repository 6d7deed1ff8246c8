"""Tells a note that was reworded, merged or split from one that went as another came."""

from collections.abc import Iterable, Iterator
from math import inf

from memsyncd.notes import likeness
from memsyncd.notes.forest import Forest
from memsyncd.notes.likeness import Terms
from memsyncd.notes.links import Links
from memsyncd.notes.note import Kind, Note
from memsyncd.notes.sequence import Pair

# The least score of a rewording. The closer it stands to where the note was, the less it needs.
ALONE_IN_PLACE = 0.3
IN_PLACE = 0.4
ELSEWHERE = 0.6
DESPITE_A_COPY = 0.8
BLENDED = 0.55
"""The least share of a note that must be in another, for it to have been merged into that or split off."""
SMALL_PART = 0.4
BLENDED_WEIGHT = 1.2
_NEIGHBOURS = 40
"""How many notes on each side of a change show which words are rare there."""


class Rewordings:
    def __init__(self, links: Links) -> None:
        self._links, self._old, self._new = links, links.old, links.new
        changed = list(links.changed())
        written = sorted({*links.unlinked()[1], *(links.image[i] for i in changed)} - {-1})
        self._changed, self._written = changed, written
        self._terms = _terms_around(self._old, changed), _terms_around(self._new, written)
        self._scale = likeness.Scale(*(each.values() for each in self._terms))
        self._postings = likeness.postings(self._terms[0]), likeness.postings(self._terms[1])

    def _candidates(self, gone: Iterable[int], come: Iterable[int]) -> Iterator[Pair]:
        old, new = self._terms
        return likeness.candidates(
            {i: old[i] for i in gone if i in old}, {j: new[j] for j in come if j in new}
        )

    def link(self, is_apart: bool) -> None:
        links = self._links
        gone, come = links.unlinked()
        gone, come = [i for i in gone if i in self._terms[0]], [j for j in come if j in self._terms[1]]
        same = {self._old.notes[i].words for i in gone} & {self._new.notes[j].words for j in come}
        opposite = {
            pair: len(was) == 1
            for was, now in links.replacements()
            if len(was) == len(now) and not is_apart
            for pair in zip(was, now, strict=True)
            if pair[0] in self._terms[0] and pair[1] in self._terms[1] and pair[0] not in links.closed
        }
        (old_gaps, new_gaps), scored = links.gaps(), []
        for i, j in {*self._candidates(gone, come), *opposite}:
            is_near = not is_apart and any(a == b for a, b in zip(old_gaps[i], new_gaps[j], strict=True))
            least = ALONE_IN_PLACE if opposite.get((i, j)) else IN_PLACE if is_near else ELSEWHERE
            if self._old.notes[i].words in same or self._new.notes[j].words in same:
                # Its very words are still to be placed, so it has more likely moved, or is a repeat.
                least = DESPITE_A_COPY if (i, j) in opposite else inf
            if (score := self._score(i, j, is_near, (i, j) in opposite, is_apart)) >= least:
                scored.append((least - score - 0.05 * ((i, j) in opposite), i, j))
        for _, i, j in sorted(scored):
            if links.image[i] < 0 and links.source[j] < 0:
                links.link(i, j)

    def _score(self, i: int, j: int, is_near: bool, is_opposite: bool, is_apart: bool) -> float:
        was, now = self._old.notes[i], self._new.notes[j]
        is_same_frame = was.is_frame and was.kind is now.kind and self._old.key_of(i) == self._new.key_of(j)
        if not (is_same_frame or (was.is_content and now.is_content)):
            return 0
        if was.link and now.link:
            return was.link == now.link or was.words.replace(was.link, now.link) == now.words
        alike = self._scale.compare(self._terms[0][i], self._terms[1][j])
        score = alike.score
        is_sibling = self._links.image[self._old.parents[i]] == self._new.parents[j]
        if (is_near or (is_sibling and not is_apart)) and self._has_same_label(i, j):
            return max(score, 0.5) + 0.1
        is_extended = is_near and max(alike.of_old, alike.of_new) == 1
        if alike.shared and not (is_extended or (is_opposite and score > 0.6)) and self._is_template(i, j):
            return 0
        return score

    def _has_same_label(self, i: int, j: int) -> bool:
        """A label such as "Editor:" names a note, unless its neighbours have it too, as with "TODO:"."""
        label = likeness.label(self._old.notes[i].words)
        if not label or label != likeness.label(self._new.notes[j].words):
            return False
        if not likeness.telling_terms(label):
            return False
        return all(
            sum(likeness.label(note.words) == label for note in _siblings_near(forest, position)) == 1
            for forest, position in ((self._old, i), (self._new, j))
        )

    def _is_template(self, i: int, j: int) -> bool:
        """Whether a third note has all that the two share. Then the words that differ are the fact."""
        shared = self._terms[0][i] & self._terms[1][j]
        sides = zip((self._old, self._new), (i, j), self._terms, self._postings, strict=True)
        for forest, own, terms, postings in sides:
            for other in min((postings[term] for term in sorted(shared)), key=len)[:_NEIGHBOURS]:
                is_peer = forest.notes[other].kind is forest.notes[own].kind
                is_other = forest.notes[other].words != forest.notes[own].words
                if (
                    is_peer
                    and is_other
                    and shared <= terms[other]
                    and len(terms[other]) < 2 * len(terms[own])
                ):
                    return True
        return False

    def blend(self) -> None:
        """Finds the notes that live on inside a rewritten note, and those that came out of one."""
        links, best = self._links, dict[tuple[int, int], tuple[float, Pair]]()
        gone = [i for i in self._changed if self._old.notes[i].is_content and i not in links.closed]
        come = [j for j in self._written if self._new.notes[j].is_content]
        for i, j in self._candidates(gone, come):
            was, now = self._old.notes[i], self._new.notes[j]
            shared, of_old, of_new = self._scale.compare(self._terms[0][i], self._terms[1][j])
            # A short note that stood right beside the whole needs less, if all that it is about is in there.
            is_beside = links.source[j] >= 0 and abs(links.source[j] - i) == 1
            is_swallowed = (
                is_beside and (own := likeness.telling_terms(was.words)) and own <= self._terms[1][j]
            )
            if (
                (shared < BLENDED_WEIGHT and not is_swallowed)
                or was.link
                or now.link
                or was.words == now.words
            ):
                continue
            parts = (0, i, links.image[i], of_old, of_new), (1, j, links.source[j], of_new, of_old)
            for side, part, partner, share, of_whole in parts:
                # A long note has a short one's words by chance more easily.
                least = 0 if is_swallowed and not side else BLENDED + max(0.0, SMALL_PART - of_whole)
                is_best = partner < 0 and share >= least and (share, (i, j)) > best.get((side, part), (0,))
                if is_best and self._is_new_to(side, i, j) and not self._is_template(i, j):
                    best[side, part] = share, (i, j)
        for _, (i, j) in sorted(set(best.values()), reverse=True):
            if links.image[i] < 0 and links.source[j] < 0:
                links.link(i, j)
            elif links.image[i] != j and (i, j) not in links.blends:
                links.blends.append((i, j))

    def _is_new_to(self, side: int, i: int, j: int) -> bool:
        """Whether the whole gained or lost the part's terms in this change."""
        shared = self._terms[0][i] & self._terms[1][j]
        partner = self._links.source[j] if side == 0 else self._links.image[i]
        kept = self._terms[side].get(partner, frozenset())
        return self._scale.weigh(shared - kept) >= 0.3 * self._scale.weigh(shared)


def _terms_around(forest: Forest, positions: list[int]) -> dict[int, Terms]:
    found: dict[int, Terms] = {}
    done = 0
    for position in positions:
        span = forest.span(forest.key_of(position))
        start, end = max(position - _NEIGHBOURS, span.start, done), min(position + _NEIGHBOURS, span.stop)
        for each in range(start, end):
            if (note := forest.notes[each]).kind is not Kind.RULE and not note.identity:
                found[each] = likeness.terms(note.words)
        done = max(done, end)
    return found


def _siblings_near(forest: Forest, position: int) -> Iterator[Note]:
    around = range(max(position - 10, 0), min(position + 10, len(forest)))
    return (forest.notes[each] for each in around if forest.parents[each] == forest.parents[position])
