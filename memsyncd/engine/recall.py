"""blame: the story of each note."""

from itertools import groupby
from typing import NamedTuple

from memsyncd.engine import history, picking
from memsyncd.engine.history import Files
from memsyncd.engine.session import Session
from memsyncd.errors import Refused
from memsyncd.model import Change, scope_of
from memsyncd.notes.document import endings
from memsyncd.store.index import KEY_UNDER
from memsyncd.store.layout import unescape

_MOST_STORIES = 20


class Step(NamedTuple):
    what: str
    """added, reworded, moved, removed, returned or promoted"""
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


def blame_files(session: Session, files: Files) -> list[Story]:
    rows = session.index.rows(f"SELECT id, key FROM files WHERE {files.sql('id')} ORDER BY key")
    listed = (file for file, key in rows if unescape(key) not in session.atlas.superseded)
    return _stories(
        session, {w: line for file in listed for w, line in history.note_lines(session, file).items()}
    )


def blame_text(session: Session, text: str, files: Files = Files()) -> list[Story]:
    """Notes that stand now, or else those that once said it."""
    found = picking.matching(session, text, files, history.stands(session))
    found = found or picking.matching(session, text, files, "1")
    if not found:
        raise Refused(
            f'no file is called "{text}", and no note has ever contained it', "try: memsync search WORDS"
        )
    return of_notes(session, list(dict.fromkeys(wording.note for wording in found))[:_MOST_STORIES])


def of_wording(session: Session, wording: int) -> Story:
    if not (note := session.index.value("SELECT note FROM wordings WHERE id = ?", (wording,))):
        raise Refused("that note is no longer in history", "search for it again")
    return of_notes(session, [note])[0]


def of_notes(session: Session, notes: list[int]) -> list[Story]:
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
            what = "reworded" if previous else _arrival(key, steps)
            if what == "moved" and steps[-1].what == "removed":
                steps.pop()
            steps.append(Step(what, history.logged(change).change, key, text))
            if removal:
                steps.append(Step("removed", history.at_seq(session, removal).change, key, text))
        if steps[0].change.action == "promote":
            steps[:1] = [*_sources(session, steps[0]), steps[0]._replace(what="promoted")]
        stories[wording] = Story(key, text, section, lines[wording], steps)
    return [stories[wording] for wording in lines]


def _arrival(key: str, earlier: list[Step]) -> str:
    if not earlier:
        return "added"
    return "returned" if earlier[-1].key == key else "moved"


def _sources(session: Session, promoted: Step) -> list[Step]:
    """The daily notes that a promoted one was copied from."""
    from memsyncd.engine.lineage import theme_number

    themes = [theme_number(text) for text in endings(promoted.text)]
    rows = session.index.rows(
        "SELECT key, w.text, c.* FROM themes CROSS JOIN wordings w ON w.id = wording"
        f" JOIN files f ON f.id = file JOIN changes c ON c.seq = born WHERE {KEY_UNDER}"
        " AND theme = (SELECT value FROM json_each(?2) JOIN themes ON theme = value ORDER BY key LIMIT 1)"
        " AND born < (SELECT min(seq) FROM changes WHERE id = ?3) ORDER BY day, born",
        (f"{scope_of(promoted.key)}/memory", str(themes), promoted.change.id),
    )
    return [Step("added", history.logged(change).change, unescape(key), text) for key, text, *change in rows]
