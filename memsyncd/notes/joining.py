"""Merges two versions of a file that have no common past."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from memsyncd.notes.format import Format, Malformed
from memsyncd.notes.merge import merge_file
from memsyncd.notes.note import Note, title_in
from memsyncd.notes.policy import Policy, Winner
from memsyncd.notes.words import bare_essence


class Joined(NamedTuple):
    content: bytes
    left_out: list[Note]
    overruled: bytes | None
    """If both have one record or index line in different words, the same with the other's."""


def join(
    form: Format, kept: bytes, other: bytes, is_gone: Callable[[Note], bool] = lambda _: False
) -> Joined:
    """All of `kept`, plus the notes that only `other` has. Those known to be gone are listed instead."""
    mine, theirs = (form.notes(content) if content else [] for content in (kept, other))
    here = {(note.section, bare_essence(note.words)) for note in mine}
    gone: list[Note] = []
    needed: set[int] = set()
    for note in reversed(theirs):
        if note.number in needed or (note.section, bare_essence(note.words)) in here or not is_gone(note):
            needed.add(note.parent)
        else:
            gone.append(note)
    rest = form.remove(other, gone)
    merged, conflicts = merge_file(form, b"", kept, rest, Policy())
    overruled = merge_file(form, b"", kept, rest, Policy(Winner.THEIRS))[0] if conflicts else None
    said = {words for _, words in here}
    return Joined(
        merged, [n for n in gone[::-1] if n.is_content and bare_essence(n.words) not in said], overruled
    )


def once_in(form: Format, versions: Iterable[bytes], other: bytes) -> Callable[[Note], bool]:
    """Tells whether a note of `other` stood in one of those versions, under its heading or under none."""

    @cache
    def headings() -> dict[str, set[str]]:
        found: defaultdict[str, set[str]] = defaultdict(set)
        for content in versions:
            with suppress(Malformed):
                notes = form.parse(content).notes
                title = title_in(notes)
                for note in notes:
                    found[bare_essence(note.words)].add(_heading(note, title))
        return found

    def stood(note: Note) -> bool:
        then, now = headings().get(bare_essence(note.words), set()), _heading(note, own_title)
        return bool(then) and (not now or bool(then & {now, ""}))

    own_title = title_in(form.parse(other).notes)
    return stood


def _heading(note: Note, title: Note | None) -> str:
    return "" if title and note.section == title.words else note.section.rpartition(" > ")[2].casefold()
