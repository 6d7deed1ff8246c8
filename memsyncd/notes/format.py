"""What every format of memory file can do."""

import re
from abc import ABC, abstractmethod
from datetime import datetime
from typing import NamedTuple

from memsyncd.errors import MemsyncError
from memsyncd.notes import bullets
from memsyncd.notes.document import Document, Occurrence, Placed, Versions
from memsyncd.notes.note import Kind, Note
from memsyncd.notes.words import CATEGORY, DATED

_LABEL_PLACE = re.compile(
    rf"^((?:\s*<!--.*-->\n)*\s*(?:{bullets.MARKER}\s+)?(?:{DATED.pattern})?)(?:{CATEGORY.pattern})?"
)


class Malformed(MemsyncError):
    """The bytes are not in the file's format, so nothing can be said of its notes."""


class NewNote(NamedTuple):
    text: str
    time: datetime
    context: str | None = None
    """For a store that keeps its notes by context."""
    is_block: bool = False
    """It is Markdown that stands as it is, such as a paragraph or a fence, and needs no bullet."""
    category: str | None = None

    @property
    def labelled(self) -> str:
        """For a format that has no field for the category."""
        return f"[{self.category}] {CATEGORY.sub('', self.text, count=1)}" if self.category else self.text


class Format(ABC):
    """Apart from `notes`, each method takes no bytes at all for a file that is not there."""

    takes_notes = True
    """False for a store of other records, in which none can be added or reworded."""

    @abstractmethod
    def parse(self, content: bytes) -> Document:
        """Raises Malformed."""

    def notes(self, content: bytes) -> list[Note]:
        """The notes and their frame, in order. Raises Malformed."""
        return self.parse(content).notes

    @abstractmethod
    def print(self, placed: list[Placed], versions: Versions) -> bytes:
        """A merge's result, in the style of our version."""

    def merge_text(
        self, kind: Kind, texts: tuple[str, str, str], layout: int, winner: int
    ) -> tuple[str, bool]:
        """One note's text, from base, ours and theirs, and whether they conflict."""
        from memsyncd.notes.texts import merge_text

        return merge_text(kind, texts, layout, winner)

    @abstractmethod
    def add(self, content: bytes, *notes: NewNote) -> bytes: ...

    @abstractmethod
    def reword(self, content: bytes, note: Note, text: str) -> bytes: ...

    def remove(self, content: bytes, notes: list[Note]) -> bytes:
        document, gone = self.parse(content), {note.number for note in notes}
        positions, placed = {-1: -1}, list[Placed]()
        for note in document.notes:
            if note.number in gone:
                positions[note.number] = positions[note.parent]
                continue
            positions[note.number], own = len(placed), Occurrence(document, note)
            placed.append(Placed(document.source(note), own, positions[note.parent], None, own, None))
        return self.print(placed, Versions(document, document, document)) if gone else content

    def refresh(self, content: bytes, note: Note, again: NewNote) -> bytes:
        """A note that is remembered again keeps its wording and its place, and takes the new category."""
        if not again.category:
            return content
        text = _LABEL_PLACE.sub(lambda found: f"{found[1]}[{again.category}] ", note.text, count=1)
        return content if "\ufffd" in text else self.reword(content, note, text)

    def closed(self, content: bytes) -> bytes:
        """With an end appended to whatever was left open, so that a note can follow."""
        return content

    def tidy(self, content: bytes) -> bytes:
        """What a person typed, as its agent needs it. Raises Malformed."""
        self.notes(content)
        return content

    def obstacle(self, content: bytes) -> str | None:
        """Why its agent cannot use it, though its notes can be read. `tidy` and UTF-8 take that away."""
        return None

    def erase(self, content: bytes, pattern: re.Pattern[bytes]) -> bytes:
        return self.tidy(without(content, pattern))


def text_only(content: bytes) -> bytes:
    if b"\0" in content:
        raise Malformed("it holds NUL bytes, so it is binary or UTF-16", "save it as UTF-8 text")
    return content


def without(content: bytes, pattern: re.Pattern[bytes]) -> bytes:
    """Also takes out a match that forms where another was cut out."""
    while (shorter := pattern.sub(b"", content)) != content:
        content = shorter
    return content
