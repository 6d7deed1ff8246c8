"""Edits one member of a JSON file of settings, and leaves every other byte, comments included."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()

Path = Sequence[str | int]


class _Child(NamedTuple):
    name: str | int
    start: int
    value: int
    end: int


def _bare(text: str) -> str:
    """With spaces for the comments, so that every offset holds."""
    return _COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)


def loads(text: str) -> Any:
    return json.loads(_bare(text))


def _skip(bare: str, at: int) -> int:
    found = _SPACE.match(bare, at)
    return found.end() if found else at


def _children(bare: str, opening: int) -> list[_Child]:
    found: list[_Child] = []
    at = _skip(bare, opening + 1)
    while bare[at] not in "]}":
        name: str | int = len(found)
        value = at
        if bare[opening] == "{":
            name, value = _DECODER.raw_decode(bare, at)
            value = _skip(bare, _skip(bare, value) + 1)
        found.append(_Child(name, at, value, end := _DECODER.raw_decode(bare, value)[1]))
        at = _skip(bare, end)
        at = _skip(bare, at + (bare[at] == ","))
    return found


def _opening(bare: str, path: Path) -> int:
    at = _skip(bare, 0)
    for name in path:
        at = {child.name: child.value for child in _children(bare, at)}[name]
    return at


def is_blank(text: str, path: Path) -> bool:
    """Whether that object or array holds nothing, not even a comment."""
    return text[_skip(text, _opening(_bare(text), path) + 1)] in "]}"


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def append(text: str, path: Path, name: str | None, value: Any) -> str:
    """To the object or, with no name, the array at that path."""
    bare, newline = _bare(text), "\r\n" if "\r\n" in text else "\n"
    opening = _opening(bare, path)
    children, outer = _children(bare, opening), _indent(text, opening)
    step = found[1] if (found := re.search(r'\n([ \t]+)"', bare)) else "  "
    member = ("" if name is None else f"{json.dumps(name)}: ") + json.dumps(value, indent=step)
    body = f"\n{member}".replace("\n", newline + outer + step)
    if not children:
        closes_at_once = bare[opening + 1] in "]}"
        return text[: opening + 1] + body + (newline + outer if closes_at_once else "") + text[opening + 1 :]
    end = children[-1].end
    remark = re.match(r"[ \t]*//[^\r\n]*", text[end:])
    after = end + (remark.end() if remark else 0)
    return f"{text[:end]},{text[end:after]}{body}{text[after:]}"


def remove(text: str, path: Path) -> str:
    bare = _bare(text)
    opening = _opening(bare, path[:-1])
    children = _children(bare, opening)
    place = max(n for n, child in enumerate(children) if child.name == path[-1])
    start, end = len(text[: children[place].start].rstrip()), children[place].end
    if place + 1 < len(children):
        comma = _skip(bare, end)
        return text[:start] + text[end:comma] + text[comma + 1 :]
    rest = text[end:]
    after_remark = bare[start - 1] != text[start - 1] and "//" in text[text.rfind("\n", 0, start) + 1 : start]
    if after_remark and not re.match(r"\s*\n", rest):
        rest = "\n" + rest  # What followed would become part of the comment before it.
    if place:
        comma = _skip(bare, children[place - 1].end)
        return text[:comma] + text[comma + 1 : start] + rest
    is_empty = start == opening + 1 and rest.lstrip()[0] in "]}"
    return text[:start] + (rest.lstrip() if is_empty else rest)
