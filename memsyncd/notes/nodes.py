"""The notes of three versions, matched up: one node for each note, whichever versions have it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from memsyncd.model import Key
from memsyncd.notes.forest import Forest
from memsyncd.notes.links import Links
from memsyncd.notes.matcher import match
from memsyncd.notes.note import Kind, Note
from memsyncd.notes.policy import Policy


class Side(IntEnum):
    BASE = 0
    OURS = 1
    THEIRS = 2

    @property
    def other(self) -> Side:
        return Side(3 - self)


BASE, OURS, THEIRS = Side


@dataclass(slots=True, eq=False)
class Node:
    at: list[int]
    """Its position in each side's forest, or -1."""
    follows: Side | None = None
    """Set where only that side counts."""
    is_kept: bool = False
    parent: Node | None = None

    def is_in(self, side: Side) -> bool:
        return self.at[side] >= 0


class Nodes:
    """Holds the nodes of base's notes, of the files, and of what each side added."""

    def __init__(self, base: Forest, ours: Forest, theirs: Forest, policy: Policy) -> None:
        self.forests, self.policy = (base, ours, theirs), policy
        known = {
            base.position(*was): ours.position(*now) if now else -1 for was, now in policy.followed.items()
        }
        # An undo must see a change just as the log does, which looks from the earlier version to the later.
        to_theirs = match(theirs, base, loose=policy.loose).inverted() if policy.undo else match(base, theirs)
        self.links = {OURS: match(base, ours, known), THEIRS: to_theirs}
        self._link_rival_replacements()
        images = zip(self.links[OURS].image, to_theirs.image, strict=True)
        shared = [Node([b, o, t]) for b, (o, t) in enumerate(images)]
        self.by_side = (
            shared,
            [shared[b] if b >= 0 else Node([-1, o, -1]) for o, b in enumerate(self.links[OURS].source)],
            [shared[b] if b >= 0 else Node([-1, -1, t]) for t, b in enumerate(to_theirs.source)],
        )
        self.roots: dict[Key, Node] = {}
        self.keys: dict[Node, Key] = {}
        self._make_roots()

    def __iter__(self) -> Iterator[Node]:
        return iter(dict.fromkeys(node for side in self.by_side for node in side))

    def note(self, node: Node, side: Side | None = None) -> Note:
        """By default as ours has it, or failing that, theirs or base."""
        side = self.home(node) if side is None else side
        return self.forests[side].notes[node.at[side]]

    def home(self, node: Node) -> Side:
        return OURS if node.at[OURS] >= 0 else THEIRS if node.at[THEIRS] >= 0 else BASE

    def key_of(self, node: Node, side: Side) -> Key:
        return self.forests[side].key_of(node.at[side])

    def parent_in(self, node: Node, side: Side) -> Node:
        return self.by_side[side][self.forests[side].parents[node.at[side]]]

    def is_forgotten(self, b: int, side: Side) -> bool:
        """Whether the user's own command removed that note of base, on that side."""
        words, links = self.policy.forgotten[side - 1], self.links[side]
        return bool(words) and links.image[b] < 0 and links.old.notes[b].words.casefold() in words

    def _link_rival_replacements(self) -> None:
        """Where one side puts another note in a note's place and the other changes it too, they conflict."""
        if self.policy.undo or self.policy.keep_repeats:
            return
        found = {side: _lone_replacements(links) for side, links in self.links.items()}
        for side, replaced in found.items():
            for b, position in replaced.items():
                is_rival = b in found[side.other] or self.links[side.other].is_reworded(b)
                if is_rival and not (self.is_forgotten(b, OURS) or self.is_forgotten(b, THEIRS)):
                    self.links[side].link(b, position)

    def _make_roots(self) -> None:
        """A file has one node. So have the two names of a file that one side has renamed."""
        renames: dict[Key, Key] = {}
        for side in (THEIRS, OURS):
            base, links = self.forests[BASE], self.links[side]
            for key, b in base.roots.items():
                new = links.new.key_of(links.image[b]) if links.image[b] >= 0 else key
                has_both = {key, new} <= self.forests[side.other].files.keys()
                if new != key and not has_both and self._is_selected(key):
                    renames |= dict.fromkeys((key, renames.get(key, key)), new)
        for side, forest in zip(Side, self.forests, strict=True):
            for key, position in forest.roots.items():
                name = renames.get(key, key)
                node = self.by_side[side][position] = self.roots.setdefault(name, Node([-1, -1, -1]))
                node.at[side], self.keys[node] = position, name

    def _is_selected(self, key: Key) -> bool:
        only = self.policy.only
        return not only or key in only.files or key not in self.forests[OURS].files

    def titles(self) -> set[Node]:
        """The titles that are a file's only one on every side. What stands under them stands in the file."""
        found = {
            (self.by_side[side][position], self.by_side[side][forest.parents[position]])
            for side, forest in zip(Side, self.forests, strict=True)
            for position in forest.titles
        }
        in_root = Counter(root for _, root in found)
        rivals = {title for title, root in found if in_root[root] > 1}
        return {
            title
            for title, _ in found
            if title not in rivals
            and all(p < 0 or p in forest.titles for p, forest in zip(title.at, self.forests, strict=True))
        }

    def has_content(self, key: Key, side: Side) -> bool:
        return any(note.is_content for note in self.forests[side].files.get(key, ()))

    def is_root(self, node: Node) -> bool:
        return self.note(node).kind is Kind.FILE


def _lone_replacements(links: Links) -> dict[int, int]:
    blended = {i for i, _ in links.blends}, {j for _, j in links.blends}
    return {
        i: j
        for (i, *more_gone), (j, *more_come) in links.replacements()
        if not (more_gone or more_come or i in blended[0] or j in blended[1])
        and links.image[links.old.parents[i]] == links.new.parents[j]
        and all(
            n.is_content and not n.identity and not n.link for n in (links.old.notes[i], links.new.notes[j])
        )
    }
