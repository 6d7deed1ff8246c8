"""Brings a Browso store into contexts."""

import os
import re
from itertools import chain
from typing import NamedTuple

from memsyncd.agents.contexts import Context, folded
from memsyncd.agents.table import ARCHIVE, BROWSO, BROWSO_MEMORY, BROWSO_PAGES, BROWSO_PROFILES, LONG_TERM
from memsyncd.disk.read import current
from memsyncd.errors import Refused
from memsyncd.index import catalog, unsent
from memsyncd.index.fingerprints import fingerprint_of
from memsyncd.model import CATEGORIES, Action, Key, Scope
from memsyncd.notes import browso
from memsyncd.notes.format import Malformed, NewNote
from memsyncd.notes.page import Page
from memsyncd.notes.typed import clean, one_line
from memsyncd.ops import profiles, remember
from memsyncd.ops.notes import new_note
from memsyncd.ops.targets import context_scope
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.serve import pages
from memsyncd.session import Session
from memsyncd.workspace import contexts


class Imported(NamedTuple):
    outcome: Outcome
    archived: list[str]
    """The notes that went straight to an archive."""
    skipped: list[str]
    """The pages that could not be saved, each with the reason."""


class Import:
    """Browso's profiles, memory and pages. What a context holds or once held is not brought in again."""

    def __init__(self, session: Session, folder: str | None) -> None:
        self._session = session
        homes = session.atlas.homes_of(BROWSO)
        folder = session.places.expand(folder) if folder else next(homes, "Browso's folder")
        self._folder = os.path.dirname(folder) if os.path.isfile(folder) else folder
        listed = current(f"{self._folder}/{BROWSO_PROFILES}") or b""
        self._described, self._active = browso.described_contexts(listed)
        self.notes, self.pages = map(self._records, (BROWSO_MEMORY, BROWSO_PAGES))
        if not (self.notes or self.pages or listed):
            raise Refused(f"{folder} holds no Browso store", f"give the folder that has {BROWSO_MEMORY}")
        self._titled: list[Context] = []
        self.contexts: dict[str, Context] = {}
        for each in dict.fromkeys([*self._described, *(where for where, _ in self.notes + self.pages)]):
            self.contexts[each] = self._context(*self._described.get(each, ("Browso", each, "")))

    def _records(self, name: str) -> list[tuple[str, browso.Record]]:
        """The least recently used first."""
        content = current(path := f"{self._folder}/{name}")
        try:
            records = browso.Store(content).records()[::-1] if content is not None else []
        except Malformed as error:
            raise Refused(f"{path} cannot be imported: {error.message}", error.hint) from error
        records.sort(key=lambda pair: time if isinstance(time := pair[1].get("updatedAt"), int) else 0)
        return [(where or self._active, record) for where, record in records]

    def _context(self, *described: str) -> Context:
        profile, name, purpose = map(one_line, described)
        profile, name = (re.sub(r"[/\[\]]", "-", text)[:60].strip() or "Unnamed" for text in (profile, name))
        context, listed = Context("", profile, name, purpose), contexts.listed(self._session.places)
        while any(folded(each.title) == folded(context.title) for each in self._titled):
            context = context._replace(name=f"{context.name} 2")
        context = profiles.with_folder(context, {each.folder for each in self._titled})
        self._titled.append(context)
        namesakes = (each for each in listed.values() if folded(each.title) == folded(context.title))
        same = listed.get(context.folder) or next(namesakes, context)
        return same._replace(purpose=same.purpose or purpose)

    def run(self) -> Imported:
        session, known = self._session, contexts.listed(self._session.places).values()
        listed = profiles.save(
            session, [each for each in self.contexts.values() if each not in known], dry_run=False
        )
        scopes = {each: context_scope(session, context) for each, context in self.contexts.items()}
        pasts = {each: self._past(scope) for each, scope in scopes.items()}
        archived, skipped = list[str](), list[str]()

        def plan(draft: Draft) -> None:
            archived.clear()
            skipped.clear()
            for each, scope in scopes.items():
                key = Key.of(scope.id, LONG_TERM)
                notes = [self._note(key, record) for where, record in self.notes if where == each]
                if notes := [
                    note for note in notes if note.text and fingerprint_of(note.text) not in pasts[each]
                ]:
                    archived.extend(remember.put(session, draft, key, notes).archived)
            for where, record in self.pages:
                page = Page(*(browso.field(record, name) for name in Page._fields))
                page = page._replace(
                    url=page.url.strip().replace(" ", "%20"), text=page.text or page.title or page.url
                )
                try:
                    if pages.key_of(scopes[where], page.url) not in pasts[where]:
                        pages.put(draft, scopes[where], page)
                except Refused as error:
                    skipped.append(f"{page.url[:200] or page.title}: {error.message}")

        filled = session.write(plan, Action.IMPORT)
        return Imported(
            Outcome(listed.changes + filled.changes, listed.files + filled.files), archived, skipped
        )

    def _note(self, key: Key, record: browso.Record) -> NewNote:
        note, kind = (
            new_note(self._session, key, clean(browso.field(record, "content")).strip()),
            record.get("category"),
        )
        return note._replace(category=kind if kind in CATEGORIES else None)

    def _past(self, scope: Scope) -> set[int | Key]:
        """The fingerprints of its notes and the keys of its pages. One that was cleared starts afresh."""
        index = self._session.index
        if not catalog.filled_files(index, scope):
            return set()
        notes = (unsent.fingerprints_ever_in(index, Key.of(scope.id, name)) for name in (LONG_TERM, ARCHIVE))
        return {*(file.key for file in catalog.under(index, scope.id)), *chain(*notes)}
