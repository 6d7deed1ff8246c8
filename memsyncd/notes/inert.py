"""Makes a note's text unable to act on the screen that shows it, or to hide from it."""

import re

# Control characters, the marks that reorder text, and bytes that are not UTF-8.
_UNSAFE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A flag is spelt in a few tag characters, and emoji and scripts use up to two joiners or selectors in a row.
_HIDDEN = (
    "(\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{4,6}\U000e007f)"
    "|[\U000e0000-\U000e007f\u202d\u202e]+"
    "|[\u180e\u200b-\u200d\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]{3,}"
)


def hidden_runs(text: str) -> list[str]:
    """The characters that a model reads and a person cannot see."""
    return [found[0] for found in re.finditer(_HIDDEN, text) if not found[1]]


def without_hidden(text: str) -> str:
    text = re.sub("([\u202d\u202e][^\u202a-\u202c\n]*)\u202c", r"\1", text)  # What ends an override.
    return re.sub(_HIDDEN, lambda found: found[1] or "", text)


def revealed(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(_HIDDEN, lambda found: found[1] or "".join(f"<U+{ord(c):04X}>" for c in found[0]), text)


def safe(text: str) -> str:
    return revealed(_UNSAFE.sub(lambda found: ascii(found[0])[1:-1].replace("\\udc", "\\x"), text))


def lines_safe(text: str) -> str:
    return "\n".join(map(safe, text.split("\n")))
