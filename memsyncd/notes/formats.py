"""The formats of memory files, behind one interface."""

from abc import ABC, abstractmethod

from memsyncd.errors import MemsyncError
from memsyncd.notes import markdown, spacing
from memsyncd.notes.document import Kind, gist
from memsyncd.notes.merge import Merge
from memsyncd.notes.note import Note
from memsyncd.notes.policy import Merged, Policy


class Malformed(MemsyncError):
    """The bytes are not in the file's format, so nothing can be said of its notes."""


class Format(ABC):
    @abstractmethod
    def notes(self, content: bytes) -> list[Note]:
        """The notes and their frame, in order. Raises Malformed."""

    def merge(self, base: bytes, ours: bytes, theirs: bytes, policy: Policy) -> Merged:
        if base == theirs:
            return Merged(ours)
        if base == ours and not policy.only:
            return Merged(theirs)
        return self._merge(base, ours, theirs, policy)

    @abstractmethod
    def _merge(self, base: bytes, ours: bytes, theirs: bytes, policy: Policy) -> Merged: ...


class Markdown(Format):
    def notes(self, content: bytes) -> list[Note]:
        document = markdown.parse(_text(content))
        notes: list[Note] = []
        sections = {-1: ""}
        for number, block in enumerate(document.blocks):
            text, section = document.text(block), sections[block.parent]
            title = block.kind is Kind.HEADING and text.partition("\n")[0].strip("# \t")
            sections[number] = f"{section} > {title}" if section and title else title or section
            line, depth = block.start + 1, block.depth
            notes.append(
                Note(number, block.kind, text, gist(text), section, line, block.end, depth, block.parent)
            )
        return notes

    def _merge(self, base: bytes, ours: bytes, theirs: bytes, policy: Policy) -> Merged:
        documents = [markdown.parse(_text(content)) for content in (base, ours, theirs)]
        merge = Merge(documents[0], documents[1], documents[2], policy)
        return Merged(spacing.join(merge.lines(), merge.versions), tuple(merge.conflicts))


def _text(content: bytes) -> bytes:
    if b"\0" in content:
        raise Malformed("it holds NUL bytes, so it is binary or UTF-16", "save it as UTF-8 text")
    return content


FORMATS: dict[str, Format] = {"markdown": Markdown()}
