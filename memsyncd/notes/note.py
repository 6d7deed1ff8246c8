"""A note, and how the notes of two versions differ."""

from dataclasses import dataclass
from typing import NamedTuple

from memsyncd.notes.align import Alignment, Outline
from memsyncd.notes.document import FRAME, Kind


class Note(NamedTuple):
    """One remembered thing, or a piece of the frame (a heading, table head or rule) that notes stand in."""

    number: int
    kind: Kind
    text: str
    key: str
    """Equal for two notes that say the same."""
    section: str
    line: int
    last_line: int
    depth: int
    parent: int
    identity: str | None = None
    """Set where the format gives each record an id."""

    @property
    def is_frame(self) -> bool:
        return self.kind in FRAME


@dataclass(frozen=True)
class Difference:
    added: list[Note]
    removed: list[Note]
    edited: list[tuple[Note, Note]]
    source: list[int]
    """For each new note, the number of the old note that it continues, or -1."""


def compare(old: list[Note], new: list[Note], *, loose: bool = False) -> Difference:
    """`loose` is for a change that is known to put one wording in the place of another."""
    source = _sources(old, new, loose)
    continued = set(source)
    said = [
        (old[i] if i >= 0 else None, note) for note, i in zip(new, source, strict=True) if not note.is_frame
    ]
    return Difference(
        added=[note for was, note in said if not was],
        removed=[note for note in old if note.number not in continued and not note.is_frame],
        edited=[(was, note) for was, note in said if was and was.key != note.key],
        source=source,
    )


def _sources(old: list[Note], new: list[Note], loose: bool) -> list[int]:
    if not old or not new:
        return [-1] * len(new)
    if new[0].identity is not None:
        numbers = {note.identity: note.number for note in old}
        return [numbers.pop(note.identity, -1) for note in new]
    source = Alignment(_outline(old), _outline(new), loose=loose).source
    pairs = [(old[i], note) for note, i in zip(new, source, strict=True) if i >= 0 and not note.is_frame]
    if all(was.key != note.key for was, note in pairs) and len(pairs) * 2 < sum(not n.is_frame for n in old):
        # Where the file was overwritten, a resemblance between two notes is chance.
        source = [i if i >= 0 and old[i].is_frame else -1 for i in source]
    return [i if i >= 0 and old[i].is_frame == n.is_frame else -1 for n, i in zip(new, source, strict=True)]


def _outline(notes: list[Note]) -> Outline:
    return Outline(
        [note.key for note in notes],
        [note.kind for note in notes],
        [note.depth for note in notes],
        [note.parent for note in notes],
    )
