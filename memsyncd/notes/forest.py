"""The notes of several files, numbered as one."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property

from memsyncd.model import Key
from memsyncd.notes.note import Kind, Note, title_in


class Forest:
    """Each file is a root, and its notes follow it in order. A file that does not exist is left out."""

    def __init__(self, files: Mapping[Key, list[Note]]) -> None:
        self.files = files
        self.roots: dict[Key, int] = {}
        self.notes: list[Note] = []
        self.parents: list[int] = []
        for key, notes in files.items():
            root = self.roots[key] = len(self.notes)
            self.notes += [Note(-1, Kind.FILE, key, key, "", 0, 0, -1, -1), *notes]
            self.parents += [-1, *[root + 1 + note.parent for note in notes]]
        self._keys, self._starts = list(self.roots), list(self.roots.values())

    def __len__(self) -> int:
        return len(self.notes)

    def key_of(self, position: int) -> Key:
        return self._keys[bisect_right(self._starts, position) - 1]

    def position(self, key: Key, number: int) -> int:
        return self.roots[key] + 1 + number

    def span(self, key: Key) -> range:
        """The positions of a file's notes."""
        start = self.roots[key] + 1
        return range(start, start + len(self.files[key]))

    @cached_property
    def children(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for position, parent in enumerate(self.parents):
            found.setdefault(parent, []).append(position)
        return found

    @cached_property
    def titles(self) -> set[int]:
        found = ((key, title_in(notes)) for key, notes in self.files.items())
        return {self.position(key, title.number) for key, title in found if title}

    def subtree(self, position: int) -> range:
        last = position
        while last in self.children:
            last = self.children[last][-1]
        return range(position, last + 1)

    def words_under(self, position: int) -> tuple[str, ...]:
        return tuple(self.notes[each].words for each in self.subtree(position))

    def ancestors(self, position: int) -> Iterator[int]:
        while (position := self.parents[position]) >= 0:
            yield position
