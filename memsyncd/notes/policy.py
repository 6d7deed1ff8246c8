"""What a merge is asked to do, and what it answers."""

from typing import NamedTuple


class Selection(NamedTuple):
    """Limits a merge to what `theirs` did to some notes, given by their numbers in each version."""

    base: frozenset[int]
    theirs: frozenset[int]


class Policy(NamedTuple):
    undo: bool = False
    """Theirs is an earlier state, so nothing that ours removed comes back without a conflict."""
    gone: frozenset[str] = frozenset()
    """Notes of base, in lower case, that ours is known to have removed. What resembles them is new."""
    force: bool = False
    """Theirs wins every conflict. Otherwise ours wins between wordings, and an edit beats a deletion."""
    theirs_first: bool = False
    """Where both sides added at one place, theirs was there first."""
    keep_repeats: bool = False
    """The sides are two parts of one writer's work, so what both added was written twice."""
    only: Selection | None = None


class Conflict(NamedTuple):
    """One note in each version; None where it is absent."""

    base: str | None
    ours: str | None
    theirs: str | None


class Merged(NamedTuple):
    content: bytes
    conflicts: tuple[Conflict, ...] = ()
