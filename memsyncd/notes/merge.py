"""The three-way merge: carries what `theirs` did to `base` over to `ours`, over several files at once.

A note's words, place, order and layout are each decided apart. `nodes` and `twins` match the notes up,
`fates` decides which stay and where, `ordering` in what order, and each format merges texts and prints.
"""

from collections.abc import Callable

from memsyncd.model import Key
from memsyncd.notes.document import Document, Occurrence, Placed, Versions, plain, restyled
from memsyncd.notes.fates import Fates
from memsyncd.notes.forest import Forest
from memsyncd.notes.format import Format, Malformed
from memsyncd.notes.nodes import BASE, OURS, THEIRS, Node, Nodes, Side
from memsyncd.notes.note import Kind
from memsyncd.notes.ordering import Ordering
from memsyncd.notes.policy import Conflict, Contents, Merged, Policy, Winner
from memsyncd.notes.texts import added_lines
from memsyncd.notes.twins import pair_twins

Formats = Callable[[Key], Format]


class Unmergeable(Malformed):
    def __init__(self, key: Key, cause: Malformed) -> None:
        super().__init__(cause.message, cause.hint)
        self.key = key


def merge(formats: Formats, base: Contents, ours: Contents, theirs: Contents, policy: Policy) -> Merged:
    """All three have the same keys, and so has the result. Raises Unmergeable."""

    def are_equal(one: Contents, other: Contents) -> bool:
        return all(plain(content) == plain(other[key]) for key, content in one.items())

    if base == theirs:
        return Merged(dict(ours))
    if base == ours and not policy.only:
        return Merged(dict(theirs))
    if not policy.only and are_equal(base, ours):
        return Merged({key: content and restyled(content, ours[key]) for key, content in theirs.items()})
    try:
        return _Merge(formats, (base, ours, theirs), policy).result()
    except Unmergeable as error:
        # A file with no notes that can be read still takes a change that only one side made.
        key, only = error.key, policy.only
        if base[key] != theirs[key] and (base[key] != ours[key] or (only and key not in only.files)):
            raise
    rest = [{each: side[each] for each in side if each != key} for side in (base, ours, theirs)]
    files, conflicts = merge(formats, rest[0], rest[1], rest[2], policy)
    return Merged(files | {key: ours[key] if base[key] == theirs[key] else theirs[key]}, conflicts)


def merge_file(
    form: Format, base: bytes, ours: bytes, theirs: bytes, policy: Policy
) -> tuple[bytes, tuple[Conflict, ...]]:
    key = Key()
    files, conflicts = merge(lambda _: form, {key: base}, {key: ours}, {key: theirs}, policy)
    return files[key] or b"", conflicts


