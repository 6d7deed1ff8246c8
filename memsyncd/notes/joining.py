"""Merges the versions of two machines, which may have no common past and may differ in line endings."""

from collections import Counter
from collections.abc import Callable

from memsyncd.notes import likeness
from memsyncd.notes.document import BOM, bare_essence, newline_of
from memsyncd.notes.format import Format
from memsyncd.notes.note import Note, compare
from memsyncd.notes.policy import Policy


def join(
    form: Format, kept: bytes, other: bytes, is_gone: Callable[[Note], bool]
) -> tuple[bytes, list[Note]]:
    """All of `kept`, plus the notes that only `other` has. Those known to be gone are listed instead."""
    mine, theirs = (form.notes(content) if content else [] for content in (kept, other))
    source = compare(mine, theirs).source
    here, there = (Counter(bare_essence(note.key) for note in notes) for notes in (mine, theirs))

    places = {bare_essence(note.key): note.number for note in mine}
    has_front_matter = any(note.depth == 0 for note in mine[:1])

    def is_shared(note: Note) -> bool:
        said, match = bare_essence(note.key), source[note.number]
        if note.depth == 0 or (match >= 0 and note.identity is not None):
            return has_front_matter or match >= 0
        if not (match >= 0 and bare_essence(mine[match].key) == said):
            match = places[said] if here[said] == there[said] == 1 else -1
        if match < 0 or mine[match].section == note.section:
            return match >= 0
        # The entries of a log, whose headings hold a date or a time, repeat each other's lines.
        in_log = any(character.isdigit() for character in note.section + mine[match].section)
        return not note.is_frame and not in_log and here[said] == there[said] == 1

    own = [note for note in theirs if not is_shared(note)]
    gone = {note.number for note in own if not here[bare_essence(note.key)] and is_gone(note)}
    new = [note for note in own if note.number not in gone]
    # What both have, and what is gone, serves as the common past.
    merged = form.merge(form.remove(other, new), kept, other, Policy()).content if new else kept
    return merged, [note for note in own if note.number in gone and not note.is_frame]


def merge_versions(
    form: Format, base: bytes | None, ours: bytes | None, theirs: bytes | None
) -> tuple[bytes | None, bytes | None]:
    """Of a file that may be absent. The result and, if both reworded a note, the same with their wording."""
    if plain(ours) == plain(theirs):
        return ours, None
    if plain(ours) == plain(base):
        return theirs and restyled(theirs, ours), None
    if base is None:
        return restyled(join(form, theirs or b"", ours or b"", lambda _: False)[0], ours), None
    if ours == b"":
        form.notes(ours)  # In some formats that is half of a write, not an empty file.
    result = form.merge(base, ours or b"", theirs or b"", Policy(theirs_first=True))
    if not result.content.strip() and None in (ours, theirs):
        return None, None
    if any(conflict.ours and conflict.theirs for conflict in result.conflicts):
        forced = form.merge(base, ours or b"", theirs or b"", Policy(theirs_first=True, force=True))
        return result.content, forced.content
    return restyled(result.content, ours), None


def merge_with_rescued(
    form: Format, base: bytes | None, ours: bytes | None, theirs: bytes | None, once_published: frozenset[str]
) -> tuple[bytes | None, bytes | None]:
    """As `merge_versions`, where a rewording here may have outlived a deletion that base has taken in.

    If another machine's rewording outlived it too, both look newly added, yet they are one note.
    `once_published` are our reworded notes, in lower case, whose earlier wording was published.
    """
    if once_published and ours and theirs and plain(ours) != plain(base):
        old = form.notes(base) if base else []
        mine, other = (compare(old, form.notes(content)).added for content in (ours, theirs))
        mine = [note for note in mine if note.key.casefold() in once_published]
        pairs = likeness.very_alike(
            *([likeness.wording(note.key) for note in notes] for notes in (mine, other))
        )
        if rivals := [(mine[i], other[j]) for i, j in pairs if mine[i].key != other[j].key]:
            ours_less = form.remove(ours, [note for note, _ in rivals])
            theirs_less = form.remove(theirs, [note for _, note in rivals])
            kept = merge_versions(form, base, ours, theirs_less)[0]
            return kept, merge_versions(form, base, ours_less, theirs)[0]
    return merge_versions(form, base, ours, theirs)


def plain(content: bytes | None) -> bytes | None:
    """Without regard to line endings or BOM."""
    return content and content.removeprefix(BOM).replace(b"\r\n", b"\n")


def restyled(content: bytes, like: bytes | None) -> bytes:
    if not like or not content or b"\0" in content:
        return content
    body = content.removeprefix(BOM)
    if b"\n" in like and (newline := newline_of(like)) != newline_of(body):
        body = body.replace(b"\r\n", b"\n").replace(b"\n", newline)
    return BOM * like.startswith(BOM) + body
