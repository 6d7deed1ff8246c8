"""One version of a file, cut into notes."""

from functools import cached_property
from typing import NamedTuple

from memsyncd.notes.note import Note

BOM = b"\xef\xbb\xbf"


class Document:
    """`bom` and `lines` join to the exact bytes."""

    def __init__(self, content: bytes, lines: list[bytes], notes: list[Note]) -> None:
        self.content, self.lines, self.notes = content, lines, notes
        self.bom = BOM if content.startswith(BOM) else b""

    @cached_property
    def newline(self) -> bytes:
        return newline_of(b"".join(self.lines[:200]))

    def raw(self, note: Note) -> bytes:
        return b"".join(self.lines[note.line - 1 : note.last_line])

    def source(self, note: Note) -> str:
        """A note as it is written, with LF between its lines. Unlike its `text`, this loses no byte."""
        return b"\n".join(self.raw(note).splitlines()).decode(errors="surrogateescape")

    def gap_above(self, number: int) -> list[bytes]:
        """The lines between a note and the one above. Past the last note, those that end the file."""
        start = self.notes[number - 1].last_line if number else 0
        return self.lines[start : self.notes[number].line - 1 if number < len(self.notes) else None]


class Occurrence(NamedTuple):
    document: Document
    note: Note


class Placed(NamedTuple):
    """A note of a merge's result, and where it was in each version."""

    source: str
    home: Occurrence
    """The version whose kind of note it is: a bullet, say, and not a paragraph."""
    parent: int
    """Its parent's position in the result, or -1."""
    base: Occurrence | None
    ours: Occurrence | None
    theirs: Occurrence | None


class Versions(NamedTuple):
    base: Document
    ours: Document
    theirs: Document


def newline_of(content: bytes) -> bytes:
    """The line ending that most lines have."""
    both = content.count(b"\r\n")
    counts = {b"\n": content.count(b"\n") - both, b"\r\n": both, b"\r": content.count(b"\r") - both}
    return max(counts, key=counts.__getitem__)


def is_utf8(content: bytes) -> bool:
    return content.decode(errors="replace").encode() == content


def plain(content: bytes | None) -> bytes | None:
    """Without regard to line endings or BOM."""
    return content and content.removeprefix(BOM).replace(b"\r\n", b"\n")


def restyled(content: bytes, like: bytes | None) -> bytes:
    if not like or not content or b"\0" in content:
        return content
    body = content.removeprefix(BOM)
    if b"\n" in like and (newline := newline_of(like)) != newline_of(body):
        body = body.replace(b"\r\n", b"\n").replace(b"\n", newline)
    return BOM + body if like.startswith(BOM) else body
