"""Prepares text for the word index, which would take a run of Chinese or Japanese for one word."""

import re
import unicodedata

_UNSPACED = r"[\u0e00-\u0eff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]"
"""Compiled when first needed, which takes milliseconds."""
_LETTER = re.compile(r"[^\W_]")
MOST_WORDS = 64


def searchable(text: str) -> str:
    """Each such character becomes a word, and a query for several is a phrase."""
    if text.isascii():
        return text
    return re.sub(_UNSPACED, r" \g<0> ", unicodedata.normalize("NFKC", text).casefold())


def phrases(text: str) -> list[str]:
    """Each word as the word index is asked for it, so that no character of it is syntax."""
    words = [word for word in dict.fromkeys(text.split()) if _LETTER.search(word)]
    return [
        '"{}"'.format(searchable(word).replace('"', '""').replace("\0", " ")) for word in words[:MOST_WORDS]
    ]
