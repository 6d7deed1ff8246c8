"""A document as the merge sees it: the lines that say something, and the blank space between them."""

from collections.abc import Sequence
from typing import NamedTuple

from memsyncd.notes.align import Outline
from memsyncd.notes.document import Block, Document, Kind

CONTINUATION_DEPTH = 99


class Lines:
    """Numbers the lines that are not blank. Blank lines would match anywhere, so they are not aligned."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.numbers: list[int] = []
        self.blocks: list[int] = []
        self.spans: list[range] = []
        self.outline = Outline([], [], [], [])
        for number, block in enumerate(document.blocks):
            first = len(self.numbers)
            for line in range(block.start, block.end):
                if key := document.lines[line].rstrip():
                    self._add(line, key, number, block, first)
            self.spans.append(range(first, len(self.numbers)))
        self.keys = self.outline.keys

    def _add(self, line: int, key: bytes, number: int, block: Block, first: int) -> None:
        opens = len(self.numbers) == first
        # A paragraph's lines, and unindented ones after a bullet, still make sense without the first.
        stands_alone = block.kind is Kind.PARAGRAPH or (block.kind is Kind.ITEM and self._lazy(key, first))
        above = self.spans[block.parent].start if block.parent >= 0 else -1
        self.outline.keys.append(key.decode(errors="surrogateescape"))
        self.outline.kinds.append(block.kind)
        self.outline.depths.append(block.depth if opens else CONTINUATION_DEPTH)
        self.outline.parents.append(above if opens or stands_alone else first)
        self.numbers.append(line)
        self.blocks.append(number)

    def _lazy(self, key: bytes, first: int) -> bool:
        after_metadata = len(self.numbers) > first and self.outline.keys[-1].lstrip().startswith("<!--")
        return not key[:1].isspace() and not after_metadata

    def __len__(self) -> int:
        return len(self.numbers)

    def raw(self, index: int) -> bytes:
        return self.document.lines[self.numbers[index]]

    def block_of(self, index: int) -> range:
        return self.spans[self.blocks[index]]

    def frame_of(self, index: int) -> Sequence[int]:
        """The lines without which those under this one would be out of place."""
        block = self.block_of(index)
        return (block[0], block[-1]) if self.outline.kinds[index] is Kind.FENCED else block

    def text(self, index: int) -> str:
        return self.document.text(self.document.blocks[self.blocks[index]])

    def gap_before(self, index: int) -> list[bytes]:
        """The blank lines above a line. One past the last line gives those that end the file."""
        start = self.numbers[index - 1] + 1 if index else 0
        return self.document.lines[start : self.numbers[index] if index < len(self) else None]


class Placed(NamedTuple):
    """A line of a merge's result, with its index in each version, or -1."""

    raw: bytes
    base: int
    ours: int
    theirs: int


class Versions(NamedTuple):
    base: Lines
    ours: Lines
    theirs: Lines

    def home(self, line: Placed) -> tuple[Lines, int]:
        return (self.ours, line.ours) if line.ours >= 0 else (self.theirs, line.theirs)

    def kind(self, line: Placed) -> Kind:
        side, index = self.home(line)
        return side.outline.kinds[index]

    def depth(self, line: Placed) -> int:
        side, index = self.home(line)
        return side.outline.depths[index]
