"""An event means "read this path again", and no more."""

from typing import NamedTuple


class Event(NamedTuple):
    path: str
    is_folder: bool


LOST = Event("", True)
