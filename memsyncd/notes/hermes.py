"""Hermes's memory: entries joined by a line that holds only §. With one stray byte it refuses to write."""

import re
from itertools import pairwise

from memsyncd.errors import Refused
from memsyncd.notes import bullets, markdown
from memsyncd.notes.document import BOM, Document, Placed, Versions, is_utf8, newline_of
from memsyncd.notes.format import Format, NewNote, text_only
from memsyncd.notes.note import NOTE_DEPTH, Kind, Note
from memsyncd.notes.words import gist

_MARKDOWN = re.compile(rf"(?m)^(?:#+|{bullets.MARKER}) ")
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
    bom = BOM if like.startswith(BOM) else b""
    ending = like[len(like.rstrip()) :] if like.strip() else b""
    return bom + body + ending if body else b""


def _checked(text: str) -> str:
    if _SEPARATING_LINE.search(text):
        raise Refused("a line that holds only § would split that note in two", "reword that line")
    return text.strip()


def _new_gap(above: Placed, below: Placed) -> str:
    """Two notes stay in one entry if they were in one, or if one is new in a list."""
    kinds = above.home.note.kind, below.home.note.kind
    inside = "\n\n" if kinds[1] is Kind.PARAGRAPH else "\n"
    for first, second in ((above.ours, below.ours), (above.theirs, below.theirs)):
        if first and second and first.document is second.document:
            start, end = sorted((first.note.line, second.note.line))
            between = b"".join(first.document.lines[start:end]).decode(errors="replace")
            return _SEPARATOR if _SEPARATING_LINE.search(between) else inside
    return inside if below.parent >= 0 or Kind.PARAGRAPH not in kinds else _SEPARATOR


class Hermes(Format):
    def parse(self, content: bytes) -> Document:
        """An entry is one note, unless it was written as a Markdown list or document."""
        notes: list[Note] = []
        for line, entry in _entries(content):
            raw, first = entry.encode(errors="surrogateescape"), len(notes)
            parts = markdown.parse(raw).notes if _MARKDOWN.search(entry) and b"\r" not in raw else []
            is_document = parts[2:] and parts[0].kind is Kind.HEADING
            if not is_document and sum(part.kind is Kind.ITEM for part in parts) < 2:
                text = raw.decode(errors="replace")
                parts = [
                    Note(0, Kind.PARAGRAPH, text, gist(text), "", 1, 1 + entry.count("\n"), NOTE_DEPTH, -1)
                ]
            notes += [
                part._replace(
                    number=first + part.number,
                    line=line - 1 + part.line,
                    last_line=line - 1 + part.last_line,
                    parent=first + part.parent if part.parent >= 0 else -1,
                )
                for part in parts
            ]
        return Document(content, re.findall(rb"[^\n]*\n|[^\n]+", content.removeprefix(BOM)), notes)

    def print(self, placed: list[Placed], versions: Versions) -> bytes:
        from memsyncd.notes.spacing import gap_between

        text = placed[0].source if placed else ""
        for above, below in pairwise(placed):
            gaps = [gap for side in (1, 2) if (gap := gap_between(above, below, side)) is not None]
            if gaps:
                text += "\n" + b"".join(gaps[0]).decode().replace("\r", "") + below.source
            else:
                text += _new_gap(above, below) + below.source
        return _join(_texts(text.encode(errors="surrogateescape")), versions.ours.content)

    def add(self, content: bytes, *notes: NewNote) -> bytes:
        return _join([*_texts(content), *(_checked(note.labelled) for note in notes)], content)

    def reword(self, content: bytes, note: Note, text: str) -> bytes:
        lines = self.parse(content).lines
        lines[note.line - 1 : note.last_line] = [f"{_checked(text)}\n".encode()]
        return _join(_texts(b"".join(lines)), content)

    def tidy(self, content: bytes) -> bytes:
        return _join(_texts(content), content)

    def obstacle(self, content: bytes) -> str | None:
        if not is_utf8(content):
            return "it has a byte that is not UTF-8"
        text = content.decode("utf-8-sig").replace("\r\n", "\n").strip()
        is_regular = "\0" in text or text == _SEPARATOR.join(_texts(content))
        return None if is_regular else "it has a blank line or a space beside a §"
