"""The tools that write. Each write is a change like any other, so the user can see it and revert it."""

from datetime import date
from typing import Literal

from pydantic import Field

from memsyncd.agents.table import daily_file
from memsyncd.errors import Refused
from memsyncd.index import history
from memsyncd.mcp.tool import Answer, Tool
from memsyncd.model import CATEGORIES, Key
from memsyncd.notes.page import Page
from memsyncd.ops import promote, remember, revert
from memsyncd.ops.forget import forget
from memsyncd.ops.notes import pick
from memsyncd.ops.remember import Remembered
from memsyncd.ops.targets import global_scope, long_term_file
from memsyncd.query.diff import note_edits, of_outcome
from memsyncd.query.phrases import edits_json
from memsyncd.record.transaction import Outcome
from memsyncd.serve import pages
from memsyncd.serve.access import Access

_MOST_CANDIDATES = 50


class _Writer(Tool):
    writes = True


class Remember(_Writer):
    """Keep one lasting fact in long-term memory. Remembering it again only refreshes it."""

    text: str
    category: str = Field("", pattern=f"^({'|'.join(CATEGORIES)})?$", description=", ".join(CATEGORIES))
    distill: bool = Field(False, description="The text is the user's message: keep what it asks to keep.")
    scope: Literal["here", "global"] = Field("here", description="global holds in every workspace.")

    def run(self, access: Access) -> Answer:
        session = access.session
        scope = global_scope(session) if self.scope == "global" else access.scope
        access.real_path(key := long_term_file(session, scope))
        notes = remember.new_notes(session, key, self.text, self.category or None, distill=self.distill)
        return _remembered(access, key, remember.remember(session, key, notes, for_scope=True))


class Flush(_Writer):
    """Append to today's notes what is worth keeping from this conversation. Call it before compaction."""

    for_groups = True
    notes: str = Field(description="One note a line.")

    def run(self, access: Access) -> Answer:
        access.read(key := Key.of(access.scope.id, daily_file(date.today())))
        notes = remember.new_notes(access.session, key, self.notes, None, distill=False, by_line=True)
        answer = _remembered(access, key, remember.remember(access.session, key, notes))
        return {name: value for name, value in answer.items() if name != "change" or not access.is_group}


class Promote(_Writer):
    """With no notes, list the daily notes that recur. With some, copy them to long-term memory."""

    notes: list[str] = Field([], description="Each picks a daily note by some of its words.")

    def run(self, access: Access) -> Answer:
        if not self.notes:
            found = promote.candidates(access.session, access.scope)[:_MOST_CANDIDATES]
            return {"candidates": [each._asdict() for each in found]}
        access.real_path(key := long_term_file(access.session, access.scope))
        return _remembered(access, key, promote.promote(access.session, access.scope, self.notes, None))


class Forget(_Writer):
    """Remove one note that is wrong or out of date. It stays in history."""

    text: str = Field(description="Some words of the note.")
    path: str = Field("", description="Its file, if several notes match.")
    line: int = Field(0, description="Its line, if several still match.")

    def run(self, access: Access) -> Answer:
        files = access.file(self.path) if self.path else access.notes
        picked = pick(access.session, self.text, files, self.line or None)
        access.real_path(picked.key)
        return _changed(
            access, forget(access.session, [picked], self.text, dry_run=False, within=access.files)
        )


class SavePage(_Writer):
    """Save a page for later reference, only when the user asks. Nothing is fetched. The same URL updates."""

    url: str
    title: str
    text: str
    selection: str = Field("", description="The part that the user singled out.")
    note: str = Field("", description="Why it matters.")

    def run(self, access: Access) -> Answer:
        access.real_path(key := pages.key_of(access.scope, self.url))
        outcome = pages.save(access.session, access.scope, Page(**self.model_dump()))
        return {"path": access.name_of(key), "change": _id(outcome)}


class Revert(_Writer):
    """Undo one change from memory_history, or the one that wrote some words. Later changes stay."""

    change: str = ""
    note: str = Field("", description="Some words of the note.")

    def run(self, access: Access) -> Answer:
        session = access.session
        if not (self.change or self.note):
            raise Refused("there is nothing to revert", "give a change or a note")
        found = {
            each.change.id: edits
            for each in history.with_prefix(session.index, self.change)
            if (edits := history.edits_of(session.index, each.seq, access.files))
        }
        if self.change and len(found) != 1:
            raise Refused("no single change has that id", "memory_history lists the changes")
        request = revert.Request(list(found), self.note or None, access.files, within=access.files)
        for file in revert.revert(session, request, dry_run=True).outcome.files:
            access.real_path(file.key)
        return _changed(access, revert.revert(session, request).outcome)


def _id(outcome: Outcome) -> str | None:
    return outcome.changes[0].id[:12] if outcome.changes else None


def _remembered(access: Access, key: Key, result: Remembered) -> Answer:
    lists = {"added": result.added, "refreshed": result.refreshed, "archived": result.archived}
    return {"path": access.name_of(key), "change": _id(result.outcome)} | lists


def _changed(access: Access, outcome: Outcome) -> Answer:
    edits = note_edits(access.session.atlas, of_outcome(outcome))
    files = [
        {"path": access.name_of(key)} | edits_json(found, access.name_of) for key, found in edits.items()
    ]
    return {"change": _id(outcome), "files": files, "notices": outcome.notices}
