"""Markdown memory: plain, or with AIClaw's dated bullets."""

import re
from functools import lru_cache
from itertools import pairwise

from memsyncd.errors import Refused
from memsyncd.notes import bullets, markdown, spacing
from memsyncd.notes.document import DATED, NOTE_DEPTH, Document, Kind, gist, title_of
from memsyncd.notes.format import Format, NewNote, text_only, without
from memsyncd.notes.lines import Lines, Placed, Versions
from memsyncd.notes.merge import Merge
from memsyncd.notes.note import Note
from memsyncd.notes.policy import Merged, Policy
from memsyncd.notes.typed import over_lines

_BULLET = re.compile(rf"^ {{0,3}}(?:({bullets.SIGN})|({bullets.NUMBER}))[ \t]", re.MULTILINE)
_OPENING = re.compile(rb" *(?:(`{3,}|~{3,})|<!--)")
_BARE_BULLET = re.compile(rf"\s*{bullets.MARKER}?\s*(?:{DATED.pattern.strip()})?\s*".encode())


# One write looks at the same two or three versions again and again.
@lru_cache(3)
def _document(content: bytes, dated: bool) -> Document:
    return markdown.parse(text_only(content), dated=dated)


@lru_cache(3)
def _notes(content: bytes, dated: bool) -> list[Note]:
    document = _document(content, dated)
    notes: list[Note] = []
    sections = {-1: ""}
    for number, block in enumerate(document.blocks):
        kind, start, end, depth, parent = block
        text, section = document.text(block), sections[parent]
        title = kind is Kind.HEADING and title_of(text)
        sections[number] = f"{section} > {title}" if section and title else title or section
        notes.append(Note(number, kind, text, gist(text), section, start + 1, end, depth, parent))
    return notes


def forget_parsed() -> None:
    _document.cache_clear()
    _notes.cache_clear()


class Markdown(Format):
    def __init__(self, *, dated: bool = False) -> None:
        self._dated = dated

    def _parse(self, content: bytes) -> Document:
        return _document(content, self._dated)

    def notes(self, content: bytes) -> list[Note]:
        return _notes(content, self._dated)

    def _merge(self, base: bytes, ours: bytes, theirs: bytes, policy: Policy) -> Merged:
        merge = Merge(self._parse(base), self._parse(ours), self._parse(theirs), policy)
        return Merged(spacing.join(merge.lines(), merge.versions), tuple(merge.conflicts))

    def add(self, content: bytes, *notes: NewNote) -> bytes:
        document = self._parse(content)
        items = [block for block in document.blocks if block.kind is Kind.ITEM and block.depth == NOTE_DEPTH]
        in_list = bool(items) and all(
            block.depth > NOTE_DEPTH for block in document.blocks if block.start > items[-1].start
        )
        followers = [below for above, below in pairwise(items) if above.parent == below.parent]
        loose = bool(followers) and not document.lines[followers[-1].start - 1].strip()
        last = document.lines[-1] if document.lines else b"\n"
        item, after_text = document.text(items[-1]) if items else "", bool(last.strip())
        pieces = ["\n" * (last[-1:] not in b"\r\n")]
        for note in notes:
            text, is_item = note.labelled, self._dated or not note.is_block
            if is_item:
                marker = self._marker(item, in_list)
                text = text.removeprefix(marker) if marker[0].isdigit() else text
                date = f"({note.time:%Y-%m-%d}) " if self._dated and not DATED.match(text) else ""
                item = text = marker + date + re.sub(r"\n(?=[^\n])", "\n" + " " * len(marker), text)
            pieces.append("\n" * (after_text and (loose or not (in_list and is_item))) + text + "\n")
            in_list, after_text = is_item, True
        result = content + "".join(pieces).encode().replace(b"\n", document.newline)
        if len(self._parse(result).blocks) <= len(document.blocks):
            raise Refused(
                "the file ends inside a code block or comment that is never closed", "close it first"
            )
        return result

    def closed(self, content: bytes) -> bytes:
        document = self._parse(content)
        opening = document.blocks and _OPENING.match(document.lines[document.blocks[-1].start])
        if not opening or len(self._parse(content + b"\n\n- x").blocks) > len(document.blocks):
            return content
        return (
            content
            + document.newline * (content[-1:] not in b"\r\n")
            + (opening[1] or b"-->")
            + document.newline
        )

    def _marker(self, last_item: str, in_list: bool) -> str:
        found = None if self._dated else _BULLET.search(last_item)
        if found and found[2] and in_list:
            return f"{min(int(found[2][:-1]) + 1, 10**9 - 1)}{found[2][-1]} "
        return f"{(found and found[1]) or '-'} "

    def reword(self, content: bytes, note: Note, text: str) -> bytes:
        document = self._parse(content)
        last = document.lines[note.last_line - 1]
        old = document.lines[note.line - 1 : note.last_line]
        new = over_lines(old, text, document.newline, None) + last[len(last.rstrip(b"\r\n")) :]
        return b"".join(
            [document.bom, *document.lines[: note.line - 1], new, *document.lines[note.last_line :]]
        )

    def remove(self, content: bytes, notes: list[Note]) -> bytes:
        lines, gone = Lines(self._parse(content)), {note.number for note in notes}
        kept = [Placed(lines.raw(n), -1, n, -1) for n in range(len(lines)) if lines.blocks[n] not in gone]
        return spacing.join(kept, Versions(lines, lines, lines))

    def erase(self, content: bytes, pattern: re.Pattern[bytes]) -> bytes:
        """A line that is left with nothing but its bullet goes too."""
        kept = []
        for line in pattern.sub(b"\0", text_only(content)).splitlines(keepends=True):
            rest = line.replace(b"\0", b"")
            if rest == line or not _BARE_BULLET.fullmatch(rest):
                kept.append(rest)
        return without(b"".join(kept), pattern)
