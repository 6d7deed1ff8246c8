"""Picks one note by a part of its text."""

from collections.abc import Sequence
from typing import NamedTuple

from memsyncd.engine import history
from memsyncd.engine.history import Files
from memsyncd.engine.session import Session
from memsyncd.engine.words import phrases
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


def matching(session: Session, text: str, files: Files, condition: str) -> list[Wording]:
    """Newest first. A note that says exactly that is preferred, as nothing else could single it out."""
    folded = fold(text)
    # The first and last words may be parts of words. Any between them is whole, so the word index has it.
    whole = " ".join(
        phrases(" ".join(word for word in folded.split()[1:-1] if word.isascii() and word.isalnum()))
    )
    narrowed = "w.id IN (SELECT rowid FROM words WHERE words MATCH ?2)" if whole else "?2 = ''"
    rows = session.index.rows(
        "SELECT w.id, note, file, key, text, folded, born, died, previous FROM wordings w INDEXED BY sayings"
        f" CROSS JOIN files f ON f.id = file WHERE {narrowed} AND instr(folded, ?1)"
        f" AND {condition} AND {files.sql('+file')}"
        " ORDER BY folded = ?1 DESC, coalesce(died, born) DESC LIMIT 1000",
        (folded, whole),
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
