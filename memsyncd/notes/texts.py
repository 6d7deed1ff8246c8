"""Merges the text of one note: prose by sentences, code by lines, and front matter by keys."""

import re
from itertools import pairwise
from typing import NamedTuple

from memsyncd.notes import bullets
from memsyncd.notes.diff3 import changed, merge_fields, merge_sequences
from memsyncd.notes.note import Kind
from memsyncd.notes.sequence import match
from memsyncd.notes.words import gist, unstyled

Three = tuple[str, str, str]

_PREFIX = re.compile(rf"[ \t]*(?:(?:{bullets.MARKER}|#{{1,6}})[ \t]+)?")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_FIELD = re.compile(r"^(?=[ \t]*[\w\"'.-]+[ \t]*:(?:\s|$)|---|\.\.\.)", re.MULTILINE)
_SENTENCE_END = re.compile(
    r"(?<!\b[a-z]\.[a-z])(?<!\betc)(?<!\bvs)(?<!\b[A-Z])[.!?][)\"'’”*_`]*(?=\s)|[。！？]+[」）]*"
)
_WORD = re.compile(r"(\s*)(\S+)")
_LONG_LINE = 60


class Shape(NamedTuple):
    prefix: str
    """The indent, and the bullet, number or heading's marks."""
    body: str
    """Its later lines have lost the indent that the prefix gave them."""

    @classmethod
    def of(cls, text: str) -> Shape:
        found = _PREFIX.match(text)
        prefix = found[0] if found else ""
        return cls(prefix, re.sub(rf"\n {{0,{len(prefix.expandtabs(4))}}}", "\n", text[len(prefix) :]))

    @property
    def text(self) -> str:
        indent = "" if "#" in self.prefix else " " * len(self.prefix.expandtabs(4))
        return self.prefix + re.sub(r"\n(?=[^\n])", "\n" + indent, self.body)


def merge_text(kind: Kind, texts: Three, layout: int, winner: int) -> tuple[str, bool]:
    """The text, and whether the sides conflict. `layout` and `winner` are places in `texts`."""
    if kind is Kind.FRONT_MATTER:
        base, ours, theirs = map(_fields, texts)
        fields, is_conflict = merge_fields(base, (ours, theirs), winner - 1)
        return "".join(fields.values()).removesuffix("\n"), is_conflict
    shapes = [Shape.of(text) for text in texts]
    prefix = changed(shapes[0].prefix, shapes[layout].prefix, shapes[3 - layout].prefix)
    if not shapes[layout].prefix.strip() or not prefix.strip():
        prefix = shapes[layout].prefix
    body, is_conflict = _merge_bodies(kind, (shapes[0].body, shapes[1].body, shapes[2].body), winner)
    if all(shape.prefix == prefix for shape in shapes) and not all(map(_is_regular, texts)):
        # Its later lines are not indented as the prefix suggests, so they are merged as they stand.
        whole, _ = _merge_bodies(kind, texts, winner)
        return whole, is_conflict
    return Shape(prefix, body).text, is_conflict


def added_lines(kind: Kind, old: str, new: str) -> str | None:
    """What is left of `new` without `old`, if that is lines which make sense without the others."""
    if kind not in (Kind.CODE, Kind.PARAGRAPH) or is_wrapped(new, kind):
        return None
    lines, before = new.split("\n"), old.split("\n")
    places = match([line.strip() for line in before], [line.strip() for line in lines])
    gone = set(places[1:-1] if kind is Kind.CODE else places)
    rest = [line for number, line in enumerate(lines) if number not in gone]
    return "\n".join(rest).strip("\n") if -1 not in places and len(lines) > len(before) else None


def _is_regular(text: str) -> bool:
    return Shape.of(text).text == text


