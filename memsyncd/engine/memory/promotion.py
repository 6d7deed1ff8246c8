"""Finds the daily notes that recur, and copies chosen ones into long-term memory."""

from collections.abc import Sequence
from typing import NamedTuple

from memsyncd.engine import picking
from memsyncd.engine.editing import Picked, find, lifted
from memsyncd.engine.history import Files
from memsyncd.engine.memory import layers
from memsyncd.engine.memory.remembering import Remembered, remember
from memsyncd.engine.session import Session
from memsyncd.engine.traits import format_of
from memsyncd.model import Scope
from memsyncd.notes.document import gist, theme, untimed
from memsyncd.store.index import KEY_UNDER
from memsyncd.store.layout import escape


class Candidate(NamedTuple):
    text: str
    """Its latest wording."""
    days: list[str]


def _daily_files(session: Session, scope: Scope) -> Files:
    rows = session.index.rows(f"SELECT id, key FROM files WHERE {KEY_UNDER}", (f"{scope.id}/memory",))
    return Files(tuple(file for file, key in rows if layers.is_daily(key)))


def candidates(session: Session, scope: Scope) -> list[Candidate]:
    """Those of two days or more that long-term memory lacks, the most frequent first."""
    notes = "FROM wordings JOIN files f ON f.id = file WHERE died IS NULL AND"
    long_term = session.index.rows(
        f"SELECT text {notes} key = ?", (escape(f"{scope.id}/{layers.LONG_TERM}"),)
    )
    known, found = {"", *(theme(text) for (text,) in long_term)}, dict[str, Candidate]()
    repeated = "SELECT theme FROM themes GROUP BY theme HAVING count(*) > 1"
    daily = f"SELECT text, day {notes} {_daily_files(session, scope).sql('+file')}"
    daily += f" AND wordings.id IN (SELECT wording FROM themes WHERE theme IN ({repeated}))"
    for text, day in session.index.rows(f"{daily} ORDER BY day, wordings.id"):
        if (said := theme(text)) not in known:
            days = found[said].days if said in found else []
            found[said] = Candidate(text, days if days[-1:] == [day] else [*days, day])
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
        picked = Picked(wording.key, wording.folded, None)
        note = lifted(
            session, key, find(format_of(session.atlas.scopes, picked.key), content, picked), content
        )
        notes.append(note._replace(text=untimed(note.text), category=None if note.is_block else category))
    return remember(session, key, notes, "promote", dry_run=dry_run)
