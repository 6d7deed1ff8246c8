"""Finds the daily notes that recur, and copies chosen ones into long-term memory."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memsyncd.engine import picking
from memsyncd.engine.editing import Picked, find, lifted, notes_of
from memsyncd.engine.history import Files
from memsyncd.engine.memory import layers
from memsyncd.engine.memory.remembering import Remembered, remember
from memsyncd.engine.session import Session
from memsyncd.engine.traits import format_of
from memsyncd.model import Scope
from memsyncd.notes.document import endings, gist, theme, untimed
from memsyncd.notes.note import Note
from memsyncd.store.index import KEY_UNDER
from memsyncd.store.layout import escape


class Candidate(NamedTuple):
    text: str
    """Its latest wording."""
    days: list[str]
    section: str


_DATED_TITLE = re.compile(r"\b(?:19|20)\d\d\b")


def _daily_files(session: Session, scope: Scope) -> Files:
    rows = session.index.rows(f"SELECT id, key FROM files WHERE {KEY_UNDER}", (f"{scope.id}/memory",))
    return Files(tuple(file for file, key in rows if layers.is_daily(key)))


def _titles(section: str) -> list[str]:
    """The headings that say more than when a note was written."""
    titles = (re.sub(r"^\W*\d\d?:\d\d\W*", "", title).rstrip(":") for title in section.split(" > "))
    return [title for title in titles if re.search(r"[^\W\d_]", title) and not _DATED_TITLE.search(title)]


def _lead(notes: list[Note], note: Note) -> str:
    """What a note stands under, without which it could mean something else, even the opposite."""
    titles, outer = _titles(note.section), list[str]()
    while note.parent >= 0 and not (note := notes[note.parent]).is_frame:
        outer.insert(0, untimed(note.key).rstrip(".:"))
    return "".join(f"{text}: " for text in (*titles, *outer))


def candidates(session: Session, scope: Scope) -> list[Candidate]:
    """Those of two days or more that long-term memory lacks, the most frequent first."""
    notes = "FROM wordings JOIN files f ON f.id = file WHERE died IS NULL AND"
    long_term = session.index.rows(
        f"SELECT text {notes} key = ?", (escape(f"{scope.id}/{layers.LONG_TERM}"),)
    )
    known, found = (
        {"", *(theme(part) for (text,) in long_term for part in endings(text))},
        dict[str, Candidate](),
    )
    repeated = "SELECT theme FROM themes GROUP BY theme HAVING count(*) > 1"
    daily = f"SELECT text, day, section {notes} {_daily_files(session, scope).sql('+file')}"
    daily += f" AND wordings.id IN (SELECT wording FROM themes WHERE theme IN ({repeated}))"
    for text, day, section in session.index.rows(f"{daily} ORDER BY day, wordings.id"):
        if (said := theme(text)) not in known:
            days = found[said].days if said in found else []
            found[said] = Candidate(
                text, days if days[-1:] == [day] else [*days, day], " > ".join(_titles(section))
            )
    recurring = [
        each._replace(text=untimed(gist(each.text))) for each in found.values() if len(each.days) > 1
    ]
    return sorted(recurring, key=lambda each: (len(each.days), each.days[-1]), reverse=True)


def promote(
    session: Session, scope: Scope, texts: Sequence[str], category: str | None, *, dry_run: bool = False
) -> Remembered:
    """Each text picks a daily note, whether or not it recurs. The daily notes stay as they are."""
    key, files, notes = f"{scope.id}/{layers.LONG_TERM}", _daily_files(session, scope), []
    for text in texts:
        found = sorted(picking.matching(session, text, files, "died IS NULL"), key=lambda each: each.key)
        latest = list({theme(each.text): each for each in found}.values())
        wording = picking.only_one(session, text, latest, "give more of its text")
        content = session.content(session.index.value("SELECT blob FROM files WHERE id = ?", (wording.file,)))
        form = format_of(session.atlas.scopes, wording.key)
        chosen = find(form, content, Picked(wording.key, wording.folded, None))
        note = lifted(session, key, chosen, content)
        if not note.is_block:
            lead = _lead(notes_of(form, content), chosen[0])
            note = note._replace(text=lead + untimed(note.text), category=category)
        notes.append(note)
    return remember(session, key, notes, "promote", for_scope=True, dry_run=dry_run)
