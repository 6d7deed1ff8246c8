"""Finds a text in any of its spellings, and takes it out of a file's bytes."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

from memsyncd.engine.session import Session
from memsyncd.engine.traits import format_of
from memsyncd.errors import Refused
from memsyncd.notes.format import Malformed, without

_SHORTEST = 4


def pattern_for(text: bytes) -> re.Pattern[bytes]:
    """Whatever its letter case, however it is wrapped, and also as JSON or UTF-16 has it."""
    said = text.decode(errors="surrogateescape").strip()
    if len(said.encode(errors="surrogateescape")) < _SHORTEST:
        raise Refused(
            f"a text of under {_SHORTEST} characters would be erased from too much else", "give more of it"
        )

    def spellings(character: str) -> bytes:
        forms = {
            f for c in (character, character.lower(), character.upper()) for f in (c, json.dumps(c)[1:-1])
        }
        encoded = sorted(
            {re.escape(f.encode(errors="surrogateescape")) for f in forms}, key=len, reverse=True
        )
        return (
            re.escape(character.encode())
            if character.isascii() and character not in '"\\'
            else b"(?:%s)" % b"|".join(encoded)
        )

    words = (b"".join(map(spellings, word)) for word in said.split())
    wide = re.escape(said.encode("utf-16-le", "surrogatepass"))
    return re.compile(rb"(?:\s|\\[nrt])+".join(words) + b"|" + wide, re.IGNORECASE)


def eraser(session: Session, pattern: re.Pattern[bytes]) -> Callable[[str, bytes], bytes]:
    scopes = session.atlas.scopes

    def erase(key: str, content: bytes) -> bytes:
        if "/" not in key or not pattern.search(content):
            return content
        with suppress(Malformed):
            content = format_of(scopes, key).erase(content, pattern)
        return without(content, pattern)

    return erase
