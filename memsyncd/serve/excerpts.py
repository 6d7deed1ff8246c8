"""Search results and ranges of lines, cut from the files as they are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import ranking
from memsyncd.index.history import Filter
from memsyncd.model import Key
from memsyncd.notes.document import BOM
from memsyncd.notes.words import gist
from memsyncd.serve.access import Access

_LONGEST_EXCERPT = 700
_LONGEST_RANGE = 20_000


class Excerpt(NamedTuple):
    key: Key
    first: int
    last: int
    text: str
    day: str = ""


def lines_of(content: bytes | None) -> list[bytes]:
    return (content or b"").removeprefix(BOM).splitlines()


def _text(lines: list[bytes]) -> str:
    return b"\n".join(lines).decode(errors="replace")


def search(access: Access, query: str, wanted: Filter, limit: int) -> Iterator[Excerpt]:
    """A hit that its file no longer bears out is dropped, so the index never gives away an old text."""
    read: dict[str, list[bytes]] = {}
    for hit in ranking.search(access.session.index, query, wanted, limit=limit, for_agent=True):
        with suppress(Refused):
            lines = read[hit.key] = read.get(hit.key) or lines_of(access.read(hit.key))
            if hit.line and gist(text := _text(lines[hit.line - 1 : hit.last_line])) == gist(hit.text):
                yield _around(Excerpt(hit.key, hit.line, hit.last_line, text, hit.day), query)


def _around(excerpt: Excerpt, query: str) -> Excerpt:
    """Of a long note, the stretch around the query's longest word that it has."""
    text = excerpt.text
    if len(text) <= _LONGEST_EXCERPT:
        return excerpt
    stems = (word[: max(4, len(word) - 3)] for word in sorted(query.split(), key=len, reverse=True))
    found = next(filter(None, (re.search(re.escape(stem), text, re.IGNORECASE) for stem in stems)), None)
    start = max(0, min((found.start() if found else 0) - _LONGEST_EXCERPT // 3, len(text) - _LONGEST_EXCERPT))
    first, piece = excerpt.first + text.count("\n", 0, start), text[start : start + _LONGEST_EXCERPT]
    return excerpt._replace(first=first, last=first + piece.count("\n"), text=piece)


def line_range(access: Access, key: Key, first: int, count: int | None) -> tuple[Excerpt, int] | None:
    """With the file's number of lines. None if it is missing. It stops early at a whole line when long."""
    if (content := access.read(key)) is None:
        return None
    lines, taken, size = lines_of(content), list[bytes](), 0
    for line in lines[first - 1 : count and first - 1 + count]:
        if taken and (size + len(line)) > _LONGEST_RANGE:
            break
        taken.append(line)
        size += len(line) + 1
    return Excerpt(key, first, first + len(taken) - 1, _text(taken)), len(lines)
