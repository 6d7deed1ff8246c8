"""Decides which notes a merge keeps, and under which parent."""

from collections import defaultdict
from functools import cached_property
from itertools import compress

from memsyncd.notes.excising import without_statement
from memsyncd.notes.nodes import BASE, OURS, THEIRS, Node, Nodes, Side
from memsyncd.notes.note import NOTE_DEPTH, Kind
from memsyncd.notes.policy import Winner
from memsyncd.notes.texts import added_lines
from memsyncd.notes.words import unstyled


class Fates:
    """Sets `is_kept` and `parent` on every node, and lists the nodes on which the sides conflict."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes, self._policy = nodes, nodes.policy
        self._all = [node for node in nodes if node not in nodes.keys]
        self.titles = nodes.titles()
        self.excised: dict[Node, str] = {}
        """What is left of a merged note, one of whose parts the other side removed."""
        self.trimmed: set[Node] = set()
        """Notes that one side removed and the other added lines to. Only those lines stay."""
        self.conflicts: dict[Node, None] = {}

    def decide(self) -> None:
        self._narrow()
        for side in (OURS, THEIRS):
            self._undo_blends(side)
        for node in self._nodes.keys:
            node.is_kept = self._is_kept(node)
        for node in self._all:
            node.is_kept = self._is_kept(node)
            node.parent = self._parent(node)
        self._break_cycles()
        if not self._policy.keep_repeats:
            self._drop_second_arrivals()
        if not self._policy.undo:
            self._keep_one_of_two()
        for node in self._all:
            if node.is_kept:
                self._keep_parents(node)
        self._keep_file_heads()

    @cached_property
    def _base_words(self) -> set[str]:
        return {note.words for note in self._nodes.forests[BASE].notes}

    def parent_in(self, node: Node, side: Side) -> Node:
        parent = self._nodes.parent_in(node, side)
        return self._nodes.parent_in(parent, side) if parent in self.titles else parent

    def _narrow(self) -> None:
        """What is not selected stays as ours has it. A frame is selected with the last note under it."""
        nodes, only = self._nodes, self._policy.only
        if not only:
            return
        chosen: set[Node] = set()
        for side, addresses in ((BASE, only.base), (THEIRS, only.theirs)):
            forest = nodes.forests[side]
            positions = [forest.position(*address) for address in addresses]
            for key in only.files & forest.files.keys():
                positions += [forest.roots[key], *forest.span(key)]
            chosen.update(nodes.by_side[side][position] for position in positions)
        base = nodes.forests[BASE]
        for parent, children in sorted(base.children.items(), reverse=True)[:-1]:
            node, below = nodes.by_side[BASE][parent], (nodes.by_side[BASE][child] for child in children)
            if base.notes[parent].is_frame and not node.is_in(THEIRS) and chosen.issuperset(below):
                chosen.add(node)
        returning = {nodes.key_of(node, THEIRS) for node in chosen if nodes.home(node) is THEIRS}
        heads = (
            node for node in self._all if not node.is_in(BASE) and node.is_in(THEIRS) and self.is_head(node)
        )
        chosen.update(node for node in heads if nodes.key_of(node, THEIRS) in returning)
        for node in nodes:
            if node not in chosen:
                node.follows = OURS

    def _removal_wins(self, node: Node, remover: Side) -> bool:
        winner = self._policy.winner
        if winner is Winner.THEIRS:
            return remover is THEIRS
        if winner is Winner.EARLIER or (self._policy.undo and remover is OURS):
            return True
        return node.is_in(BASE) and self._nodes.is_forgotten(node.at[BASE], remover)

    def _clash(self, node: Node, remover: Side) -> bool:
        """Settles a removal against what the other side did to that note. Says whether the removal wins."""
        if not (node.is_in(BASE) and self._nodes.is_forgotten(node.at[BASE], remover)):
            self.conflicts[node] = None
        return self._removal_wins(node, remover)

    def _undo_blends(self, side: Side) -> None:
        """A note that the other side removed must not live on inside another, nor take that other with it."""
        nodes, links = self._nodes, self._nodes.links[side]
        parts: defaultdict[int, list[int]] = defaultdict(list)
        for b, whole in links.blends:
            parts[whole].append(b)
        absorbed = {b for b, _ in nodes.links[side.other].blends}
        for whole, sources in parts.items():
            members = [nodes.by_side[BASE][b] for b in (*sources, links.source[whole]) if b >= 0]
            removed = [
                node
                for node in members
                if not (node.is_in(side.other) or node.follows or node.at[BASE] in absorbed)
            ]
            wins = [self._clash(node, side.other) for node in removed]
            if any(wins) and self._excise(nodes.by_side[side][whole], side, list(compress(removed, wins))):
                continue
            if any(wins):
                for node in (*members, nodes.by_side[side][whole]):
                    node.follows = side.other

    def _excise(self, whole: Node, side: Side, parts: list[Node]) -> bool:
        """Where it can, it takes out just the sentences, so that what was added to the whole stays."""
        text: str | None = self._nodes.note(whole, side).text
        for part in parts:
            text = text and without_statement(text, self._nodes.note(part, BASE).words)
        if (
            text
            and "\ufffd" not in text
            and (not whole.is_in(side.other) or not self._nodes.links[side.other].is_reworded(whole.at[BASE]))
        ):
            whole.follows, self.excised[whole] = side, text
        return whole in self.excised

    def _is_kept(self, node: Node) -> bool:
        b, o, t = node.at
        if node.follows:
            return node.is_in(node.follows)
        if b < 0 and o < 0 and self._policy.outgrown and node not in self._nodes.keys:
            # Theirs may have had a copy of our file. Words that base has are boilerplate, and prove nothing.
            words = self._nodes.note(node).words
            return words.casefold() not in self._policy.outgrown or words in self._base_words
        if b < 0 or (o >= 0) == (t >= 0):
            return o >= 0 or t >= 0
        keeper = OURS if o >= 0 else THEIRS
        was, now = self._nodes.note(node, BASE), self._nodes.note(node, keeper)
        if was.kind is Kind.HEADING and self._policy.undo and keeper is OURS:
            return was.words != now.words and self._policy.winner is Winner.OURS
        if not was.is_content or was.words == now.words or unstyled(was.words) == unstyled(now.words):
            return False
        if added_lines(now.kind, was.text, now.text):
            self.trimmed.add(node)
            return True
        return not self._clash(node, keeper.other)

    def placing_side(self, node: Node) -> Side:
        """The side whose place for the note holds."""
        b, o, t = node.at
        if o < 0 or t < 0:
            return self._nodes.home(node)
        if node.follows or b < 0:
            return node.follows or OURS
        if node.parent is self.parent_in(node, OURS):
            return OURS
        was = self.parent_in(node, BASE)
        is_ours = self.parent_in(node, THEIRS) is was or (
            self.parent_in(node, OURS) is not was and self._policy.winner is not Winner.THEIRS
        )
        return OURS if is_ours else THEIRS

    def _parent(self, node: Node) -> Node:
        return self.parent_in(node, self.placing_side(node))

    def _break_cycles(self) -> None:
        """Each side may have nested one note in the other."""
        suspects = [n for n in self._all if n.is_in(OURS) and n.parent is not self.parent_in(n, OURS)]
        while looped := next((node for node in suspects if _is_in_cycle(node)), None):
            looped.parent = self.parent_in(looped, OURS)
            suspects.remove(looped)

    def _drop_second_arrivals(self) -> None:
        """One side may have added just what the other made of an older note, by rewording or moving it."""
        nodes, added = self._nodes, {}
        for node in self._all:
            if node.is_kept and not node.is_in(BASE) and node.is_in(OURS) != node.is_in(THEIRS):
                added[nodes.home(node), node.parent, nodes.note(node).words] = node
        heirs = {}
        for node in self._all if added else ():
            for side in (OURS, THEIRS) if node.is_kept and node.is_in(BASE) and not node.follows else ():
                if not node.is_in(side) or not (note := nodes.note(node, side)).is_content:
                    continue
                is_changed = note.words != nodes.note(node, BASE).words
                is_changed |= self.parent_in(node, side) is not self.parent_in(node, BASE)
                if is_changed and (copy := added.pop((side.other, node.parent, note.words), None)):
                    copy.is_kept, heirs[copy] = False, node
        for node in self._all if heirs else ():
            node.parent = heirs.get(node.parent, node.parent) if node.parent else None

    def _keep_one_of_two(self) -> None:
        """Two sides that each removed a different copy of a note each meant to keep one."""
        nodes, removed = self._nodes, defaultdict[str, dict[Side, Node]](dict)
        for node in nodes.by_side[BASE]:
            is_spare = not node.is_kept and node.is_in(OURS) != node.is_in(THEIRS) and not node.follows
            if is_spare and node.parent and (note := nodes.note(node, BASE)).is_content:
                remover = nodes.home(node).other
                # A line that went with its whole entry was not removed for being a copy.
                if node.parent.is_kept or node.parent in nodes.keys:
                    removed[note.words][remover] = node
        pairs = {words: pair for words, pair in removed.items() if len(pair) == 2}
        kept = {nodes.note(node).words for node in self._all if node.is_kept} if pairs else set()
        for words, pair in pairs.items():
            if words not in kept and not nodes.is_forgotten(pair[OURS].at[BASE], OURS):
                pair[THEIRS].is_kept = not self._clash(pair[THEIRS], THEIRS)

    def _keep_parents(self, node: Node) -> None:
        """One side may have removed the parent of a note that the other added or moved there."""
        nodes = self._nodes
        while (parent := node.parent) and not parent.is_kept:
            remover = THEIRS if parent.is_in(OURS) else OURS
            if nodes.note(parent).depth < NOTE_DEPTH or nodes.note(parent).is_frame or not parent.is_in(BASE):
                if self._policy.undo and remover is OURS and self._is_section_gone(parent):
                    self.conflicts[parent] = None
            elif node.is_in(remover) and node.is_in(BASE) and self.parent_in(node, remover) is not parent:
                node.parent = self.parent_in(node, remover)  # Nesting is only tidying.
                if _is_in_cycle(node):
                    node.parent = parent.parent
                continue
            elif self._clash(parent, remover):
                node.parent = parent.parent
                continue
            parent.is_kept, node = True, parent

    def _is_section_gone(self, parent: Node) -> bool:
        """A file that is gone comes back with its headings, and nothing need be asked."""
        nodes = self._nodes
        is_section = parent.is_in(BASE) and parent not in nodes.keys
        return is_section and nodes.has_content(nodes.key_of(parent, BASE), OURS)

    def _keep_file_heads(self) -> None:
        """A file that one side emptied, and that lives on, keeps its front matter, title and index line."""
        nodes = self._nodes
        filled = {node.parent for node in self._all if node.is_kept and not self.is_head(node)}
        revived = {
            (key, side)
            for root, key in nodes.keys.items()
            for side in (OURS, THEIRS)
            if root in filled and (not root.is_in(side) or self._is_emptied(root, side))
        }
        for node in self._all if revived else ():
            if node.is_kept or not node.is_in(BASE) or node.is_in(OURS) == node.is_in(THEIRS):
                continue
            keeper = nodes.home(node)
            holder = nodes.key_of(node, keeper)
            subject = holder if self.is_head(node) else nodes.note(node).target(holder)
            if (subject, keeper.other) in revived:
                node.is_kept = True
                self._keep_parents(node)

    def _is_emptied(self, root: Node, side: Side) -> bool:
        key = self._nodes.keys[root]
        return self._nodes.has_content(key, BASE) and not self._nodes.has_content(key, side)

    def is_head(self, node: Node) -> bool:
        return node in self.titles or self._nodes.note(node).kind is Kind.FRONT_MATTER


def _is_in_cycle(node: Node) -> bool:
    seen, above = set(), node.parent
    while above and above is not node and above not in seen:
        seen.add(above)
        above = above.parent
    return above is node
