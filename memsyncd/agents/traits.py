"""What an agent needs of one of its files: its format, its limits and its quirks."""

from typing import Literal, NamedTuple

Unit = Literal["bytes", "lines", "characters", "UTF-16 characters"]


class Limit(NamedTuple):
    amount: int
    unit: Unit
    loads: Literal["head", "ends", "nothing", "everything"] = "head"
    """What the agent still loads of a file that is over the limit."""
    hard: bool = False
    """The agent refuses to go past it, and so do memsync's edits."""
    setting: str = ""
    """The name under which the user can change it in the agent's settings."""
    shared: bool = False
    """Files of that name in the folders above count towards it."""


class Trait(NamedTuple):
    where: Literal["home", "workspace", "annex"] = "home"
    files: tuple[str, ...] = ()
    form: str = "markdown"
    limits: tuple[Limit, ...] = ()
    if_installed: bool = False
    """Other agents read that file too, so the limits matter only where this one is installed."""
    locked: bool = False
    """The agent writes it under an flock on the file's name plus ".lock"."""
    strict_text: bool = False
    """The agent's editor refuses a file that is not UTF-8."""
    is_topic: bool = False
    """The agent keeps one memory in each such file, and rewrites or deletes it whole."""
    history_only: str = ""
    """Why memsync does not write to it."""
    notice: str = ""
    """What the user must know about a write to it."""
