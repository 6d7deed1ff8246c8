"""How an alert speaks of notes and files."""

import shlex
from typing import Any, TypeVar

from memsyncd.model import AlertKind
from memsyncd.notes.words import gist
from memsyncd.workspace.atlas import Atlas

Row = TypeVar("Row", bound=tuple[Any, ...])

_NAMED_NOTES = 3
FIXES = {
    AlertKind.WIPE: "bring them back",
    AlertKind.LOST_UPDATE: "bring that back",
    AlertKind.RETURNED: "remove it again",
    AlertKind.SECRET: "erase it for good",
    AlertKind.OVER_LIMIT: "shorten it",
    AlertKind.MOVED: "get them back",
    AlertKind.CONFLICT: "take the other",
}


def named(*texts: str) -> str:
    shown = [f'"{said[:79]}…"' if len(said) > 80 else f'"{said}"' for said in map(gist, texts[:_NAMED_NOTES])]
    return ", ".join(shown) + (f" and {len(texts) - len(shown):,} more" if len(texts) > len(shown) else "")


def note_option(text: str) -> str:
    """Picks a note by the longest stretch of it that survives being printed and pasted."""
    stretches = "".join(c if c.isprintable() else "\n" for c in gist(text)).split("\n")
    return f"--note {shlex.quote(max(stretches, key=len)[:200].strip())}"


def recorded(atlas: Atlas, rows: list[Row]) -> list[Row]:
    """The rows, each led by a key, whose file is still being recorded."""
    return [row for row in rows if row[0].scope not in atlas.retired]
