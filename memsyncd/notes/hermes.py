"""Hermes's memory: entries joined by a line that holds only §. With one stray byte it refuses to write."""

import re

from memsyncd.errors import Refused
from memsyncd.notes.document import BOM, NOTE_DEPTH, Block, Document, Kind, gist, newline_of
from memsyncd.notes.format import Format, NewNote, text_only
from memsyncd.notes.merge import Merge
from memsyncd.notes.note import Note
from memsyncd.notes.policy import Merged, Policy

_SEPARATOR = "\n§\n"
_SEPARATING_LINE = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)


def _entries(content: bytes) -> list[tuple[int, str]]:
    """Each entry with its first line."""
    lines = text_only(content).removeprefix(BOM).replace(b"\r\n", b"\n").decode(errors="surrogateescape")
    found, line = [], 1
    for piece in _SEPARATING_LINE.split(lines):
        if entry := piece.strip():
            found.append((line + piece.count("\n", 0, piece.index(entry)), entry))
        line += piece.count("\n")
    return found


def _texts(content: bytes) -> list[str]:
    return [entry for _, entry in _entries(content)]


def _join(entries: list[str], like: bytes) -> bytes:
    """Keeps the file's BOM, line endings and final newline, none of which Hermes minds."""
    body = _SEPARATOR.join(dict.fromkeys(entries)).encode(errors="surrogateescape")
    if newline_of(like) == b"\r\n":
        body = body.replace(b"\n", b"\r\n")
    bom, ending = BOM * like.startswith(BOM), like[len(like.rstrip()) :] if like.strip() else b""
    return bom + body + ending if body else b""


def _checked(text: str) -> str:
    if _SEPARATING_LINE.search(text):
        raise Refused("a line that holds only § would split that note in two", "reword that line")
    return text.strip()


class Hermes(Format):
    def notes(self, content: bytes) -> list[Note]:
        notes = []
        for number, (line, entry) in enumerate(_entries(content)):
            text = entry.encode(errors="surrogateescape").decode(errors="replace")
            last = line + text.count("\n")
            notes.append(Note(number, Kind.PARAGRAPH, text, gist(text), "", line, last, NOTE_DEPTH, -1))
        return notes

    def _merge(self, base: bytes, ours: bytes, theirs: bytes, policy: Policy) -> Merged:
        """A whole entry is the atom, because Hermes only ever replaces whole entries."""

        def document(content: bytes) -> Document:
            atoms = [entry.encode(errors="surrogateescape") for entry in _texts(content)]
            return Document(
                b"", atoms, [Block(Kind.PARAGRAPH, n, n + 1, NOTE_DEPTH, -1) for n in range(len(atoms))]
            )

        merge = Merge(document(base), document(ours), document(theirs), policy)
        entries = [line.raw.decode(errors="surrogateescape") for line in merge.lines()]
        return Merged(ours if entries == _texts(ours) else _join(entries, ours), tuple(merge.conflicts))

    def add(self, content: bytes, *notes: NewNote) -> bytes:
        return _join([*_texts(content), *(_checked(note.labelled) for note in notes)], content)

    def reword(self, content: bytes, note: Note, text: str) -> bytes:
        entries = _texts(content)
        entries[note.number] = _checked(text)
        return _join(entries, content)

    def remove(self, content: bytes, notes: list[Note]) -> bytes:
        gone = {note.number for note in notes}
        return _join([entry for number, entry in enumerate(_texts(content)) if number not in gone], content)

    def tidy(self, content: bytes) -> bytes:
        return _join(_texts(content), content)
