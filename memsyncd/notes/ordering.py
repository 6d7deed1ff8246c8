"""Merges the order of the notes under each parent."""

from collections import defaultdict
from collections.abc import Iterator

from memsyncd.notes.fates import Fates
from memsyncd.notes.nodes import BASE, THEIRS, Node, Nodes, Side
from memsyncd.notes.note import Kind
from memsyncd.notes.sequence import ascending

_DEEPEST_HEADING = 6


class Ordering:
    def __init__(self, nodes: Nodes, fates: Fates) -> None:
        self._nodes, self._fates = nodes, fates
        self._siblings = [defaultdict[Node, list[Node]](list) for _ in Side]
        for side in Side:
            for node in nodes.by_side[side]:
                if node not in nodes.keys:
                    self._siblings[side][fates.parent_in(node, side)].append(node)
        self._kept: defaultdict[Node | None, list[Node]] = defaultdict(list)
        for node in nodes:
            if node.is_kept:
                self._kept[node.parent].append(node)

    def walk(self, root: Node) -> Iterator[tuple[Node, int]]:
        """A file's notes from the top, each with the position of its parent among them."""
        waiting, position = [(node, -1) for node in reversed(self._children(root))], 0
        while waiting:
            yield (found := waiting.pop())
            if found[0] in self._kept:
                waiting += [(child, position) for child in reversed(self._children(found[0]))]
            position += 1

    def _children(self, parent: Node) -> list[Node]:
        kept, (base, ours, theirs) = self._kept[parent], (each[parent] for each in self._siblings)
        staying = set(kept)
        order = (
            ours if base == theirs and staying.issubset(ours) else self._merged(base, ours, theirs, staying)
        )
        order = [node for node in dict.fromkeys([*order, *kept]) if node in staying]
        return sorted(order, key=self._tier)

    def _tier(self, node: Node) -> int:
        """Whatever follows a heading stands under it, so notes go first, and then the deepest headings."""
        if self._fates.is_head(node):
            return -20 if self._nodes.note(node).kind is Kind.FRONT_MATTER else -10
        side = self._fates.placing_side(node)
        depth = self._nodes.note(node, side).depth
        if depth <= _DEEPEST_HEADING and min(node.at) >= 0 and depth == self._nodes.note(node, BASE).depth:
            depth = self._nodes.note(node, node.follows or side.other).depth
        return -min(depth, _DEEPEST_HEADING + 1)

    def _merged(
        self, base: list[Node], ours: list[Node], theirs: list[Node], staying: set[Node]
    ) -> list[Node]:
        """Our order, with what theirs added or moved put behind the note that it follows there."""
        ours_moved, theirs_moved = _reordered(base, ours), _reordered(base, theirs)
        relocated = {node for node in theirs_moved - ours_moved if not node.follows}
        here = {node: place for place, node in enumerate(ours) if node not in relocated}
        there, in_base = set(theirs), set(base)
        anchors = {node for node in here if node in there or node in in_base} - ours_moved - theirs_moved
        successors = dict(zip([None, *base], base, strict=False))
        arrivals: defaultdict[Node | None, list[Node]] = defaultdict(list)
        anchor = above = None
        run: list[Node] = []
        for node in [*theirs, None]:
            if node and node not in here:
                if node in staying:
                    run.append(node)
                elif not run:
                    above = node
                continue
            if run:
                replaced = successors.get(above)
                if replaced in anchors and replaced not in staying and replaced not in there:
                    anchor = replaced  # It takes that note's place, behind whatever ours put above it.
                elif node is None and ours_moved and above:
                    anchor = max(there & here.keys(), key=here.__getitem__, default=None)
                arrivals[anchor] += run
            run, above = [], node
            anchor = node if node in anchors else anchor
        return self._woven([node for node in ours if node in here], anchors | arrivals.keys(), arrivals)

    def _woven(
        self, ours: list[Node], anchors: set[Node | None], arrivals: dict[Node | None, list[Node]]
    ) -> list[Node]:
        order: list[Node] = []
        mine: list[Node] = []
        above = None
        for node in [*ours, None]:
            if node and node not in anchors:
                mine.append(node)
                continue
            other = arrivals.get(above, [])
            is_swapped = mine and other and self._is_theirs_first(mine[0], other[0], above, node)
            order += [*other, *mine] if is_swapped else [*mine, *other]
            if node:
                order.append(node)
            mine, above = [], node
        return order

    def _is_theirs_first(self, mine: Node, other: Node, above: Node | None, below: Node | None) -> bool:
        """What continues a list precedes what opens the next. At the top of a list, the later note leads."""
        kinds = [node and self._nodes.note(node).kind for node in (mine, other, above, below)]
        if above and not above.is_kept and above.is_in(BASE) and not above.is_in(THEIRS):
            return True
        if kinds[0] is not kinds[1] and kinds[2] in kinds[:2]:
            return kinds[2] is kinds[1]
        is_top = above is None or self._fates.is_head(above)
        return self._nodes.policy.theirs_first != (is_top and kinds[3] is kinds[1])


def _reordered(base: list[Node], side: list[Node]) -> set[Node]:
    """The fewest notes that must have moved to give that side's order."""
    places = {node: place for place, node in enumerate(side)}
    pairs = [(place, places[node]) for place, node in enumerate(base) if node in places]
    return {base[place] for place, _ in set(pairs).difference(ascending(pairs))}
