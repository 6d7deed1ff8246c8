"""Brings a Browso store into contexts."""

import os
import re

from memsyncd.agents.contexts import Context, folded
from memsyncd.engine import limits
from memsyncd.engine.editing import new_note
from memsyncd.engine.memory import contexts, layers, pages, profiles, remembering
from memsyncd.engine.session import Session
from memsyncd.engine.write import Draft, Outcome, write
from memsyncd.errors import Refused
from memsyncd.model import CATEGORIES
from memsyncd.notes import browso
from memsyncd.notes.format import Malformed
from memsyncd.notes.page import Page
from memsyncd.notes.typed import clean, one_line


class Import:
    """Browso's profiles, memory and pages. A context of the same name is added to, so it can be repeated."""

    def __init__(self, session: Session, folder: str | None) -> None:
        self._session = session
        homes = (scope.root for scope in session.atlas.scopes.values() if scope.mounts[0].layout == "browso")
        folder = session.places.expand(folder) if folder else next(homes, "Browso's folder")
        self._folder = os.path.dirname(folder) if os.path.isfile(folder) else folder
        listed = limits.current(f"{self._folder}/profiles-and-contexts.json") or b""
        self._described, self._active = browso.described_contexts(listed)
        self.notes, self.pages = map(self._records, ("memory-store.json", "knowledge-store.json"))
        if not (self.notes or self.pages or listed):
            raise Refused(f"{folder} holds no Browso store", "give the folder that has memory-store.json")
        self.contexts: dict[str, Context] = {}
        for each in dict.fromkeys([*self._described, *(where for where, _ in self.notes + self.pages)]):
            self.contexts[each] = self._context(*self._described.get(each, ("Browso", each, "")))

    def _records(self, name: str) -> list[tuple[str, browso.Record]]:
        """The least recently used first."""
        content = limits.current(path := f"{self._folder}/{name}")
        try:
            records = browso.Store(content).records()[::-1] if content is not None else []
        except Malformed as error:
            raise Refused(f"{path} cannot be imported: {error.message}", error.hint) from error
        records.sort(key=lambda pair: time if isinstance(time := pair[1].get("updatedAt"), int) else 0)
        return [(where or self._active, record) for where, record in records]

    def _context(self, *described: str) -> Context:
        profile, name, purpose = map(one_line, described)
        profile, name = (re.sub(r"[/\[\]]", "-", text)[:60].strip() or "Unnamed" for text in (profile, name))
        known = [*contexts.listed(self._session).values(), *self.contexts.values()]
        context = Context("", profile, name, purpose)
        if same := next((each for each in known if folded(each.title) == folded(context.title)), None):
            return same._replace(purpose=same.purpose or purpose)
        return profiles.with_folder(context, {each.folder for each in known})

    def run(self) -> tuple[Outcome, list[str]]:
        """Also gives the notes that went straight to an archive."""
        session, known, archived = self._session, contexts.listed(self._session).values(), list[str]()
        listed = profiles.save(
            session, [each for each in self.contexts.values() if each not in known], dry_run=False
        )
        scopes = {each: contexts.scope_of(session, context) for each, context in self.contexts.items()}

        def plan(draft: Draft) -> None:
            archived.clear()
            for each, scope in scopes.items():
                key = f"{scope.id}/{layers.LONG_TERM}"
                notes = [
                    new_note(session, key, text)._replace(category=kind if kind in CATEGORIES else None)
                    for where, record in self.notes
                    for text, kind in [
                        (clean(browso.field(record, "content")).strip(), record.get("category"))
                    ]
                    if where == each and text
                ]
                archived.extend(remembering.put(session, draft, key, notes).archived if notes else ())
            for where, record in self.pages:
                page = Page(*(browso.field(record, name) for name in Page._fields))
                pages.put(draft, scopes[where], page._replace(text=page.text or page.title or page.url))

        filled = write(session, plan, "import")
        return Outcome(listed.changes + filled.changes, listed.files + filled.files), archived
