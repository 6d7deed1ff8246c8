"""blame and search."""

import re
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from memsyncd.engine import history, picking
from memsyncd.engine.history import Files, Filter
from memsyncd.engine.session import Session
from memsyncd.engine.words import searchable
from memsyncd.errors import Refused
from memsyncd.model import Change
from memsyncd.store.layout import unescape

_MOST_STORIES = 20
_WORD = re.compile(r"[^\W_]")


class Step(NamedTuple):
    what: str
    """added, reworded, moved, removed or returned"""
    change: Change
    key: str
    text: str


class Story(NamedTuple):
    key: str
    text: str
    section: str
    line: int | None
    steps: list[Step]
    """Oldest first."""


class Hit(NamedTuple):
    key: str
    text: str
    section: str
    line: int | None
    day: str
    change: Change
    state: str
    """current, reworded or removed"""


def blame_files(session: Session, files: Files) -> list[Story]:
    listed = session.index.rows(f"SELECT id FROM files WHERE {files.sql('id')} ORDER BY key")
    return _stories(
        session, {w: line for (file,) in listed for w, line in history.note_lines(session, file).items()}
    )


def blame_text(session: Session, text: str) -> list[Story]:
    """Notes that stand now, or else those that once said it."""
    found = picking.matching(session, text, Files(), "died IS NULL") or picking.matching(
        session, text, Files(), "1"
    )
    if not found:
        raise Refused(
            f'no file is called "{text}", and no note has ever contained it', "try: memsync search WORDS"
        )
    notes = list(dict.fromkeys(wording.note for wording in found))[:_MOST_STORIES]
    query = "SELECT id, file FROM wordings WHERE note = ? ORDER BY died IS NULL DESC, born DESC LIMIT 1"
    latest = [session.index.rows(query, (note,))[0] for note in notes]
    return _stories(
        session, {wording: history.note_lines(session, file).get(wording) for wording, file in latest}
    )


def _stories(session: Session, lines: dict[int, int | None]) -> list[Story]:
    rows = session.index.rows(
        "SELECT last.id, key, w.text, w.section, w.previous, w.removed * w.died, c.* FROM wordings last"
        " CROSS JOIN wordings w ON w.note = last.note JOIN files f ON f.id = w.file"
        " JOIN changes c ON c.seq = w.born"
        f" WHERE last.id IN ({','.join(map(str, lines))}) ORDER BY last.id, w.born"
    )
    stories = {}
    for wording, group in groupby(rows, lambda row: row[0]):
        steps: list[Step] = []
        for _, name, text, section, previous, removal, *change in group:  # noqa: B007
            key = unescape(name)
            what = (
                "reworded"
                if previous
                else "added"
                if not steps
                else "returned"
                if steps[-1].key == key
                else "moved"
            )
            if what == "moved" and steps[-1].what == "removed":
                steps.pop()
            steps.append(Step(what, history.logged(change).change, key, text))
            if removal:
                steps.append(Step("removed", history.at_seq(session, removal).change, key, text))
        stories[wording] = Story(key, text, section, lines[wording], steps)
    return [stories[wording] for wording in lines]


def search(session: Session, query: str, wanted: Filter, *, with_history: bool, limit: int) -> list[Hit]:
    """Notes with every word come first; failing those, with the text inside a word, then with any word."""
    folded = picking.fold(query)
    phrases = ['"{}"'.format(searchable(w).replace('"', '""')) for w in folded.split() if _WORD.search(w)]
    conditions = [wanted.files.sql("+w.file"), "1" if with_history else "w.died IS NULL"]
    for sign, moment in ((">=", wanted.since), ("<=", wanted.until)):
        if moment:
            conditions.append(f"coalesce(day {sign} '{moment:%Y-%m-%d}', c.time {sign} {moment.timestamp()})")
    dated = " JOIN files f ON f.id = w.file JOIN changes c ON c.seq = w.born" if conditions[2:] else ""
    where = " AND ".join(conditions)
    ranked = (
        f"SELECT w.id FROM words CROSS JOIN wordings w ON w.id = words.rowid{dated}"
        f" WHERE words MATCH ?2 AND {where}"
        " ORDER BY bm25(words, 1, 0.3) * (1 + (instr(folded, ?1) > 0)), w.id DESC LIMIT ?3"
    )
    literal = f"SELECT w.id FROM wordings w{dated} WHERE instr(folded, ?1) AND {where}"
    literal += " ORDER BY length(folded) LIMIT ?3"
    attempts = [
        (ranked, " ".join(phrases)),
        (literal, "any"),
        (ranked, " OR ".join(phrases) * (len(phrases) > 1)),
    ]
    if re.search(r"[^\w\s]", folded):
        attempts.insert(0, attempts.pop(1))
    for sql, words in attempts:
        if words and (rows := session.index.rows(sql, (folded, words, limit * 2 if with_history else limit))):
            return _hits(session, [row[0] for row in rows])[:limit]
    return []


def _hits(session: Session, ids: list[int]) -> list[Hit]:
    rows = session.index.rows(
        "SELECT w.id, note, file, key, text, section, day, died, removed, c.* FROM wordings w"
        " JOIN files f ON f.id = file JOIN changes c ON c.seq = born"
        f" WHERE w.id IN ({','.join(map(str, ids))})"
    )
    by_id, lines = (
        {row[0]: row for row in rows},
        {row[2]: history.note_lines(session, row[2]) for row in {r[2]: r for r in rows}.values()},
    )
    hits: dict[tuple[int, str], Hit] = {}
    for wording, note, file, key, text, section, day, died, removed, *row in map(by_id.__getitem__, ids):
        change = history.logged(row).change
        state = "current" if not died else "removed" if removed else "reworded"
        if (note, text) not in hits or not died:
            day = day or f"{datetime.fromtimestamp(change.time.timestamp()):%Y-%m-%d}"
            hits[note, text] = Hit(unescape(key), text, section, lines[file].get(wording), day, change, state)
    return list(hits.values())
