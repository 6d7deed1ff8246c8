"""Alerts' ids, and how an alert speaks of notes and files."""

import shlex
from collections.abc import Iterator
from typing import Any

from memsyncd.engine.session import Session
from memsyncd.model import scope_of
from memsyncd.notes.document import gist
from memsyncd.store.layout import unescape

_NAMED_NOTES = 3
FIXES = {
    "wipe": "bring them back",
    "lost-update": "bring that back",
    "returned": "remove it again",
    "secret": "erase it for good",
    "over-limit": "shorten it",
    "moved": "get them back",
    "conflict": "take the other",
}


def alert_id(*parts: str) -> str:
    from hashlib import sha256

    return sha256(" ".join(parts).encode(errors="replace")).hexdigest()[:6]


def secret_id(key: str, value: bytes) -> str:
    return alert_id("secret", key, value.hex())


def named(*texts: str) -> str:
    shown = [f'"{said[:79]}…"' if len(said) > 80 else f'"{said}"' for said in map(gist, texts[:_NAMED_NOTES])]
    return ", ".join(shown) + (f" and {len(texts) - len(shown):,} more" if len(texts) > len(shown) else "")


def note_option(text: str) -> str:
    """Picks a note by the longest stretch of it that survives being printed and pasted."""
    stretches = "".join(c if c.isprintable() else "\n" for c in gist(text)).split("\n")
    return f"--note {shlex.quote(max(stretches, key=len)[:200].strip())}"


def by_file(session: Session, query: str, *, of_the_past: bool = False) -> Iterator[Any]:
    """For a query whose first column is a key. Leaves out what is no longer recorded under that key."""
    atlas = session.atlas
    stale = () if of_the_past else atlas.superseded
    for name, *rest in session.index.rows(query):
        if scope_of(key := unescape(name)) not in atlas.retired and key not in stale:
            yield key, *rest
