"""How an alert speaks of notes and files."""

from typing import Any

from memsyncd.model import AlertKind
from memsyncd.query.phrases import quoted_words
from memsyncd.workspace.atlas import Atlas

FIXES = {
    AlertKind.WIPE: "bring them back",
    AlertKind.LOST_UPDATE: "bring that back",
    AlertKind.LEFT_OUT: "bring them back",
    AlertKind.RETURNED: "remove it again",
    AlertKind.SECRET: "erase it for good",
    AlertKind.OVER_LIMIT: "shorten it",
    AlertKind.MOVED: "get them back",
    AlertKind.CONFLICT: "take the other",
    AlertKind.HIDDEN: "take them out",
    AlertKind.PLANTED: "remove them all",
    AlertKind.MARKERS: "keep both sides",
    AlertKind.UNUSABLE: "mend it",
}


def note_option(text: str) -> str:
    return f"--note {quoted_words(text)}"


def fix_command(alert: str) -> str:
    return f"memsync resolve {alert} --fix"


def recorded[Row: tuple[Any, ...]](atlas: Atlas, rows: list[Row]) -> list[Row]:
    """The rows, each led by a key, whose file is still being recorded."""
    return [row for row in rows if row[0].scope not in atlas.retired]
