"""The remote's list of its scopes: what each is called, where to clone it, and the ids that it answers to."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, count

from memsyncd.config import NAME
from memsyncd.disk.projects import checkout_at
from memsyncd.disk.read import is_present
from memsyncd.index import catalog
from memsyncd.model import Scope, alert_id
from memsyncd.session import Session
from memsyncd.store import codec, state
from memsyncd.store.sync_state import Link, Listing, Unsynced
from memsyncd.sync.gate import is_plain
from memsyncd.sync.identity import normalised
from memsyncd.sync.mirror import Mirror

_LONGEST_URL = 300
_MOST_SUBFOLDERS = 200


def read(mirror: Mirror) -> dict[str, Listing]:
    """In the order of publication, without what is malformed."""
    entries, found = mirror.manifest().get("scopes"), dict[str, Listing]()
    for entry in entries if isinstance(entries, list) else ():
        with suppress(TypeError, ValueError):
            listing: Listing = codec.decoder(Listing)(entry)
            found.setdefault(listing.id, listing)
    return found


def withdrawn(mirror: Mirror) -> set[str]:
    """The ids of the scopes that a move to this remote left behind."""
    ids = mirror.manifest().get("withdrawn")
    return {each for each in ids if isinstance(each, str)} if isinstance(ids, list) else set()


def described(scope: Scope, link: Link, old: Listing | None) -> Listing:
    """Only a machine that has seen a rename takes an id away, or changes the URL."""
    own, old = _own(scope, link), old or Listing(link.shared, scope.name, scope.layout)
    former = {*old.former, *link.former} - set(link.aliases) if link.former else set(old.former)
    place = own if own.url and (link.former or not old.url) else old
    return old._replace(
        url=place.url,
        folder=place.folder,
        subfolders=tuple(sorted({*old.subfolders, *own.subfolders})),
        first_commit=old.first_commit or own.first_commit,
        aliases=tuple(sorted({*old.aliases, *link.aliases} - former)),
        former=tuple(sorted(former)),
    )


def digest(scope: Scope, link: Link) -> str:
    """A machine speaks only when it has something new to say, so two never keep correcting each other."""
    return alert_id(repr(_own(scope, link)))


def _own(scope: Scope, link: Link) -> Listing:
    own = Listing(link.shared, "", subfolders=scope.subfolders, aliases=link.aliases, former=link.former)
    if link.project and (checkout := checkout_at(scope.root)):
        folder = scope.root.removeprefix(checkout.root).lstrip("/")
        return own._replace(url=link.project.clone_url, folder=folder, first_commit=link.project.first_commit)
    return own


def adopt_subfolders(session: Session, links: Mapping[str, Link], listed: Mapping[str, Listing]) -> bool:
    """Where agents have started on other machines, memory can come in here. Says whether any was new."""
    folders = [
        folder
        for scope in map(session.atlas.scopes.__getitem__, links)
        if (listing := listed.get(links[scope.id].shared))
        for name in listing.subfolders[:_MOST_SUBFOLDERS]
        if name not in scope.subfolders and is_plain(name)
        if os.path.isdir(folder := f"{scope.root}/{name}") and os.path.realpath(folder) == folder
    ]
    return bool(folders) and state.add_started(session.places, *folders)


def untracked_parts(
    session: Session, links: Mapping[str, Link], absent: Iterable[Listing]
) -> Iterator[Unsynced]:
    """The subfolders of projects here that are scopes of their own on other machines."""
    for listing in (each for each in absent if each.url and is_plain(each.folder)):
        for scope, link in links.items():
            folder = f"{session.atlas.scopes[scope].root}/{listing.folder}"
            if link.project and normalised(listing.url) in link.project.names and os.path.isdir(folder):
                reason = (
                    f"other machines keep it as a scope of its own; run memsync track {shlex.quote(folder)}"
                )
                yield Unsynced(folder, reason)


def absent(session: Session, ids: set[str], listed: Mapping[str, Listing]) -> Iterator[Listing]:
    """Each under a name that no other scope has here."""
    here = (
        s
        for s in session.atlas.scopes.values()
        if is_present(s.mounts[0]) or catalog.under(session.index, s.id)
    )
    taken = {scope.name.casefold() for scope in here} if ids else set()
    for each in sorted(ids):
        listing = listed.get(each) or Listing(each, each[:8])
        wanted = listing.name if NAME.fullmatch(listing.name) else "scope"
        names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
        taken.add((name := next(name for name in names if name.casefold() not in taken)).casefold())
        yield listing._replace(name=name, url=listing.url[:_LONGEST_URL], aliases=(), former=())
