"""Tells when two notes say the same, or give one thing two values. It would rather miss than cry wolf."""

import re
from operator import ne

from memsyncd.notes.likeness import label
from memsyncd.notes.values import NUMBER
from memsyncd.notes.words import essence

_FEWEST_WORDS = 3
_LONG = 50
_SETTING = re.compile(r"[*_]*[^\W\d][\w -]{1,30}[*_]*:[*_]*(?: \S{1,20}){1,3}")
"""A name and a short value."""
_ORDINAL = re.compile(
    r"(?i)(?:\b(?:phase|step|stage|part|day|week|sprint|issue|pr|adr|option|level|tier|item|note|topic|task|p)"
    r"[ -]?|[#\[(]|^\W*|フェーズ)\d|\d{4}-\d\d"
)
"""A number that tells two things apart, and is no value."""


def shapes_of(text: str, place: str) -> list[str]:
    """Two notes with a shape in common are worth comparing. `place` is its file and section."""
    words = essence(text)
    if text.lstrip().startswith(("```", "~~~", "<!--")) or words.rstrip("*_").endswith((":", "：")):
        return []
    shapes = []
    if len(words.split()) >= _FEWEST_WORDS or (len(words) > 10 and not words.isascii()):
        shapes.append(NUMBER.sub("0", words).rstrip("."))
    if _SETTING.fullmatch(words) and (name := label(words)):
        shapes.append(f"{place} {name}")
    return shapes


def is_duplicate(one: str, other: str) -> bool:
    return essence(one).rstrip(".") == essence(other).rstrip(".")


def stands_alone(text: str, sections: tuple[str, str]) -> bool:
    """Whether it means the same in both. A short or nested note takes its meaning from above."""
    if text[:1].isspace() or text.startswith("|"):
        return False
    is_in_log = any(character.isdigit() for character in "".join(sections))
    return sections[0] == sections[1] or not all(sections) or (len(essence(text)) >= _LONG and not is_in_log)


def disagree(one: str, other: str) -> bool:
    """For two notes of one shape."""
    numbers = [NUMBER.findall(essence(text)) for text in (one, other)]
    return sum(map(ne, *numbers, strict=False)) <= 1 and not _ORDINAL.search(essence(one))
