"""The tools that read."""

from datetime import date, datetime

from pydantic import Field

from memsyncd.index import history
from memsyncd.index.history import Filter
from memsyncd.mcp.tool import Answer, Tool
from memsyncd.model import Change, NoteEdit
from memsyncd.query.blame import Step, blame_text
from memsyncd.query.phrases import edits_json
from memsyncd.query.times import parse_time
from memsyncd.serve import excerpts, prompt
from memsyncd.serve.access import Access

_MOST_NOTES = 20


class Context(Tool):
    """Load what is remembered, labelled by source. Call it once when a conversation starts."""

    for_groups = True
    query: str = Field("", description="The topic at hand, to add excerpts of saved pages.")

    def run(self, access: Access) -> str:
        return str(prompt.build(access, date.today(), access.session.config.memory.budget, self.query))


class Search(Tool):
    """Find notes, the most relevant first. Each result is the file's own text, with its path and lines."""

    for_groups = True
    query: str = Field(max_length=2000)
    since: str = Field("", description="From this day on, as YYYY-MM-DD.")
    until: str = Field("", description="Up to and including this day.")
    most: int = Field(6, alias="maxResults", ge=1, le=50)

    def run(self, access: Access) -> Answer:
        since, until = (
            parse_time(text, datetime.now().astimezone(), end_of_day=is_end) if text else None
            for text, is_end in ((self.since, False), (self.until, True))
        )
        found = excerpts.search(access, self.query, Filter(access.files, since, until), self.most)
        return {
            "results": [
                {
                    "path": access.name_of(key),
                    "startLine": first,
                    "endLine": last,
                    "snippet": text,
                    "source": access.source_of(key),
                    "date": day,
                }
                for key, first, last, text, day in found
            ]
        }


class Get(Tool):
    """Read a memory file, or a range of its lines."""

    for_groups = True
    path: str = Field(description="As a search gave it, such as memory/2027-01-05.md.")
    first: int = Field(1, alias="from", ge=1, description="The first line.")
    lines: int = Field(0, ge=0, description="How many. By default, all that fit.")

    def run(self, access: Access) -> Answer:
        if not (
            found := excerpts.line_range(access, access.key_of(self.path), self.first, self.lines or None)
        ):
            return {"path": self.path, "status": "not found", "text": ""}
        (_, first, last, text, _), total = found
        answer = {"path": self.path, "status": "ok", "startLine": first, "endLine": last, "text": text}
        return answer | {"truncated": last < total} | ({"nextFrom": last + 1} if last < total else {})


class History(Tool):
    """List the latest changes to memory, newest first, or tell how one note came to be."""

    path: str = Field("", description="Only the changes to this file.")
    note: str = Field("", description="Some words of a note, which may have been removed.")
    limit: int = Field(10, ge=1, le=100)

    def run(self, access: Access) -> Answer:
        session, files = access.session, access.file(self.path) if self.path else access.files
        if self.note:
            stories = blame_text(session.index, self.note, files)[: self.limit]
            told = [[step for step in story.steps if access.covers(step.key)] for story in stories]
            return {"notes": [[_step(access, step) for step in steps] for steps in told]}
        changes = history.changes(session.index, Filter(files), self.limit)
        return {
            "changes": [
                _change(change)
                | {"files": [_edit(access, e) for e in history.edits_of(session.index, seq, files)]}
                for seq, change in changes
            ]
        }


def _change(change: Change) -> Answer:
    about = {"change": change.id[:12], "time": change.time.isoformat(), "machine": change.machine}
    return about | {name: value for name in ("origin", "agent", "action") if (value := getattr(change, name))}


def _step(access: Access, step: Step) -> Answer:
    return _change(step.change) | {"what": step.what, "path": access.name_of(step.key), "text": step.text}


def _edit(access: Access, edit: history.FileEdit) -> Answer:
    edits = [
        _within_reach(access, each) for each in history.note_edits(access.session.index, edit, _MOST_NOTES)
    ]
    more = max(0, edit.added + edit.removed + max(edit.edited, edit.moved) + edit.moved_out - len(edits))
    shown = edits_json(edits, access.name_of) | {"more": more}
    return {"path": access.name_of(edit.key)} | {name: value for name, value in shown.items() if value}


def _within_reach(access: Access, edit: NoteEdit) -> NoteEdit:
    """A move tells neither the name of a file that is out of reach, nor the note's wording there."""
    if not edit.move or all(access.covers(place.key) for place in edit.move):
        return edit
    return NoteEdit(edit.before, None) if edit.after is None else NoteEdit(None, edit.after)