def _fields(front_matter: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    for field in filter(None, _FIELD.split(front_matter + "\n")):
        name = field.partition(":")[0]
        while name in fields:
            name += " "
        fields[name] = field
    return fields


def _merge_bodies(kind: Kind, texts: Three, winner: int) -> tuple[str, bool]:
    base, ours, theirs = texts
    if base in (ours, theirs):
        return changed(*texts), False
    has_code = any(_FENCE.match(line) for text in texts for line in text.split("\n"))
    for tidied, reworded in ((ours, theirs), (theirs, ours)):
        if tidied.split() == base.split() and not has_code:
            return _rewrapped(reworded, base, tidied), False
    if kind in (Kind.ITEM, Kind.PARAGRAPH, Kind.CODE):
        wraps = any(is_wrapped(text, kind) for text in texts)
        old, mine, other = (_pieces(text, wraps) for text in texts)
        pieces, is_conflict = merge_sequences(old, (mine, other), _same, winner - 1)
        if not is_conflict:
            return _joined(pieces), False
    else:
        pieces = [f"\n{texts[winner]}"]
    was, mine_now, other_now = (unstyled(gist(text)) for text in texts)
    if not has_code and (was in (mine_now, other_now) or mine_now == other_now):
        return (theirs if mine_now == was else ours), False
    return _joined(pieces), True


def _rewrapped(text: str, base: str, like: str) -> str:
    """`like` is base with other spaces between its words. The words that `text` kept take those on."""
    words, old, new = (_WORD.findall(each) for each in (text, base, like))
    places = match([word for _, word in words], [word for _, word in old])
    is_unwrapped, pieces = "\n" not in like.strip() and "\n" in base.strip(), []
    for number, ((space, word), place) in enumerate(zip(words, places, strict=True)):
        if number and place > 0 and old[place][0] != new[place][0]:
            space = new[place][0]
        elif is_unwrapped and space.count("\n") == 1:
            space = " "
        pieces += [space, word]
    return "".join(pieces)


class _Piece(str):
    """A sentence, with the space before it."""

    __slots__ = ()


class _Line(_Piece):
    """A line of code, with the line break before it. Its spaces count."""

    __slots__ = ()


def _same(piece: str) -> str:
    return (
        piece.strip("\n").rstrip()
        if isinstance(piece, _Line)
        else " ".join(piece.replace("\n>", " ").removeprefix(" >").split())
    )


def _joined(pieces: list[str]) -> str:
    text = "".join(pieces)
    return text[1:] if text[:1] in ("\n", " ") else text


def is_wrapped(text: str, kind: Kind) -> bool:
    """Whether its line breaks fall inside sentences. Otherwise each line is a statement of its own."""
    lines = [line for line, is_code in _lines(text) if not is_code]
    is_prose = kind is Kind.ITEM or any(_SENTENCE_END.search(line + " ") for line in lines)
    return any(
        (is_prose or len(above) >= _LONG_LINE) and not _SENTENCE_END.search(above[-4:] + " ")
        for above, below in pairwise(lines)
        if above.strip() and (below.lstrip("> ")[:1].islower() or (kind is Kind.ITEM and below.strip()))
    )


def _lines(text: str) -> list[tuple[str, bool]]:
    """Each line, and whether it is code or a comment."""
    found, in_fence = [], False
    for line in text.split("\n"):
        is_fence = bool(_FENCE.match(line))
        found.append((line, in_fence or is_fence or line.lstrip().startswith(("<!--", "|"))))
        in_fence ^= is_fence
    return found


def _pieces(text: str, wraps: bool) -> list[str]:
    pieces: list[str] = []
    prose = ""

    def flush() -> None:
        last = len(prose.rstrip())
        ends = [found.end() for found in _SENTENCE_END.finditer(prose) if found.end() < last]
        pieces.extend(_Piece(prose[a:b]) for a, b in pairwise([0, *ends, len(prose)]) if a < b)

    for line, is_code in _lines(text):
        if is_code or not wraps or not line.strip():
            flush()
            prose = ""
        if is_code or not line.strip():
            pieces.append(_Line(f"\n{line}"))
        else:
            prose += f"\n{line}"
    flush()
    return pieces
