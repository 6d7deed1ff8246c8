"""Picks one note by a part of its text."""

from collections.abc import Sequence
from typing import NamedTuple

from memsyncd.engine import history
from memsyncd.engine.history import Files
from memsyncd.engine.session import Session
from memsyncd.engine.words import MOST_WORDS, phrases
from memsyncd.errors import BadRequest, Refused
from memsyncd.notes.document import gist
from memsyncd.store.layout import unescape

_LISTED = 10


class Wording(NamedTuple):
    id: int
    note: int
    file: int
    key: str
    text: str
    folded: str
    born: int
    died: int | None
    previous: int | None


def fold(text: str) -> str:
    if not (folded := gist(text.encode(errors="replace").decode()).casefold()):
        raise BadRequest("the text to look for is empty", "give some words of the note")
    return folded


def containing(session: Session, folded: str) -> str:
    """The condition that a wording w holds that text, given as ?1. Where it can, it asks the word index."""
    pieces = folded.split()
    # The first and last pieces may be parts of words. Any between them is a whole one.
    wanted = " ".join(phrases(" ".join(word for word in pieces[1:-1] if word.isascii() and word.isalnum())))
    if not wanted:
        query = "SELECT word FROM vocabulary WHERE instr(word, ?) LIMIT ?"
        words = " ".join(row[0] for row in session.index.rows(query, (max(pieces, key=len), MOST_WORDS + 1)))
        if not words:
            return "?1 = ''"
        if not words.isascii() or len(listed := phrases(words)) < len(words.split()):
            return "instr(folded, ?1)"
        wanted = " OR ".join(listed)
    narrowed = f"SELECT rowid FROM words WHERE words MATCH CAST(x'{wanted.encode().hex()}' AS TEXT)"
    return f"w.id IN ({narrowed}) AND instr(folded, ?1)"


def matching(session: Session, text: str, files: Files, condition: str) -> list[Wording]:
    """Newest first. A note that says exactly that is preferred, as nothing else could single it out."""
    folded = fold(text)
    rows = session.index.rows(
        "SELECT w.id, note, file, key, text, folded, born, died, previous FROM wordings w INDEXED BY sayings"
        f" CROSS JOIN files f ON f.id = file WHERE {containing(session, folded)}"
        f" AND {condition} AND {files.sql('+file')}"
        " ORDER BY folded = ?1 DESC, coalesce(died, born) DESC LIMIT 1000",
        (folded,),
    )
    found = [Wording(*row)._replace(key=unescape(row[3])) for row in rows]
    return [wording for wording in found if wording.folded == folded] or found


def only_one(session: Session, text: str, found: Sequence[Wording], hint: str) -> Wording:
    if not found:
        raise Refused(f'no note contains "{text}"', "try fewer words; memsync log -p shows every note")
    if len({wording.note for wording in found}) > 1:
        listed = tuple(_line(session, wording) for wording in found[:_LISTED])
        more = (f"and {len(found) - _LISTED} more",) if len(found) > _LISTED else ()
        raise Refused(f'several notes contain "{text}". Nothing was changed.', hint, listed + more)
    return found[0]


def _line(session: Session, wording: Wording) -> str:
    path = session.places.shorten(session.atlas.path_of(wording.key))
    if line := history.note_lines(session, wording.file).get(wording.id):
        path += f":{line}"
    return f"{history.short_id_at(session, wording.died or wording.born)}  {path}  {gist(wording.text)[:100]}"
