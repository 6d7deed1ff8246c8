"""Finds what both sides added, so that it stands once."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice

from memsyncd.notes.forest import Forest
from memsyncd.notes.matcher import match_alone
from memsyncd.notes.nodes import BASE, OURS, THEIRS, Node, Nodes, Side
from memsyncd.notes.note import LABEL_DEPTH, Kind, Note
from memsyncd.notes.words import bare_essence

_TRIED = 20
"""Of many equal siblings, how many are tried as a twin."""


def pair_twins(nodes: Nodes) -> list[Node]:
    """Makes one node of each pair. Returns the pairs that are two wordings of one note."""
    added = [
        [node for node in nodes.by_side[side] if _is_only_in(nodes, node, side)] for side in (OURS, THEIRS)
    ]
    if not all(added):
        return []
    twins = _Twins(nodes, *added)
    twins.pair()
    return twins.pair_rescued() if nodes.policy.rescued else []


def _is_only_in(nodes: Nodes, node: Node, side: Side) -> bool:
    return not (node.is_in(BASE) or node.is_in(side.other) or nodes.is_root(node))


def _saying(note: Note) -> Hashable:
    if note.kind is Kind.FRONT_MATTER:
        return note.kind
    return note.link or bare_essence(note.words) if note.is_content else (note.kind, note.words.casefold())


class _Twins:
    def __init__(self, nodes: Nodes, ours: list[Node], theirs: list[Node]) -> None:
        self._nodes, self._ours, self._theirs = nodes, ours, theirs
        self._waiting: defaultdict[Hashable, dict[Node, None]] = defaultdict(dict)
        self._by_words: defaultdict[Hashable, list[Node]] = defaultdict(list)
        for node in ours:
            note = nodes.note(node)
            self._by_words[note.identity or _saying(note)].append(node)

    def _place(self, node: Node, side: Side) -> Hashable:
        """A title counts as its file, unless the two sides give the file different ones."""
        parent, note = self._nodes.parent_in(node, side), self._nodes.note(node, side)
        if parent.at[side] in self._nodes.forests[side].titles and not self._has_two_titles(parent, side):
            parent = self._nodes.parent_in(parent, side)
        return parent, note.identity and note.section

    def _has_two_titles(self, title: Node, side: Side) -> bool:
        root = self._nodes.parent_in(title, side)
        return self._titles[side.other].get(root, title.at[side.other]) != title.at[side.other]

    @cached_property
    def _titles(self) -> dict[Side, dict[Node, int]]:
        nodes = self._nodes
        return {
            side: {nodes.by_side[side][nodes.forests[side].parents[p]]: p for p in nodes.forests[side].titles}
            for side in (OURS, THEIRS)
        }

    @cached_property
    def _counts(self) -> list[Counter[str]]:
        return [Counter(note.words for note in forest.notes) for forest in self._nodes.forests]

    def _unite(self, ours: Node, theirs: Node) -> None:
        ours.at[THEIRS] = theirs.at[THEIRS]
        self._nodes.by_side[THEIRS][theirs.at[THEIRS]] = ours

    def pair(self) -> None:
        nodes = self._nodes
        self._pair_titles()
        for node in self._ours:
            self._waiting[self._place(node, OURS), _saying(nodes.note(node))][node] = None
        for node in self._theirs:
            note = nodes.note(node)
            if nodes.by_side[THEIRS][node.at[THEIRS]] is not node:
                continue
            if nodes.policy.keep_repeats and note.kind is not Kind.FRONT_MATTER and not note.identity:
                continue
            if twin := next((each for each in self._candidates(node, note) if not each.is_in(THEIRS)), None):
                self._unite(twin, node)

    def _pair_titles(self) -> None:
        """Two titles name one file if they say the same, or most of what stands under them is the same."""
        nodes = self._nodes
        for root, t in self._titles[THEIRS].items():
            if (o := self._titles[OURS].get(root)) is None:
                continue
            ours, theirs = nodes.by_side[OURS][o], nodes.by_side[THEIRS][t]
            if not ours.is_in(BASE) and not theirs.is_in(BASE):
                mine, other = (
                    set(nodes.forests[OURS].words_under(o)),
                    set(nodes.forests[THEIRS].words_under(t)),
                )
                shared = len(mine & other)
                is_same = _saying(nodes.note(ours)) == _saying(nodes.note(theirs))
                if is_same or (shared > 1 and 2 * shared > min(len(mine), len(other)) - 1):
                    self._unite(ours, theirs)

    def _candidates(self, node: Node, note: Note) -> Iterator[Node]:
        if note.identity:
            yield from self._by_words.get(note.identity, ())
        siblings = self._waiting.get((self._place(node, THEIRS), _saying(note)), {})
        for twin in list(islice(siblings, _TRIED)):
            if self._is_same_entry(twin, node):
                del siblings[twin]
                yield twin
        if note.is_content and [counts[note.words] for counts in self._counts[::2]] == [0, 1]:
            # A note under no heading may be the one that the other side has filed under some heading.
            elsewhere = self._by_words.get(_saying(note), [])
            if len(elsewhere) == 1 and (self._nodes.policy.undo or self._is_unfiled(elsewhere[0], node)):
                yield elsewhere[0]

    def _is_unfiled(self, ours: Node, theirs: Node) -> bool:
        nodes = self._nodes
        is_bare = any(nodes.is_root(nodes.parent_in(*each)) for each in ((ours, OURS), (theirs, THEIRS)))
        return is_bare and nodes.key_of(ours, OURS) == nodes.key_of(theirs, THEIRS)

    def _is_same_entry(self, ours: Node, theirs: Node) -> bool:
        """A log's entries repeat each other's headings and lines, which need more than equal words."""
        (_, mine, other), o, t = self._nodes.forests, ours.at[OURS], theirs.at[THEIRS]
        note = other.notes[t]
        if note.kind is Kind.FRONT_MATTER:
            return True
        if note.depth == LABEL_DEPTH and o in mine.children:
            # A label such as "Example:" says little by itself.
            return not set(mine.words_under(o)[1:]).isdisjoint(other.words_under(t)[1:])
        if note.kind is not Kind.RULE and not self._repeats(ours, theirs, note):
            return True
        if o in mine.children and t in other.children:
            here, there = mine.words_under(o), other.words_under(t)
            return here[: len(there)] == there[: len(here)]
        near = [[_words_at(forest, p + step) for step in (-1, 1)] for forest, p in ((mine, o), (other, t))]
        return near[0] == near[1] or (near[0][0] == near[1][0] and None in (near[0][1], near[1][1]))

    def _repeats(self, ours: Node, theirs: Node, note: Note) -> bool:
        """Whether a sibling has the same words, on either side."""
        nodes = self._nodes
        return any(
            self._sibling_counts[side][nodes.forests[side].parents[node.at[side]], note.words] > 1
            for node, side in ((ours, OURS), (theirs, THEIRS))
        )

    @cached_property
    def _sibling_counts(self) -> list[Counter[tuple[int, str]]]:
        return [
            Counter(zip(forest.parents, (note.words for note in forest.notes), strict=True))
            for forest in self._nodes.forests
        ]

    def pair_rescued(self) -> list[Node]:
        """Two rewordings of one note, each of which outlived its deletion, both look newly added."""
        nodes = self._nodes
        ours = [n for n in self._ours if not n.is_in(THEIRS)]
        ours = [n for n in ours if nodes.note(n).words.casefold() in nodes.policy.rescued]
        theirs = [n for n in self._theirs if nodes.by_side[THEIRS][n.at[THEIRS]] is n]
        pairs = [(ours[i], theirs[j]) for i, j in match_alone(map(nodes.note, ours), map(nodes.note, theirs))]
        for pair in pairs:
            self._unite(*pair)
        return [node for node, _ in pairs]


def _words_at(forest: Forest, position: int) -> str | None:
    is_note = position < len(forest) and forest.notes[position].kind is not Kind.FILE
    return forest.notes[position].words if is_note else None