class _Merge:
    def __init__(
        self, formats: Formats, contents: tuple[Contents, Contents, Contents], policy: Policy
    ) -> None:
        self._formats, self._contents, self._policy = formats, contents, policy
        parsed: dict[tuple[Key, bytes], Document] = {}
        for key, content in (file for side in contents for file in side.items()):
            try:
                if (key, content or b"") not in parsed:
                    parsed[key, content or b""] = formats(key).parse(content or b"")
                if contents[OURS][key] == b"":
                    formats(key).notes(b"")  # In some formats that is half of a write, not an empty file.
            except Malformed as error:
                raise Unmergeable(key, error) from error
        self._documents = [{key: parsed[key, side[key] or b""] for key in side} for side in contents]
        base, ours, theirs = (
            Forest({key: documents[key].notes for key in sorted(side) if side[key] is not None})
            for side, documents in zip(contents, self._documents, strict=True)
        )
        self._nodes = Nodes(base, ours, theirs, policy)
        self._rivals = set(pair_twins(self._nodes))
        self._fates = Fates(self._nodes)

    def result(self) -> Merged:
        self._fates.decide()
        ordering, files = Ordering(self._nodes, self._fates), dict.fromkeys(self._contents[OURS])
        for key, root in self._nodes.roots.items():
            if root.is_kept:
                files[key] = self._print(key, [self._place(key, *each) for each in ordering.walk(root)])
        return Merged(files, tuple(map(self._conflict, self._fates.conflicts)))

    def _conflict(self, node: Node) -> Conflict:
        nodes = self._nodes
        texts = [nodes.note(node, side).text if node.is_in(side) else None for side in Side]
        if texts[OURS] is None and node.is_in(BASE):
            wholes = (o for b, o in nodes.links[OURS].blends if b == node.at[BASE])
            texts[OURS] = next((nodes.forests[OURS].notes[o].text for o in wholes), None)
        return Conflict(nodes.key_of(node, BASE if node.is_in(BASE) else OURS), *texts)

    def _occurrence(self, node: Node, side: Side) -> Occurrence | None:
        if (position := node.at[side]) < 0:
            return None
        forest = self._nodes.forests[side]
        return Occurrence(self._documents[side][forest.key_of(position)], forest.notes[position])

    def _place(self, key: Key, node: Node, parent: int) -> Placed:
        found = [self._occurrence(node, side) for side in Side]
        base, ours, theirs = sources = [each and each.document.source(each.note) for each in found]
        side = node.follows if node.follows and node.is_in(node.follows) else self._nodes.home(node)
        source = self._fates.excised.get(node) or sources[side]
        if ours is not None and theirs is not None and not node.follows and theirs not in (base, ours):
            side, source = self._merge_text(key, node, base, ours, theirs)
        elif node in self._fates.trimmed and base and source:
            source = added_lines(self._nodes.note(node).kind, base, source) or source
        home = found[side]
        assert home and source is not None
        return Placed(source, home, parent, *found)

    def _merge_text(self, key: Key, node: Node, base: str | None, ours: str, theirs: str) -> tuple[Side, str]:
        """The text, and the side whose kind of note it is."""
        nodes, policy = self._nodes, self._policy
        winner = OURS if policy.winner is Winner.OURS else THEIRS
        kinds = [nodes.note(node, side).kind if node.is_in(side) else None for side in Side]
        if base is None:
            mine, other = nodes.note(node, OURS), nodes.note(node, THEIRS)
            is_one_note = (
                node in self._rivals or mine.link or (mine.identity and mine.identity == other.identity)
            )
            if is_one_note and mine.words != other.words:
                self._fates.conflicts[node] = None
                return winner, (ours if winner is OURS else theirs)
            is_theirs = kinds[OURS] is Kind.FRONT_MATTER and policy.theirs_first
            return (THEIRS, theirs) if is_theirs else (OURS, ours)
        if ours == base:
            return THEIRS, theirs
        side, words = self._fates.placing_side(node), [nodes.note(node, each).words for each in Side]
        if policy.undo and side is OURS and words[THEIRS] == words[BASE] != words[OURS]:
            return OURS, ours  # The layout that is being undone was that of other words.
        if kinds[side] is kinds[BASE] and nodes.key_of(node, side) == nodes.key_of(node, BASE):
            side = side if kinds[side.other] is kinds[BASE] else side.other
        kind = nodes.note(node, side).kind
        text, is_conflict = self._formats(key).merge_text(kind, (base, ours, theirs), side, winner)
        if is_conflict:
            self._fates.conflicts[node] = None
        return side, text

    def _print(self, key: Key, placed: list[Placed]) -> bytes:
        versions = Versions(*(documents[key] for documents in self._documents))
        for side in (OURS, THEIRS):
            is_only_change = plain(versions[side.other].content) == plain(versions.base.content)
            if (is_only_change or (side is OURS and self._policy.only)) and _is_whole(versions[side], placed):
                content = versions[side].content
                return content if side is OURS else restyled(content, versions.ours.content)
        return self._formats(key).print(placed, versions)


def _is_whole(document: Document, placed: list[Placed]) -> bool:
    """Whether the result is just that version's notes."""
    return len(placed) == len(document.notes) and all(
        each.source == document.source(note) for each, note in zip(placed, document.notes, strict=True)
    )
