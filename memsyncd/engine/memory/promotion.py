"""Finds the daily notes that recur, and copies chosen ones into long-term memory."""

import re
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from memsyncd.engine import picking
from memsyncd.engine.editing import Picked, find, lifted, notes_of
from memsyncd.engine.history import Files, note_lines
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


_WHEN = re.compile(r"^(?:[\[(]?(?:\d{4}-\d\d-\d\d|\d\d?:\d\d)[\s\])–—:-]*)+")
_SAYS_NOTHING = re.compile(
    r"(?i)(?:[\W\d_]|\b(?:notes?|daily|memory|today|session|log|[ap]m"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b)*"
)


def _daily_files(session: Session, scope: Scope) -> Files:
    rows = session.index.rows(f"SELECT id, key FROM files WHERE {KEY_UNDER}", (f"{scope.id}/memory",))
    return Files(tuple(file for file, key in rows if layers.is_daily(key)))


def _titles(section: str) -> list[str]:
    """The headings that say more than when a note was written."""
    titles = (title for title in section.split(" > ") if not _SAYS_NOTHING.fullmatch(title))
    return [_WHEN.sub("", title).rstrip(":") for title in titles]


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
    leads: defaultdict[str, set[str]] = defaultdict(set)
    for (text,) in long_term:
        for ending in endings(text):
            leads[theme(ending)].add(theme(text.removesuffix(ending)))
    found = dict[str, Candidate]()
    repeated = "SELECT theme FROM themes GROUP BY theme HAVING count(*) > 1"
    daily = f"SELECT text, day, section {notes} {_daily_files(session, scope).sql('+file')}"
    daily += f" AND wordings.id IN (SELECT wording FROM themes WHERE theme IN ({repeated}))"
    for text, day, section in session.index.rows(f"{daily} ORDER BY day, wordings.id"):
        if said := theme(text):
            days = found[said].days if said in found else []
            found[said] = Candidate(
                text, days if days[-1:] == [day] else [*days, day], " > ".join(_titles(section))
            )
    recurring = [
        each._replace(text=untimed(gist(each.text)))
        for said, each in found.items()
        if len(each.days) > 1 and not any(_is_led_by(each, lead) for lead in leads[said])
    ]
    return sorted(recurring, key=lambda each: (len(each.days), each.days[-1]), reverse=True)


def _is_led_by(note: Candidate, lead: str) -> bool:
    """Whether long-term memory has it alone, or as promoting it would lead it."""
    own, is_nested = theme(note.section.replace(" > ", ": ")), note.text[:1].isspace()
    return lead in ("", own) or (is_nested and lead.startswith(own))


def promote(
    session: Session, scope: Scope, texts: Sequence[str], category: str | None, *, dry_run: bool = False
) -> Remembered:
    """Each text picks a daily note, whether or not it recurs. The daily notes stay as they are."""
    key, files, notes = f"{scope.id}/{layers.LONG_TERM}", _daily_files(session, scope), []
    for text in texts:
        found = sorted(picking.matching(session, text, files, "died IS NULL"), key=attrgetter("key", "id"))
        latest = list({theme(each.text): each for each in found}.values())
        wording = picking.only_one(session, text, latest, "give more of its text")
        content = session.content(session.index.value("SELECT blob FROM files WHERE id = ?", (wording.file,)))
        form = format_of(session.atlas.scopes, wording.key)
        line = note_lines(session, wording.file)[wording.id]
        chosen = find(form, content, Picked(wording.key, wording.folded, line))
        note = lifted(session, key, chosen, content)
        if not note.is_block:
            lead = _lead(notes_of(form, content), chosen[0])
            note = note._replace(text=lead + untimed(note.text), category=category)
        notes.append(note)
    return remember(session, key, notes, "promote", for_scope=True, dry_run=dry_run)
