"""What a change did to each note, as people are told it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from memsyncd.model import Key, Location, NoteEdit
from memsyncd.notes.forest import Forest
from memsyncd.notes.links import Links
from memsyncd.notes.matcher import match
from memsyncd.notes.note import Kind, Note


class Successor(NamedTuple):
    """A note that carries on one from before the change, in other words or another place."""

    note: Note
    origin: Key
    was: Note
    is_moved: bool
    is_main: bool
    """False for the further parts of a merge or a split."""


@dataclass
class Difference:
    """For one file. Headings and table heads are only among the successors."""

    added: list[Note] = field(default_factory=list)
    removed: list[Note] = field(default_factory=list)
    successors: list[Successor] = field(default_factory=list)


def differences(links: Links) -> defaultdict[Key, Difference]:
    old, new, found = links.old, links.new, defaultdict[Key, Difference](Difference)
    merged, split = {i for i, _ in links.blends}, {j for _, j in links.blends}
    for i in links.changed():
        if links.image[i] < 0 and i not in merged and not old.notes[i].is_frame:
            found[old.key_of(i)].removed.append(old.notes[i])
    for key in new.files:
        span, home = new.span(key), old.span(key) if key in old.files else range(0)
        for j in span[links.unchanged.get(key, 0) :]:
            note, i = new.notes[j], links.source[j]
            if i < 0:
                if j not in split and not note.is_frame:
                    found[key].added.append(note)
                continue
            was = old.notes[i]
            is_moved = i not in home or (
                links.image[old.parents[i]] != new.parents[j] and _has_moved(links, i, j)
            )
            if note.is_frame:
                is_moved = is_moved and i in home and note.kind is Kind.HEADING
            if (is_moved or was.words != note.words) and note.kind is not Kind.RULE:
                found[key].successors.append(Successor(note, old.key_of(i), was, is_moved, True))
    for i, j in links.blends:
        origin, key = old.key_of(i), new.key_of(j)
        found[key].successors.append(Successor(new.notes[j], origin, old.notes[i], origin != key, False))
    return found


def _has_moved(links: Links, i: int, j: int) -> bool:
    """A title that came or went moves nothing, and nor does a table that became a list."""
    places = []
    for forest, position in ((links.old, i), (links.new, j)):
        parent = next(p for p in forest.ancestors(position) if forest.notes[p].kind is not Kind.TABLE_HEAD)
        places.append(forest.parents[parent] if parent in forest.titles else parent)
    return links.image[places[0]] != places[1]


def edits_between(old: Mapping[Key, list[Note]], new: Mapping[Key, list[Note]]) -> dict[Key, list[NoteEdit]]:
    found, edits = differences(match(Forest(old), Forest(new))), defaultdict[Key, list[NoteEdit]](list)
    departures: list[tuple[Key, NoteEdit]] = []
    for key, difference in found.items():
        edits[key] += [NoteEdit(note.text, None) for note in difference.removed if note.is_content]
        for note, origin, was, is_moved, _ in difference.successors:
            is_moved = is_moved and note.kind is not Kind.FRONT_MATTER
            move = (Location(origin, was.section), Location(key, note.section)) if is_moved else None
            if move or was.words != note.words:
                edits[key].append(NoteEdit(was.text, note.text, was.words != note.words, move))
            if move and origin != key:
                departures.append((origin, NoteEdit(was.text, None, move=move)))
        edits[key] += [NoteEdit(None, note.text) for note in difference.added if note.is_content]
    for key, edit in departures:
        edits[key].append(edit)
    return edits
