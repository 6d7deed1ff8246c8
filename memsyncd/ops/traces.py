"""Looks for a purged text again, in the files, the objects and the index."""

import re
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob

from memsyncd.disk import durable
from memsyncd.disk.read import current
from memsyncd.errors import Refused
from memsyncd.index import catalog, wordings
from memsyncd.places import Places
from memsyncd.session import Session
from memsyncd.store.layout import read_ref
from memsyncd.store.objects import Objects
from memsyncd.workspace.erasure import eraser


def drafts_with(places: Places, pattern: re.Pattern[bytes]) -> list[str]:
    drafts = glob(f"{escape(places.file('drafts'))}/*", include_hidden=True)
    return [path for path in drafts if pattern.search(durable.load(path) or b"")]


def traces(session: Session, pattern: re.Pattern[bytes]) -> Iterator[str]:
    """Apart from names, and from the structure of a store, which a purge says that it leaves."""
    atlas, places, erase = session.atlas, session.places, eraser(session.atlas.scopes, pattern)
    for file in catalog.listed(session.index):
        content = current(path := atlas.path_of(file.key)) or b""
        with suppress(Refused):
            if erase(file.key, content) != content and session.key_for(path):
                yield path
    yield from drafts_with(places, pattern)
    store = Objects(places.repository)
    suspects = {oid for oid in store if store.is_blob(oid) and pattern.search(store.read(oid))}
    for commit in store.ancestry(read_ref(places.repository)) if suspects else ():
        for key, _, blob in store.edits(commit.parent and store.commit(commit.parent).tree, commit.tree):
            if blob in suspects and erase(key, content := store.read(blob)) == content:
                suspects.remove(blob)
    if suspects:
        yield places.repository
    if any(pattern.search(text.encode()) for text in wordings.every_text(session.index)):
        yield places.file("index.db")
