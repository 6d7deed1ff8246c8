"""The tools that write. Each write is a change like any other, so the user can see it and revert it."""

from datetime import date
from typing import Literal

from pydantic import Field

from memsyncd.engine import editing, history, revert
from memsyncd.engine.memory import contexts, layers, pages, promotion, remembering
from memsyncd.engine.memory.reach import Reach
from memsyncd.engine.memory.remembering import Remembered
from memsyncd.engine.versions import note_edits
from memsyncd.engine.write import Outcome
from memsyncd.errors import Refused
from memsyncd.mcp.tool import Answer, Tool
from memsyncd.model import CATEGORIES
from memsyncd.notes.page import Page

_MOST_CANDIDATES = 50


class _Writer(Tool):
    writes = True


class Remember(_Writer):
    """Keep one lasting fact in long-term memory. Remembering it again only refreshes it."""

    text: str
    category: str = Field("", pattern=f"^({'|'.join(CATEGORIES)})?$", description=", ".join(CATEGORIES))
    distill: bool = Field(False, description="The text is the user's message: keep what it asks to keep.")
    scope: Literal["here", "global"] = Field("here", description="global holds in every workspace.")

    def run(self, reach: Reach) -> Answer:
        session = reach.session
        scope = contexts.global_scope(session) if self.scope == "global" else reach.scope
        reach.real_path(key := f"{scope.id}/{layers.LONG_TERM}")
        notes = remembering.notes_in(session, key, self.text, self.category or None, distill=self.distill)
        return _remembered(reach, key, remembering.remember(session, key, notes, for_scope=True))


class Flush(_Writer):
    """Append to today's notes what is worth keeping from this conversation. Call it before compaction."""

    for_groups = True
    notes: str = Field(description="One note a line.")

    def run(self, reach: Reach) -> Answer:
        reach.read(key := layers.daily_key(reach.scope, date.today()))
        notes = remembering.notes_in(reach.session, key, self.notes, None, distill=False, by_line=True)
        answer = _remembered(reach, key, remembering.remember(reach.session, key, notes))
        return {name: value for name, value in answer.items() if name != "change" or not reach.is_group}


class Promote(_Writer):
    """With no notes, list the daily notes that recur. With some, copy them to long-term memory."""

    notes: list[str] = Field([], description="Each picks a daily note by some of its words.")

    def run(self, reach: Reach) -> Answer:
        if not self.notes:
            found = promotion.candidates(reach.session, reach.scope)[:_MOST_CANDIDATES]
            return {"candidates": [each._asdict() for each in found]}
        reach.real_path(key := f"{reach.scope.id}/{layers.LONG_TERM}")
        return _remembered(reach, key, promotion.promote(reach.session, reach.scope, self.notes, None))


class Forget(_Writer):
    """Remove one note that is wrong or out of date. It stays in history."""

    text: str = Field(description="Some words of the note.")
    path: str = Field("", description="Its file, if several notes match.")
    line: int = Field(0, description="Its line, if several still match.")

    def run(self, reach: Reach) -> Answer:
        files = reach.file(self.path) if self.path else reach.notes
        picked = editing.pick(reach.session, self.text, files, self.line or None)
        reach.real_path(picked.key)
        return _changed(reach, editing.forget(reach.session, picked, dry_run=False))


class SavePage(_Writer):
    """Save a page for later reference, only when the user asks. Nothing is fetched. The same URL updates."""

    url: str
    title: str
    text: str
    selection: str = Field("", description="The part that the user singled out.")
    note: str = Field("", description="Why it matters.")

    def run(self, reach: Reach) -> Answer:
        reach.real_path(key := pages.key_of(reach.scope, self.url))
        outcome = pages.save(reach.session, reach.scope, Page(**self.model_dump()))
        return {"path": reach.name_of(key), "change": _id(outcome)}


class Revert(_Writer):
    """Undo one change from memory_history, or the latest change to one note. Later changes stay."""

    change: str = ""
    note: str = Field("", description="Some words of the note.")

    def run(self, reach: Reach) -> Answer:
        session = reach.session
        if not (self.change or self.note):
            raise Refused("there is nothing to revert", "give a change or a note")
        found = {
            each.change.id: edits
            for each in history.with_prefix(session, self.change)
            if (edits := history.edits_of(session, each.seq, reach.files))
        }
        if self.change and len(found) != 1:
            raise Refused("no single change has that id", "memory_history lists the changes")
        request = revert.Request(list(found), self.note or None, reach.files)
        for file in revert.revert(session, request, dry_run=True).outcome.files:
            reach.real_path(file.key)
        return _changed(reach, revert.revert(session, request).outcome)


def _id(outcome: Outcome) -> str | None:
    return outcome.changes[0].id[:12] if outcome.changes else None


def _remembered(reach: Reach, key: str, result: Remembered) -> Answer:
    lists = {"added": result.added, "refreshed": result.refreshed, "archived": result.archived}
    return {"path": reach.name_of(key), "change": _id(result.outcome)} | lists


def _changed(reach: Reach, outcome: Outcome) -> Answer:
    files = [
        {"path": reach.name_of(key)} | note_edits(reach.session, key, before, after)._asdict()
        for key, _, before, after in outcome.files
    ]
    return {"change": _id(outcome), "files": files}
