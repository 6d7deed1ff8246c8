"""A note, and the frame that notes stand in."""

import posixpath
import re
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import unquote

from memsyncd.model import Key
from memsyncd.notes.words import gist

NOTE_DEPTH = 10
"""The depth of a top-level note. Headings are shallower, and what is nested in a note is deeper."""
LABEL_DEPTH = 9
"""That of a line such as "Never:", under which the list or the code that follows it stands."""

_INDEX_LINE = re.compile(r"[*_]*\[[^\n]{0,300}?\]\(<?([^():#<>]+\.md)[#>)]")


class Kind(Enum):
    FILE = auto()
    HEADING = auto()
    TABLE_HEAD = auto()
    RULE = auto()
    FRONT_MATTER = auto()
    ITEM = auto()
    PARAGRAPH = auto()
    ROW = auto()
    CODE = auto()


FRAME = (Kind.FILE, Kind.HEADING, Kind.TABLE_HEAD, Kind.RULE)


class Note(NamedTuple):
    """One remembered thing, or a piece of the frame (a heading, table head or rule) that notes stand in."""

    number: int
    kind: Kind
    text: str
    words: str
    """Equal for two notes that differ only in layout."""
    section: str
    line: int
    last_line: int
    depth: int
    parent: int
    """The number of the heading, table head, label or list item that it stands under, or -1."""
    identity: str | None = None
    """Set where the format gives each record an id."""

    @classmethod
    def of_text(cls, text: str) -> Note:
        """For a note that is known apart from its file."""
        return cls(0, Kind.ITEM, text, gist(text), "", 0, 0, NOTE_DEPTH, -1)

    @property
    def is_frame(self) -> bool:
        return self.kind in FRAME

    @property
    def is_content(self) -> bool:
        """Front matter can be searched and forgotten like a note, but it only describes its file."""
        return self.kind not in FRAME and self.kind is not Kind.FRONT_MATTER

    @property
    def link(self) -> str | None:
        """The Markdown file that it points to, if it is a line of an index."""
        found = "](" in self.words and _INDEX_LINE.match(self.words)
        return unquote(found[1]) if found else None

    def target(self, holder: Key) -> Key | None:
        """The key of that file, for a note in the file `holder`."""
        link = self.link
        return Key(posixpath.normpath(f"{posixpath.dirname(holder)}/{link}")) if link else None


def family(notes: list[Note], head: Note) -> list[Note]:
    """The note, and then all that stands under it."""
    end = head.number + 1
    while end < len(notes) and notes[end].parent >= head.number:
        end += 1
    return notes[head.number : end]


def title_in(notes: list[Note]) -> Note | None:
    """A file's only first-level heading, if nothing but front matter stands above it."""
    first = next((note for note in notes[:2] if note.kind is not Kind.FRONT_MATTER), None)
    if first and first.kind is Kind.HEADING and first.depth == 1:
        return first if sum(note.depth == 1 for note in notes) == 1 else None
    return None
