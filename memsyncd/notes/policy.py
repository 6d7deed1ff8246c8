"""What a merge is asked to do, and what it answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    """Limits a merge to what `theirs` did to some notes, given by their numbers in each version."""

    base: frozenset[int]
    theirs: frozenset[int]


@dataclass(frozen=True)
class Policy:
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


@dataclass(frozen=True)
class Conflict:
    """One note in each version; None where it is absent."""

    base: str | None
    ours: str | None
    theirs: str | None


@dataclass(frozen=True)
class Merged:
    content: bytes
    conflicts: tuple[Conflict, ...] = ()
