"""A file cut into blocks: the notes, and the frame that they stand in."""

import re
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from memsyncd.model import CATEGORIES
from memsyncd.notes import bullets

BOM = b"\xef\xbb\xbf"
NOTE_DEPTH = 10
"""The depth of a top-level note. Headings are shallower, and what is nested in a note is deeper."""

DATED = re.compile(r"\(\d{4}-\d\d-\d\d\) ")
"""How AIClaw begins a note."""

CATEGORY = re.compile(rf"\[({'|'.join(CATEGORIES)})\] ")
_MARKER = re.compile(rf"\s*{bullets.MARKER}\s+")
_TIME_OF_DAY = re.compile(r"^(?:[\[(]\d\d?:\d\d[\])]|\d\d?:\d\d(?: ?[-–—]|:))\s+")
_WORDS = re.compile(r"[^\s.,;:!?*`\"']+")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


class Kind(Enum):
    HEADING = auto()
    TABLE_HEAD = auto()
    RULE = auto()
    ITEM = auto()
    PARAGRAPH = auto()
    ROW = auto()
    FENCED = auto()
    """Code or front matter: its first and last lines enclose the rest."""


FRAME = (Kind.HEADING, Kind.TABLE_HEAD, Kind.RULE)


class Block(NamedTuple):
    kind: Kind
    start: int
    end: int
    depth: int
    parent: int
    """The index of the heading, table head or list item that it stands under, or -1."""


class Document:
    """`bom` and `lines` join to the exact bytes. Every line that is not blank is in one block."""

    def __init__(self, bom: bytes, lines: list[bytes], blocks: list[Block]) -> None:
        self.bom, self.lines, self.blocks = bom, lines, blocks

    @cached_property
    def newline(self) -> bytes:
        return newline_of(b"".join(self.lines[:200]))

    def text(self, block: Block) -> str:
        lines = self.lines[block.start : block.end]
        return b"\n".join([line.rstrip() for line in lines]).decode(errors="replace")


def newline_of(content: bytes) -> bytes:
    """The line ending that most lines have."""
    both = content.count(b"\r\n")
    counts = {b"\n": content.count(b"\n") - both, b"\r\n": both, b"\r": content.count(b"\r") - both}
    return max(counts, key=counts.__getitem__)


def is_utf8(content: bytes) -> bool:
    return content.decode(errors="replace").encode() == content


def title_of(heading: str) -> str:
    """A # that ends a word, as in C#, is part of the title."""
    return re.sub(r"(?:^|\s)#+$", "", heading.partition("\n")[0].strip().lstrip("#")).strip()


def gist(text: str) -> str:
    """What a note says, without its bullet, its comments or its spacing."""
    if "<!--" in text:
        text = _COMMENT.sub("", text).strip() or text
    marker = _MARKER.match(text)
    return " ".join(text[marker.end() if marker else 0 :].split())


def essence(text: str) -> str:
    """Equal for two notes that say the same, whatever their letter case, category or date of writing."""
    said = gist(text).casefold()
    said = said[date.end() :] if (date := DATED.match(said)) else said
    return said[label.end() :] if (label := CATEGORY.match(said)) else said


def bare_essence(said: str) -> str:
    """For a text that has no bullet, in which a leading number is part of what it says."""
    return essence(f"- {said}")


def untimed(text: str) -> str:
    """Without the time of day that a daily note may begin with."""
    return _TIME_OF_DAY.sub("", text, count=1)


def theme(text: str) -> str:
    """Equal for two notes that differ only in their time of day, punctuation or articles."""
    words = _WORDS.findall(re.sub(r"^\d\d?:\d\d ", "", untimed(essence(text))))
    return " ".join(word for word in words if word not in ("a", "an", "the"))


def endings(text: str) -> list[str]:
    """A note, and what follows each of its first colons. A promoted note is led by its old headings."""
    parts = text.split(": ", 8)
    return [": ".join(parts[start:]) for start in range(len(parts))]
