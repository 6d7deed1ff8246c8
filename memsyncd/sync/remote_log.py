"""Reads from the published history what each file here has still to take in."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from memsyncd.model import Key
from memsyncd.store.layout import renames_in
from memsyncd.store.objects import Edit
from memsyncd.sync.mirror import Mirror, Published


class Version(NamedTuple):
    position: int
    """Rises with the order of publication."""
    published: Published
    before: str | None
    after: str | None
    renamed_to: Key | None


class RemoteLog:
    """Reads back from the tip only as far as it is asked to, so its cost follows what is new."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._unread: Iterator[Published] = mirror.history(mirror.tip)
        self._read: list[Published] = []
        self._depths: dict[str, int] = {}
        self._edits: dict[int, list[Edit]] = {}
        self._since: dict[int, dict[str, dict[str, list[Version]]]] = {}

    @property
    def tip_id(self) -> str:
        return self._read[0].change.id if self._read or self._read_one() else ""

    def _read_one(self) -> bool:
        if published := next(self._unread, None):
            self._depths.setdefault(published.change.id, len(self._read))
            self._read.append(published)
        return bool(published)

    def has(self, change_id: str) -> bool:
        while change_id not in self._depths and self._read_one():
            pass
        return not change_id or change_id in self._depths

    def since(self, change_id: str, shared: str) -> dict[str, list[Version]]:
        """By path, oldest first. With an id that is empty or not there, from the beginning."""
        self.has(change_id)
        depth = self._depths.get(change_id, len(self._read))
        if depth not in self._since:
            found: dict[str, dict[str, list[Version]]] = defaultdict(lambda: defaultdict(list))
            for n in reversed(range(depth)):
                if n not in self._edits:
                    self._edits[n] = self._mirror.edits(self._read[n].commit)
                renames = renames_in(self._read[n].commit.message)
                for key, before, after in self._edits[n]:
                    found[key.scope][key.path].append(
                        Version(-n, self._read[n], before, after, renames.get(key))
                    )
            self._since[depth] = found
        return self._since[depth].get(shared, {})
