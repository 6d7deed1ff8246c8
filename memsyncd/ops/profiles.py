"""Adds, changes, switches and clears contexts."""

import re
from hashlib import sha256

from memsyncd.agents import contexts as listing
from memsyncd.agents.contexts import DEFAULT, Context, folded
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.model import Action, Key
from memsyncd.notes.formats import FORMATS
from memsyncd.notes.typed import one_line
from memsyncd.ops.notes import new_note
from memsyncd.ops.settings import editing
from memsyncd.ops.targets import context_scope, global_scope
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session
from memsyncd.workspace import contexts

_MARKDOWN = FORMATS["markdown"]


def _titled(session: Session, title: str, like: Context) -> Context:
    """A name alone is a context of the profile that `like` has."""
    profile, _, name = (part.strip() for part in one_line(title).rpartition("/"))
    context = like._replace(profile=profile or like.profile, name=name)
    if not name or len(context.title) > 128 or re.search(r"[/\[\]]", context.profile + name):
        raise Refused(f'"{title}" cannot be a name', 'give "PROFILE / CONTEXT", with no other / and no [ ]')
    others = (each for each in contexts.listed(session.places).values() if each.folder != like.folder)
    if any(folded(each.title) == folded(context.title) for each in others):
        raise Refused(f"there is a context called {context.title} already", "choose another name")
    return context


def with_folder(context: Context, taken: set[str]) -> Context:
    """Made from its name, so that two machines that each add it have added the same one."""
    plain = re.sub(r"[^a-z0-9]+", "-", context.title.lower()).strip("-")[:48]
    folder = plain if re.fullmatch(r"[A-Za-z0-9 /]{1,48}", context.title) else ""
    while not folder or folder in taken:
        folder = f"{plain}-{sha256(f'{folded(context.title)} {folder}'.encode()).hexdigest()[:6]}".strip("-")
    return context._replace(folder=folder)


def _list_key(session: Session) -> Key:
    """It may scan, so it is asked for before the lock is taken."""
    return Key.of(global_scope(session).id, listing.LIST)


def _list(session: Session, draft: Draft, key: Key, context: Context, *, remove: bool = False) -> None:
    content = draft[key] or b""
    old = [note for note in _MARKDOWN.notes(content) if context.folder in listing.parse(note.text)]
    if remove:
        draft[key] = _MARKDOWN.remove(content, old)
    elif old:
        draft[key] = _MARKDOWN.reword(content, old[-1], context.line)
    else:
        draft[key] = _MARKDOWN.add(content, new_note(session, key, context.line.removeprefix("- ")))


def save(session: Session, changed: list[Context], dry_run: bool) -> Outcome:
    key = _list_key(session)

    def plan(draft: Draft) -> None:
        for context in changed:
            _list(session, draft, key, context)

    outcome = session.write(plan, Action.CONTEXTS, dry_run=dry_run)
    if outcome.changes:
        session.scan()
    return outcome


def add(session: Session, title: str, purpose: str, *, dry_run: bool) -> Outcome:
    known = contexts.listed(session.places)
    like = known.get(contexts.active_folder(session.settings), DEFAULT)._replace(
        folder="", purpose=one_line(purpose)
    )
    return save(session, [with_folder(_titled(session, title, like), set(known))], dry_run)


def edit(session: Session, name: str, title: str | None, purpose: str | None, *, dry_run: bool) -> Outcome:
    context = contexts.find(session.places, name)
    context = _titled(session, title, context) if title is not None else context
    return save(
        session, [context if purpose is None else context._replace(purpose=one_line(purpose))], dry_run
    )


def switch(session: Session, context: Context, *, dry_run: bool) -> None:
    with editing(session, dry_run) as document:
        document.setdefault("memory", {})["context"] = context.folder


def clear(session: Session, context: Context, *, remove: bool, dry_run: bool) -> Outcome:
    """Deletes its notes, archive and pages, which stay in history. With `remove`, the context goes too."""
    if remove and context.folder in (DEFAULT.folder, contexts.active_folder(session.settings)):
        why = "is always there" if context.folder == DEFAULT.folder else "is the active context"
        raise Refused(f"{context.title} {why}", "clear it instead, or switch to another first")
    keys, list_key = catalog.filled_files(session.index, context_scope(session, context)), _list_key(session)

    def plan(draft: Draft) -> None:
        for key in keys:
            draft[key] = None
        if remove:
            _list(session, draft, list_key, context, remove=True)

    return session.write(plan, Action.CLEAR, dry_run=dry_run)
