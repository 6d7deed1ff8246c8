"""Makes a note's text unable to act on the screen that shows it."""

import re

# Control characters, the marks that reorder text, and bytes that are not UTF-8.
_UNSAFE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1].replace("\\udc", "\\x"), text)


def lines_safe(text: str) -> str:
    return "\n".join(map(safe, text.split("\n")))
