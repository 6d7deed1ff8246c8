"""Cuts one statement out of a note that holds several, and leaves the others as they are written."""

import re
from itertools import pairwise

from memsyncd.notes import likeness
from memsyncd.notes.note import Kind, Note
from memsyncd.notes.texts import Shape, is_wrapped
from memsyncd.notes.words import gist

_SENTENCE_GAP = re.compile(r"(?<=[.!?])\s+(?:> )?|(?<=[。！？])(?=.)")
_CLAUSE_GAP = re.compile(r"(?:[,;]|\s[—–-])\s+(?:(?:and|but|also)\s+)?|\s+(?:and|but)\s+|[、；]")
_LINE_GAP = re.compile(r"\n")
_SAME = 0.6


def without_statement(text: str, unwanted: str) -> str | None:
    """None unless some lines, sentences or clauses say just that, and others remain."""
    prefix, body = Shape.of(text)
    terms = likeness.substance(unwanted)
    gaps = (
        [_SENTENCE_GAP, _CLAUSE_GAP]
        if is_wrapped(body, Kind.ITEM if prefix else Kind.PARAGRAPH)
        else [_LINE_GAP, _SENTENCE_GAP, _CLAUSE_GAP]
    )
    rest = _cut(body, terms, gaps)
    if not rest or rest == body or unwanted.casefold() in gist(rest).casefold():
        return None
    return Shape(prefix, rest).text


def _cut(text: str, terms: likeness.Terms, gaps: list[re.Pattern[str]]) -> str:
    own = likeness.substance(text)
    if not own & terms:
        return text
    if not gaps or own <= terms:
        is_about_it = len(own & terms) >= _SAME * len(own) and 3 * len(own & terms) >= min(len(terms), 6)
        return "" if is_about_it else text
    edges = [(0, 0), *(found.span() for found in gaps[0].finditer(text)), (len(text), len(text))]
    kept = ""
    for (gap, start), (end, _) in pairwise(edges):
        if part := _cut(text[start:end], terms, gaps[1:]):
            kept += text[gap:start] + part if kept else part
    stop = (
        text[-1:]
        if kept and text[-1:] in ".!?。" and kept[-1:] not in ".!?。" and gaps[0] is _CLAUSE_GAP
        else ""
    )
    return kept + stop


def without_lines(note: Note, folded: str) -> str | None:
    """For a paragraph each of whose lines is a statement of its own: the lines that lack that text."""
    lines = note.text.split("\n")
    kept = [line for line in lines if folded not in gist(line).casefold()]
    is_lined = note.kind is Kind.PARAGRAPH and not is_wrapped(note.text, note.kind) and not note.identity
    return "\n".join(kept).strip("\n") if is_lined and 0 < len(kept) < len(lines) else None
