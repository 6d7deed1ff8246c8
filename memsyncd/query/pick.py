"""Picks one note by a part of its text."""

from collections.abc import Sequence

from memsyncd.errors import Refused
from memsyncd.index import history
from memsyncd.index.connection import Index
from memsyncd.index.wordings import Wording
from memsyncd.notes.words import gist
from memsyncd.workspace.atlas import Atlas

_LISTED = 10


def only_one(index: Index, atlas: Atlas, text: str, found: Sequence[Wording], hint: str) -> Wording:
    if not found:
        raise nothing_contains(text)
    if len({wording.note for wording in found}) > 1:
        listed = tuple(_line(index, atlas, wording) for wording in found[:_LISTED])
        more = (f"and {len(found) - _LISTED} more",) if len(found) > _LISTED else ()
        raise Refused(f'several notes contain "{text}". Nothing was changed.', hint, listed + more)
    return found[0]


def nothing_contains(text: str) -> Refused:
    return Refused(f'no note contains "{text}"', "try fewer words; memsync log -p shows every note")


def _line(index: Index, atlas: Atlas, wording: Wording) -> str:
    path = atlas.shown(wording.key)
    if line := history.note_lines(index, wording.file).get(wording.id):
        path += f":{line}"
    return f"{history.short_id_at(index, wording.died or wording.born)}  {path}  {gist(wording.text)[:100]}"
