"""What a note says, apart from how it is laid out."""

import re

from memsyncd.model import CATEGORIES
from memsyncd.notes import bullets

DATED = re.compile(r"\(\d{4}-\d\d-\d\d\) ")
"""How AIClaw begins a note."""
CATEGORY = re.compile(rf"\[({'|'.join(CATEGORIES)})\] ")
STAMP = re.compile(
    r"(?i)\W*(?:last[ _-]?)?(?:modified|updated)(?:[ _]?(?:at|on))?\W*(\d{4}-\d\d-\d\d[\d:.TZ+ -]*)\W*"
)
"""A line that every write renews."""
UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
"""The characters of the scripts that put no space between words."""

_MARKER = re.compile(rf"\s*{bullets.MARKER}\s+")
_TIME_OF_DAY = re.compile(r"^(?:[\[(]\d\d?:\d\d[\])]|\d\d?:\d\d(?: ?[-–—]|:))\s+")
_WORDS = re.compile(r"[^\s.,;:!?*`\"']+")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_UNSPACED_WRAP = rf"(?<=[{UNSPACED}])\n[ \t]*(?=[{UNSPACED}])"


def title_of(heading: str) -> str:
    """A # that ends a word, as in C#, is part of the title."""
    return re.sub(r"(?:^|\s)#+$", "", heading.partition("\n")[0].strip().lstrip("#")).strip()


def gist(text: str) -> str:
    """A note's words: without its bullet, its comments, its wrapping or its padding."""
    if "<!--" in text:
        text = _COMMENT.sub("", text).strip() or text
    if marker := _MARKER.match(text):
        text = text[marker.end() :]
    elif (text := text.lstrip()).startswith("|"):
        text = re.sub(r"(?<!\\)\|", " | ", text)
    elif text.startswith(">"):
        text = re.sub(r"\n[ >]*", "\n", text)
    if "\n" in text and not text.isascii():
        text = re.sub(_UNSPACED_WRAP, "", text)
    return " ".join(text.split())


def unstyled(words: str) -> str:
    """Equal for words that a formatter has only given other marks of emphasis, or escapes."""
    return re.sub(r"\\(?=\W|_)|(?<![^\W_])[*_]+(?=[\w`])|(?<=\S)[*_]+(?![^\W_])", "", words)


def essence(text: str) -> str:
    """Equal for two notes that say the same, whatever their letter case, category or date of writing."""
    said = gist(text).casefold()
    said = said[date.end() :] if (date := DATED.match(said)) else said
    return said[label.end() :] if (label := CATEGORY.match(said)) else said


def bare_essence(said: str) -> str:
    """For a text that has no bullet, in which a leading number is part of what it says."""
    return essence(f"- {said}")


def untimed(text: str) -> str:
    """Without the time of day that a daily note may begin with."""
    return _TIME_OF_DAY.sub("", text, count=1)


def theme(text: str) -> str:
    """Equal for two notes that differ only in their time of day, punctuation or articles."""
    words = _WORDS.findall(re.sub(r"^\d\d?:\d\d ", "", untimed(essence(text))))
    return " ".join(word for word in words if word not in ("a", "an", "the"))


def endings(text: str) -> list[str]:
    """A note, and what follows each of its first colons. A promoted note is led by its old headings."""
    parts = text.split(": ", 8)
    return [": ".join(parts[start:]) for start in range(len(parts))]


def unmarked(words: str) -> str:
    return re.sub(r"[*_`]", "", words)
