"""Finds the notes of a Markdown file. The original bytes are sliced, never rendered back."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import pyromark

from memsyncd.notes import bullets
from memsyncd.notes.document import BOM, Document
from memsyncd.notes.note import LABEL_DEPTH, NOTE_DEPTH, Kind, Note
from memsyncd.notes.words import DATED, STAMP, gist, title_of

# The parser sees a stand-in with the same lines. It is ASCII, so any bytes parse and offsets are exact.
# It has no brackets, so a link definition is a paragraph and no line goes unreported.
_STAND_IN = bytes(
    byte
    if byte in b"\t\n" or (32 <= byte < 127 and byte not in b"[]&")
    else ord(" " if byte in b"\v\f" else "x")
    for byte in range(256)
)
_LONE_TAG = re.compile(rb"^([ \t]*)</?[A-Za-z][\w-]*(?:[ \t][^<>\n]*|/)?>[ \t]*$", re.MULTILINE)
_NOT_A_COMMENT = re.compile(rb"<(?!!--)")
_FRONT_MATTER = re.compile(rb"---[ \t]*\n(?=[\w\"'-]+[ \t]*:).*?\n(?:---|\.\.\.)[ \t]*\n", re.DOTALL)
_METADATA = re.compile(rb"\s*<!--\s*(?:openclaw-|(?:observed|status|trigger|importance)\s*:)")
_DATED_BULLET = re.compile(rf"{bullets.MARKER}\s+{DATED.pattern}".encode())
_LABEL = re.compile(r"[:：][*_]*$|^(\*\*|__)[^*_]+\1$")
_LED = Kind.ITEM, Kind.CODE
"""What a label leads into."""
_RULE_DEPTH = 7
_LEAVES = {
    "Paragraph": Kind.PARAGRAPH,
    "BlockQuote": Kind.PARAGRAPH,
    "HtmlBlock": Kind.PARAGRAPH,
    "CodeBlock": Kind.CODE,
    "Heading": Kind.HEADING,
    "TableHead": Kind.TABLE_HEAD,
    "TableRow": Kind.ROW,
}

Start = tuple[int, Kind, int]
"""A block's first line, kind and depth."""


def parse(content: bytes, *, dated: bool = False) -> Document:
    """Every line that is not blank is in one note."""
    body = content.removeprefix(BOM)
    lines = body.splitlines(keepends=True)
    starts = _attach_metadata(list(_starts(_stand_in(body))), lines)
    return Document(content, lines, _notes(_attach_to_dated(starts, lines) if dated else starts, lines))


def _attach_to_dated(starts: list[Start], lines: list[bytes]) -> list[Start]:
    """AIClaw does not indent the later lines of a note, so its note runs to the next bullet or heading."""
    kept: list[Start] = []
    for start in starts:
        in_note = kept and _DATED_BULLET.match(lines[kept[-1][0]])
        if (
            not in_note
            or lines[start[0]].lstrip().startswith((b"- ", b"* "))
            or start[1] is Kind.HEADING
            or _DATED_BULLET.match(lines[start[0]])
        ):
            kept.append(start)
    return kept


