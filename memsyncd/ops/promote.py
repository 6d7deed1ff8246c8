"""Finds the daily notes that recur, and copies chosen ones into long-term memory."""

import re
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from memsyncd.agents.table import is_daily
from memsyncd.index import catalog, daily, history, wordings
from memsyncd.index.catalog import Files
from memsyncd.model import Action, Scope
from memsyncd.notes.note import Note, family
from memsyncd.notes.words import endings, gist, theme, untimed
from memsyncd.ops.notes import Picked, find, lifted
from memsyncd.ops.remember import Remembered, remember
from memsyncd.ops.targets import long_term_file
from memsyncd.query.pick import only_one
from memsyncd.session import Session


class Recurring(NamedTuple):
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
    return Files(tuple(file.id for file in catalog.under(session.index, scope.id) if is_daily(file.key.path)))


def _titles(section: str) -> list[str]:
    """The headings that say more than when a note was written."""
    titles = (title for title in section.split(" > ") if not _SAYS_NOTHING.fullmatch(title))
    return [_WHEN.sub("", title).rstrip(":") for title in titles]


def _lead(notes: list[Note], note: Note) -> str:
    """What a note is under, without which it could mean something else, even the opposite."""
    titles, outer = _titles(note.section), list[str]()
    while note.parent >= 0 and not (note := notes[note.parent]).is_frame:
        outer.insert(0, untimed(note.words).rstrip(".:"))
    return "".join(f"{text}: " for text in (*titles, *outer))


def candidates(session: Session, scope: Scope) -> list[Recurring]:
    """Those of two days or more that long-term memory lacks, the most frequent first."""
    leads: defaultdict[str, set[str]] = defaultdict(set)
    for text in daily.current_texts(session.index, long_term_file(session, scope)):
        for ending in endings(text):
            leads[theme(ending)].add(theme(text.removesuffix(ending)))
    found = dict[str, Recurring]()
    for text, day, section in daily.recurring(session.index, _daily_files(session, scope)):
        if said := theme(text):
            days = found[said].days if said in found else []
            found[said] = Recurring(
                text, days if days[-1:] == [day] else [*days, day], " > ".join(_titles(section))
            )
    recurring = [
        each._replace(text=untimed(gist(each.text)))
        for said, each in found.items()
        if len(each.days) > 1 and not any(_is_led_by(each, lead) for lead in leads[said])
    ]
    return sorted(recurring, key=lambda each: (len(each.days), each.days[-1]), reverse=True)


def _is_led_by(note: Recurring, lead: str) -> bool:
    """Whether long-term memory has it alone, or as promoting it would lead it."""
    own, is_nested = theme(note.section.replace(" > ", ": ")), note.text[:1].isspace()
    return lead in ("", own) or (is_nested and lead.startswith(own))


def promote(
    session: Session, scope: Scope, texts: Sequence[str], category: str | None, *, dry_run: bool = False
) -> Remembered:
    """Each text picks a daily note, whether or not it recurs. The daily notes stay as they are."""
    key, files, notes = long_term_file(session, scope), _daily_files(session, scope), []
    for text in texts:
        found = sorted(
            wordings.matching(session.index, text, files, wordings.CURRENT), key=attrgetter("key", "id")
        )
        latest = list({theme(each.text): each for each in found}.values())
        wording = only_one(session.index, session.atlas, text, latest, "give more of its text")
        content = session.repository.content(catalog.blob_of(session.index, wording.key))
        form = session.atlas.format(wording.key)
        line = history.note_lines(session.index, wording.file)[wording.id]
        there = form.notes(content or b"")
        chosen = family(there, find(there, [Picked(wording.key, wording.folded, line)])[0])
        note = lifted(session, key, chosen, content)
        if not note.is_block:
            lead = _lead(there, chosen[0])
            note = note._replace(text=lead + untimed(note.text), category=category)
        notes.append(note)
    return remember(session, key, notes, Action.PROMOTE, for_scope=True, dry_run=dry_run)
