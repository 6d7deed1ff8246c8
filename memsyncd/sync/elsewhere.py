"""Reads the published scopes that have no folder on this machine, straight from the mirror."""

import os
from collections.abc import Container
from functools import partial
from typing import TYPE_CHECKING

from memsyncd.agents.table import AGENTS, WORKSPACE, annex_layout
from memsyncd.alerts.gather import Alerts
from memsyncd.index import catalog
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.index.source import Source
from memsyncd.model import Change, Mount, Scope
from memsyncd.session import Session
from memsyncd.store import sync_state
from memsyncd.store.layout import SHARED
from memsyncd.store.sync_state import Listing
from memsyncd.workspace.atlas import Atlas

if TYPE_CHECKING:
    from memsyncd.store.objects import Commit, Edit, Objects


class Elsewhere(Session):
    """Only for reading. A file's path is its scope's name and its path within that."""

    def __init__(self, here: Session, listings: tuple[Listing, ...]) -> None:
        super().__init__(places := here.places, here.progress)
        self.listings = {each.id: each for each in listings}
        scopes = {each.id: _scope(each) for each in listings}
        # The index lies in the mirror, so that whatever deletes the one deletes the other.
        source = Source(places.mirror, f"{places.mirror}/index.db", SHARED, scopes, partial(_vet, scopes))
        self.index, self.repository.path = Index(places, here.progress, source), places.mirror
        self.atlas = Atlas(places, scopes, frozenset(), frozenset(), {}, {}, 0, 0, (), "")

    def files_at(self, argument: str | None) -> Files:
        return (
            catalog.files_under(self.index, *self.listings)
            if argument is None
            else super().files_at(argument)
        )

    def look_again(self) -> None:
        self.index.close()

    def alerts(self) -> Alerts:
        return Alerts([], [], [])


def elsewhere(session: Session) -> Elsewhere | None:
    listings = sync_state.status(session.places).absent if session.atlas.remote else ()
    return Elsewhere(session, listings) if listings and os.path.isdir(session.places.mirror) else None


def holding(session: Session, argument: str | None) -> Session:
    """The session in which a PATH argument is to be read. What is on this machine comes first."""
    if not argument or os.path.lexists(argument):
        return session
    other = elsewhere(session)
    names = (each.name for each in other.listings.values()) if other else ()
    return other if other and any(f"{argument}/".startswith((f"{n}/", f"{n} ")) for n in names) else session


def _scope(listing: Listing) -> Scope:
    annexes = ((f"@{agent.name}", annex_layout(agent)) for agent in AGENTS if agent.annex)
    mounts = (Mount(f"{name}/", f"{listing.name}/{name}", layout) for name, layout in annexes)
    root = Mount("", listing.name, listing.layout or WORKSPACE)
    return Scope(listing.id, listing.name, (root, *mounts), subfolders=listing.subfolders)


def _vet(
    scopes: Container[str], store: Objects, commit: Commit, edits: list[Edit]
) -> tuple[Change, list[Edit]]:
    from memsyncd.sync.mirror import is_usable, read_commit

    usable = [
        edit._replace(before=edit.before if is_usable(store, edit.before) else None)
        for edit in edits
        if edit.key.scope in scopes and is_usable(store, edit.after)
    ]
    return read_commit(commit).change._replace(scope=usable[0].key.scope if usable else ""), usable