def _stand_in(content: bytes) -> bytes:
    text = (content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n").replace("•".encode(), b"-")
    text = text.translate(_STAND_IN)
    if b"<" in text:
        # As HTML, a tag such as <memory> would swallow every note down to the next blank line.
        text = _NOT_A_COMMENT.sub(b"x", _LONE_TAG.sub(rb"\1___", text))
    return text


def _starts(text: bytes) -> Iterator[Start]:
    if front := _FRONT_MATTER.match(text):
        yield 0, Kind.FRONT_MATTER, 0
        text = b"\n" * front[0].count(b"\n") + text[front.end() :]
    ends = list(accumulate([len(line) + 1 for line in text.split(b"\n")]))
    line, last = 0, -1
    for offset, kind, depth in _openings(text.decode()):
        while ends[line] <= offset:
            line += 1
        if line > last:
            yield line, kind, depth
            last = line


def _openings(text: str) -> Iterator[tuple[int, Kind, int]]:
    nesting, leaf_end, resumed = 0, 0, False
    event: Any
    for event, span in pyromark.events_with_range(text, options=pyromark.Options.ENABLE_TABLES):
        start = span["start"]
        if event == {"End": "Item"}:
            nesting, resumed = nesting - 1, True
        if start < leaf_end:
            continue
        tag = event.get("Start") if type(event) is dict else None
        if tag == "Item":
            yield _first_mark(text, start), Kind.ITEM, NOTE_DEPTH + nesting
            nesting, resumed = nesting + 1, False
        elif event == "Rule" and not nesting:
            yield start, Kind.RULE, _RULE_DEPTH
        elif tag and (kind := _LEAVES.get(tag if type(tag) is str else next(iter(tag)))):
            leaf_end = span["end"]
            # What an item holds is part of its note, unless a nested list came between.
            if not nesting or resumed:
                yield _leaf(text[start:leaf_end], start, kind, tag, nesting)


def _first_mark(text: str, offset: int) -> int:
    """With tabs, the parser places an item's start in the white space before it."""
    while text[offset] in " \t\n":
        offset += 1
    return offset


def _leaf(source: str, start: int, kind: Kind, tag: Any, nesting: int) -> tuple[int, Kind, int]:
    depth = NOTE_DEPTH + nesting
    if kind is Kind.HEADING:
        # Several lines above a "---" are an entry and its separator, whatever Markdown makes of them.
        if nesting or source.count("\n") > 2:
            return start, Kind.PARAGRAPH, depth
        return start, kind, int(tag["Heading"]["level"][1])
    if kind is Kind.CODE and tag["CodeBlock"] == "Indented":
        return start, Kind.PARAGRAPH, depth
    return start, kind, depth + (kind is Kind.ROW)


def _attach_metadata(starts: list[Start], lines: list[bytes]) -> list[Start]:
    """OpenClaw writes a bullet's metadata as comments above it, and they are one note."""
    joined: list[Start] = []
    for line, kind, depth in starts:
        while kind is Kind.ITEM and joined and joined[-1][1] is Kind.PARAGRAPH:
            if not (_METADATA.match(lines[joined[-1][0]]) and lines[line - 1].strip()):
                break
            line = joined.pop()[0]
        joined.append((line, kind, depth))
    return joined


def _notes(starts: list[Start], lines: list[bytes]) -> list[Note]:
    notes: list[Note] = []
    above, sections = [-1], {-1: ""}
    starts = [start for start in starts if lines[start[0]].strip()]
    for number, (start, kind, depth) in enumerate(starts):
        end, next_kind, next_depth = starts[number + 1] if number + 1 < len(starts) else (len(lines), kind, 0)
        while not lines[end - 1].strip():
            end -= 1
        if kind is Kind.RULE and next_kind is Kind.HEADING:
            depth = next_depth
        while len(above) > 1 and _ends(notes[above[-1]], kind, depth):
            above.pop()
        text = b"\n".join([line.rstrip() for line in lines[start:end]]).decode(errors="replace")
        words, section = gist(text) if kind is Kind.ITEM else _words(text, kind), sections[above[-1]]
        is_label = (
            kind is Kind.PARAGRAPH and depth == NOTE_DEPTH and next_kind in _LED and _LABEL.search(words)
        )
        depth = LABEL_DEPTH if is_label else depth
        notes.append(Note(number, kind, text, words, section, start + 1, end, depth, above[-1]))
        if is_label or kind in (Kind.ITEM, Kind.HEADING, Kind.TABLE_HEAD):
            above.append(number)
            sections[number] = " > ".join(filter(None, (section, words))) if kind is Kind.HEADING else section
    return notes


def _ends(outer: Note, kind: Kind, depth: int) -> bool:
    """Whether a note of that kind and depth no longer stands under the outer one."""
    return outer.depth >= depth or (outer.depth == LABEL_DEPTH and depth == NOTE_DEPTH and kind not in _LED)


def _words(text: str, kind: Kind) -> str:
    match kind:
        case Kind.HEADING:
            return " ".join(title_of(text).split())
        case Kind.TABLE_HEAD | Kind.ROW:
            cells = text.partition("\n")[0].strip().removeprefix("|").removesuffix("|")
            return gist(f"|{cells}|")
        case Kind.RULE if "<" not in text:
            return "---"
        case Kind.FRONT_MATTER:
            return gist("\n".join(line for line in text.split("\n") if not STAMP.fullmatch(line)))
    return gist(text)
