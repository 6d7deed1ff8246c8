"""Memory files as an agent sees them: outlines that it reads, changes and writes back in some layout.

This reads only what it writes, and shares no code with memsync, so that it can judge what memsync wrote.
"""

import re
import textwrap
from dataclasses import dataclass, field
from typing import NamedTuple

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
_LINE = re.compile(r"(?P<heading>#+) |(?P<indent> *)(?:[-*+]|\d+\.) |(?P<row>\|)")


class Layout(NamedTuple):
    width: int = 60
    bullet: str = "-"
    """A sign, or "1." for numbers."""
    is_padded: bool = False
    is_loose: bool = False


LAYOUTS = [
    Layout(width, bullet, is_padded=width > 60, is_loose=width == 45)
    for width in (30, 45, 60, 10_000)
    for bullet in ("-", "*", "1.")
]


@dataclass(eq=False)
class Part:
    """A file, heading, table, row or item."""

    kind: str
    text: str = ""
    parts: list = field(default_factory=list)

    def walk(self):
        """Each part below it, with its parent."""
        for part in self.parts:
            yield part, self
            yield from part.walk()


def word(chance):
    return "".join(chance.choices(_SYLLABLES, k=4))


def sentence(chance):
    return f"The {word(chance)} {word(chance)} needs {word(chance)} {word(chance)} on {word(chance)}."


def sentences(text):
    return re.findall(r"[^.|]+\.", text.replace(". ", "."))


def read(text):
    front = re.match(r"(?s)---\n.*?\n---\n", text)
    root = Part("file", front[0] if front else "")
    above, last = [(-1, root)], None
    for line in filter(str.strip, text[len(root.text) :].split("\n")):
        found = _LINE.match(line)
        if not found:
            last.text += " " + line.strip()
            continue
        if found["row"]:
            cells = [cell.strip() for cell in line.strip("|").split("|")]
            if not cells[0].strip("-"):
                continue
            depth, last = (10, Part("table")) if cells[0] == "Fact" else (11, Part("row", cells[0]))
        elif found["heading"]:
            depth, last = len(found["heading"]), Part("heading", line)
        else:
            depth, last = 10 + len(found["indent"]), Part("item", line[found.end() :])
        while above[-1][0] >= depth:
            above.pop()
        above[-1][1].parts.append(last)
        above.append((depth, last))
    return root


def render(root, layout):
    return (root.text + "\n".join(_lines(root, layout, ""))).lstrip("\n").rstrip("\n") + "\n"


def _lines(parent, layout, indent):
    previous = None
    for number, part in enumerate(parent.parts, 1):
        if not indent and (layout.is_loose or not previous == part.kind == "item"):
            yield ""
        previous = part.kind
        if part.kind == "heading":
            yield part.text
            yield from _lines(part, layout, "")
        elif part.kind == "table":
            width = (
                max(len(row.text) for row in [Part("row", "Fact"), *part.parts]) if layout.is_padded else 0
            )
            cells = [("Fact", "State"), ("-" * max(width, 3), "---"), *((r.text, "ok") for r in part.parts)]
            yield from (f"| {first:{width or 1}} | {second} |" for first, second in cells)
        else:
            marker = indent + (f"{number}. " if layout.bullet == "1." else f"{layout.bullet} ")
            inner = " " * len(marker)
            yield from textwrap.wrap(
                part.text,
                layout.width,
                initial_indent=marker,
                subsequent_indent=inner,
                break_long_words=False,
            )
            yield from _lines(part, layout, inner)
