"""Finds a text in any of its spellings, and takes it out of a file's bytes."""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import quote, unquote_to_bytes

from memsyncd.errors import Refused
from memsyncd.model import Key, Scope
from memsyncd.notes.format import Malformed, without
from memsyncd.workspace.traits import format_of

SHORTEST = 4
_BETWEEN_WORDS = rb"(?:(?:\s|\\[nrt]|(?<=[\n >])>|\xc2\xa0|%20)+|\+)"
"""Also a line break in a quotation, and white space as JSON or a URL writes it."""


def pattern_for(text: bytes) -> re.Pattern[bytes]:
    """Whatever its case, wrapping or accents, and also as JSON, a URL or UTF-16 has it."""
    said = unicodedata.normalize("NFC", _checked(text).decode(errors="surrogateescape"))
    words = (b"".join(map(_spellings, word)) for word in said.split())
    wide = re.escape(said.encode("utf-16-le", "surrogatepass"))
    return re.compile(b"(?i:%s|%s)" % (_BETWEEN_WORDS.join(words), wide))


def exact_pattern(text: bytes, *, whole_word: bool) -> re.Pattern[bytes]:
    """For a text that nobody typed, and that must not take ordinary words with it."""
    forms = dict.fromkeys((_checked(text), unquote_to_bytes(text).strip()))
    body = b"|".join(
        _BETWEEN_WORDS.join(b"".join(_or_encoded(bytes([byte])) for byte in word) for word in form.split())
        for form in forms
        if len(form) >= SHORTEST
    )
    start = rb"(?:(?<![A-Za-z0-9])|(?<=\\n)|(?<=%[0-9A-Fa-f]{2}))"
    return re.compile(start + b"(?:" + body + b")(?![A-Za-z0-9])" if whole_word else body)


def _or_encoded(character: bytes) -> bytes:
    """Also as a URL has it."""
    if character.isalnum():
        return character
    return b"(?:(?i:%s)|%s)" % (b"".join(b"%%%02X" % byte for byte in character), re.escape(character))


def _checked(text: bytes) -> bytes:
    if len(text.strip()) < SHORTEST:
        message = f"a text of under {SHORTEST} characters would be erased from too much else"
        raise Refused(message, "give more of it")
    return text.strip()


def _spellings(character: str) -> bytes:
    if character.isascii() and character not in '"\\':
        return _or_encoded(character.encode())
    cases = {character, character.lower(), character.upper()}
    forms = cases | {unicodedata.normalize("NFD", case) for case in cases}
    forms |= {
        each for form in forms for each in (json.dumps(form)[1:-1], quote(form, errors="surrogateescape"))
    }
    encoded = sorted((form.encode(errors="surrogateescape") for form in forms), key=len, reverse=True)
    return b"(?:%s)" % b"|".join(map(re.escape, encoded))


def eraser(scopes: Mapping[str, Scope], pattern: re.Pattern[bytes]) -> Callable[[Key, bytes], bytes]:
    """It leaves a match in a store's own structure, such as an id or a timestamp, which holds no note."""

    def erase(key: Key, content: bytes) -> bytes:
        if not key.path or not pattern.search(content):
            return content
        with suppress(Malformed):
            return format_of(scopes, key).erase(content, pattern)
        return without(content, pattern)

    return erase
