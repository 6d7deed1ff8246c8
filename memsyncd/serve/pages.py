"""Saved pages. Nothing is ever fetched: the caller hands in the text."""

import re
from hashlib import sha256

from memsyncd.disk.read import current
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.model import Action, Key, Scope
from memsyncd.notes.page import Page
from memsyncd.notes.typed import clean, one_line
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session
from memsyncd.workspace import layers

MOST_BYTES = 1 << 20
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:/*(?:[^/@\s]*@)?([^/?#:\s<>]*)[^\s<>]*")


def key_of(scope: Scope, url: str) -> Key:
    """The name holds only the host, since the rest of a URL may hold a token."""
    url = url.strip()
    if not (found := _URL.fullmatch(url)) or not url.isprintable() or len(url) > 8000:
        raise Refused("that is not a URL", "give one such as https://example.com/page, with no spaces")
    host = re.sub(r"[^a-z0-9]+", "-", found[1].lower()).strip("-")[:40] or "page"
    return Key.of(scope.id, f"{layers.pages_of(scope)}/{host}-{sha256(url.encode()).hexdigest()[:12]}.md")


def put(draft: Draft, scope: Scope, page: Page) -> None:
    """The same URL updates its page. What the new one leaves blank stays as it was."""
    url = page.url.strip()
    key = key_of(scope, url)
    if sum(len(text.encode(errors="replace")) for text in page) > MOST_BYTES:
        raise Refused(f"a page can hold {MOST_BYTES >> 20} MiB of text", "save the part that matters")
    old = Page.parse(draft[key] or b"")
    title = one_line(page.title) or old.title or url
    body = [clean(new).strip("\n") or was for new, was in zip(page[2:], old[2:], strict=True)]
    if not any(body):
        raise Refused("there is no text to save, and memsync fetches nothing", "give the page's text")
    draft[key] = Page(url, title, *body).dump()


def save(session: Session, scope: Scope, page: Page, *, dry_run: bool = False) -> Outcome:
    return session.write(lambda draft: put(draft, scope, page), Action.SAVE, dry_run=dry_run)


def keys_in(session: Session, scope: Scope) -> list[Key]:
    return [key for key in catalog.filled_files(session.index, scope) if layers.is_page(session.atlas, key)]


def read(session: Session, key: Key) -> Page:
    return Page.parse(current(session.atlas.path_of(key)) or b"")


def find(session: Session, scope: Scope, url: str) -> Key:
    if (key := key_of(scope, url)) not in keys_in(session, scope):
        raise Refused(f"no page of {scope.name} has that URL", "memsync agent pages lists them")
    return key


def delete(session: Session, keys: list[Key], *, dry_run: bool = False) -> Outcome:
    """They stay in history."""

    def plan(draft: Draft) -> None:
        for key in keys:
            draft[key] = None

    return session.write(plan, Action.FORGET, dry_run=dry_run)
