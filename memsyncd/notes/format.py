"""What every format of memory file can do."""

import re
from abc import ABC, abstractmethod
from datetime import datetime
from typing import NamedTuple

from memsyncd.errors import MemsyncError
from memsyncd.notes.note import Note
from memsyncd.notes.policy import Merged, Policy


class Malformed(MemsyncError):
    """The bytes are not in the file's format, so nothing can be said of its notes."""


class NewNote(NamedTuple):
    text: str
    time: datetime
    context: str | None = None
    """For a store that keeps its notes by context."""
    is_block: bool = False
    """It is Markdown that stands as it is, such as a paragraph or a fence, and needs no bullet."""


class Format(ABC):
    """Apart from `notes`, each method takes no bytes at all for a file that is not there."""

    @abstractmethod
    def notes(self, content: bytes) -> list[Note]:
        """The notes and their frame, in order. Raises Malformed."""

    @abstractmethod
    def add(self, content: bytes, note: NewNote) -> bytes: ...

    @abstractmethod
    def reword(self, content: bytes, note: Note, text: str) -> bytes: ...

    @abstractmethod
    def remove(self, content: bytes, notes: list[Note]) -> bytes: ...

    @abstractmethod
    def _merge(self, base: bytes, ours: bytes, theirs: bytes, policy: Policy) -> Merged: ...

    def merge(self, base: bytes, ours: bytes, theirs: bytes, policy: Policy) -> Merged:
        if base == theirs:
            return Merged(ours)
        if base == ours and not policy.only:
            return Merged(theirs)
        return self._merge(base, ours, theirs, policy)

    def tidy(self, content: bytes) -> bytes:
        """What a person typed, as its agent needs it. Raises Malformed."""
        self.notes(content)
        return content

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
