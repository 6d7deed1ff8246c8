"""Markdown memory: plain, or with AIClaw's dated bullets."""

import re
from functools import lru_cache
from itertools import pairwise

from memsyncd.errors import Refused
from memsyncd.notes import bullets, markdown
from memsyncd.notes.document import Document, Placed, Versions
from memsyncd.notes.format import Format, NewNote, text_only, without
from memsyncd.notes.note import NOTE_DEPTH, Kind, Note
from memsyncd.notes.typed import over_lines
from memsyncd.notes.words import DATED

_SIGN = re.compile(rf"^ {{0,3}}({bullets.SIGN})[ \t]", re.MULTILINE)
_PREFIX = re.compile(rf"^[ \t]*{bullets.MARKER}(?:[ \t]+|$)", re.MULTILINE)
_OPENING = re.compile(rb" *(?:(`{3,}|~{3,})|<!--)")
_BARE_BULLET = re.compile(rf"\s*{bullets.MARKER}?\s*(?:{DATED.pattern.strip()})?\s*".encode())


# One write looks at the same two or three versions again and again.
@lru_cache(4)
def _document(content: bytes, dated: bool) -> Document:
    return markdown.parse(text_only(content), dated=dated)


def forget_parsed() -> None:
    _document.cache_clear()


def _is_next_step(notes: list[Note], text: str) -> bool:
    last = re.match(r"(\d{1,9})([.)] )", notes[-1].text) if notes else None
    return bool(last and text.startswith(f"{int(last[1]) + 1}{last[2]}"))


class Markdown(Format):
    def __init__(self, *, dated: bool = False) -> None:
        self._dated = dated

    def parse(self, content: bytes) -> Document:
        return _document(content, self._dated)

    def print(self, placed: list[Placed], versions: Versions) -> bytes:
        from memsyncd.notes import nesting, spacing

        return spacing.join(placed, nesting.fitted(placed), versions)

    def add(self, content: bytes, *notes: NewNote) -> bytes:
        """A note continues a numbered list only if it comes with the next number."""
        document = self.parse(content)
        items = [note for note in document.notes if note.kind is Kind.ITEM and note.depth == NOTE_DEPTH]
        sign = _SIGN.search(items[-1].text) if items else None
        in_list = bool(sign) and all(n.depth > NOTE_DEPTH for n in document.notes[items[-1].number + 1 :])
        followers = [below for above, below in pairwise(items) if above.parent == below.parent]
        loose = bool(followers and document.gap_above(followers[-1].number))
        last = document.lines[-1] if document.lines else b"\n"
        marker, after_text = f"{sign[1]} " if sign and not self._dated else "- ", bool(last.strip())
        pieces = [] if last.endswith((b"\r", b"\n")) else ["\n"]
        for note in notes:
            text, is_item = note.labelled, self._dated or not note.is_block
            if is_item and len(notes) == 1 and not self._dated and _is_next_step(document.notes, text):
                pieces.append(re.sub(r"\n(?=[^\n])", "\n   ", text) + "\n")
                continue
            if is_item:
                date = f"({note.time:%Y-%m-%d}) " if self._dated and not DATED.match(text) else ""
                text = marker + date + re.sub(r"\n(?=[^\n])", "\n  ", text)
            is_apart = after_text and (loose or not (in_list and is_item))
            pieces.append(f"\n{text}\n" if is_apart else f"{text}\n")
            in_list, after_text = is_item, True
        result = content + "".join(pieces).encode().replace(b"\n", document.newline)
        if len(self.notes(result)) <= len(document.notes):
            raise Refused(
                "the file ends inside a code block or comment that is never closed", "close it first"
            )
        return result

    def closed(self, content: bytes) -> bytes:
        document = self.parse(content)
        opening = document.notes and _OPENING.match(document.lines[document.notes[-1].line - 1])
        if not opening or len(self.parse(content + b"\n\n- x").notes) > len(document.notes):
            return content
        return (
            content
            + document.newline * (content[-1:] not in b"\r\n")
            + (opening[1] or b"-->")
            + document.newline
        )

    def reword(self, content: bytes, note: Note, text: str) -> bytes:
        document = self.parse(content)
        if note.kind is Kind.ITEM and not _PREFIX.search(text) and (prefix := _PREFIX.search(note.text)):
            # Without its bullet it would become part of the note above.
            text = prefix[0] + re.sub(r"\n(?=[^\n])", "\n" + " " * len(prefix[0]), text.strip())
        last = document.lines[note.last_line - 1]
        old = document.lines[note.line - 1 : note.last_line]
        new = over_lines(old, text, document.newline, None) + last[len(last.rstrip(b"\r\n")) :]
        return b"".join(
            [document.bom, *document.lines[: note.line - 1], new, *document.lines[note.last_line :]]
        )

    def erase(self, content: bytes, pattern: re.Pattern[bytes]) -> bytes:
        """A line that is left with nothing but its bullet goes too."""
        kept = []
        for line in pattern.sub(b"\0", text_only(content)).splitlines(keepends=True):
            rest = line.replace(b"\0", b"")
            if rest == line or not _BARE_BULLET.fullmatch(rest):
                kept.append(rest)
        return without(b"".join(kept), pattern)
