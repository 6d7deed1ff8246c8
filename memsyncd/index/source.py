"""Which history an index is built from."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from memsyncd.model import Change, Scope
from memsyncd.store.layout import MAIN, read_ref

if TYPE_CHECKING:
    from memsyncd.store.objects import Commit, Edit, Objects


class Source(NamedTuple):
    repository: str
    database: str
    branch: str = MAIN
    scopes: Mapping[str, Scope] = {}
    """If given, only these are indexed, and the repository's own list is not read."""
    vet: Callable[[Objects, Commit, list[Edit]], tuple[Change, list[Edit]]] | None = None
    """For commits that are not trusted: what each says of itself, and its edits that can be used."""

    def tip(self) -> str | None:
        return read_ref(self.repository, self.branch)

    @property
    def selection(self) -> str:
        return "/".join(sorted(self.scopes))
