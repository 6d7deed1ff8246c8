"""What a merge is asked to do, and what it answers."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from memsyncd.model import Key

Contents = Mapping[Key, bytes | None]
"""One version of some files. None is a file that is not there."""

Address = tuple[Key, int]
"""A file, and a note's number in one version of it."""


class Winner(Enum):
    """Who wins a conflict."""

    OURS = auto()
    """Between two wordings. A rewording, by either side, beats a deletion."""
    THEIRS = auto()
    EARLIER = auto()
    """Their wording, and either side's deletion: how things stood before the conflict was settled."""


class Selection(NamedTuple):
    """Limits a merge to what `theirs` did to some notes."""

    base: frozenset[Address] = frozenset()
    theirs: frozenset[Address] = frozenset()
    files: frozenset[Key] = frozenset()
    """Files of which every note is selected."""


class Policy(NamedTuple):
    winner: Winner = Winner.OURS
    undo: bool = False
    """Theirs is an earlier state, so nothing that ours removed comes back without a conflict."""
    theirs_first: bool = False
    """Where both sides added at one place, theirs was there first."""
    keep_repeats: bool = False
    """The sides are two parts of one writer's work, so what both added was written twice."""
    only: Selection | None = None
    followed: Mapping[Address, Address | None] = {}
    """Where history knows notes of base to be in ours. None is a note that is gone."""
    loose: bool = False
    """Theirs is known to differ from base by wordings, however unlike they are."""
    forgotten: tuple[frozenset[str], frozenset[str]] = frozenset(), frozenset()
    """For ours and for theirs, the words, in lower case, that the user's own commands have removed."""
    outgrown: frozenset[str] = frozenset()
    """Words, in lower case, that ours has written since base and then reworded, moved or forgotten."""
    rescued: frozenset[str] = frozenset()
    """Our words, in lower case, that only look new, because they outlived a deletion that base has seen."""


class Conflict(NamedTuple):
    """One note in each version; None where it is absent."""

    key: Key
    base: str | None
    ours: str | None
    theirs: str | None


class Merged(NamedTuple):
    files: dict[Key, bytes | None]
    conflicts: tuple[Conflict, ...] = ()
