"""A fact may be several notes. In Claude Code's memory it is an index line, a description and a body."""

import re
from collections.abc import Container, Sequence
from contextlib import suppress

from memsyncd.index.wordings import Wording
from memsyncd.model import Key
from memsyncd.notes import likeness
from memsyncd.notes.format import Malformed
from memsyncd.notes.note import Kind, Note, family
from memsyncd.record.transaction import Draft
from memsyncd.workspace.atlas import Atlas

_EXPLANATION = re.compile(r"[*_]*(?:why|how to apply)\b[*_]*:", re.IGNORECASE)
"""How Claude Code is told to go on after a fact."""


def topic_of(atlas: Atlas, wording: Wording) -> Key | None:
    """The topic file that it stands in, or that it is the index line of."""
    if atlas.index_of(wording.key):
        return wording.key
    return listed_topic(atlas, wording.key, Note.of_text(wording.text))


def listed_topic(atlas: Atlas, holder: Key, note: Note) -> Key | None:
    target = note.target(holder)
    return target if target and atlas.index_of(target) == holder else None


def as_one(atlas: Atlas, found: Sequence[Wording]) -> list[Wording]:
    """Of the notes that a text has found, leaves out those that only repeat or explain another of them."""
    topics = {topic_of(atlas, wording) for wording in found}
    if len(topics) != 1 or None in topics:
        return list(found)
    body = [each for each in found if each.key in topics and each.is_content]
    heads = [each for each in body if not _EXPLANATION.match(each.folded)]
    return heads or body or sorted(found, key=lambda each: not each.is_content)[:1]


def statement(notes: list[Note], head: Note) -> list[Note]:
    """A note of a topic file, with those that explain it."""
    found = family(notes, head)
    while found[-1].number + 1 < len(notes) and not _EXPLANATION.match(head.words):
        following = notes[found[-1].number + 1]
        if not _EXPLANATION.match(following.words):
            break
        found += family(notes, following)
    return found


def parts(atlas: Atlas, key: Key, notes: list[Note], head: Note) -> list[Note]:
    """A note, and those after it that make no sense without it."""
    return statement(notes, head) if atlas.index_of(key) and head.is_content else family(notes, head)


def is_one_statement(notes: list[Note]) -> bool:
    body = [note for note in notes if note.is_content]
    return bool(body) and statement(notes, body[0])[-1].number >= body[-1].number


def is_all_about(topic: list[Note], summary: Note, folded: str) -> bool:
    """Whether a topic holds just the fact that was found, by that text, in its index line or description."""
    if not is_one_statement(topic):
        return False
    body = likeness.telling_terms(" ".join(note.words for note in topic if note.is_content))
    name, found, rest = summary.words.partition(".md)")
    if found and (folded in f"{name}{found}".casefold() or not likeness.telling_terms(rest)):
        return True
    return any(2 * len(said & body) > len(said) for said in map(likeness.telling_terms, (folded, rest)))


def take_out(
    draft: Draft,
    key: Key,
    heads: Sequence[Note],
    folded: str,
    also: Sequence[Note] = (),
    but: Container[str] = (),
) -> None:
    """Removes notes, each with the rest of its fact. `folded` is the text that they were found by.

    `also` are further notes to remove alone, and `but` the words of parts that are to stay.
    """
    atlas, notes, gone = draft.atlas, draft.notes(key), dict.fromkeys(also)
    for head in heads:
        is_front = head.kind is Kind.FRONT_MATTER
        topic = listed_topic(atlas, key, head) or (key if is_front and atlas.index_of(key) else None)
        if topic and is_all_about(draft.notes(topic), head, folded):
            draft[topic] = None
            if topic == key:
                return
        if not is_front or not any(note.is_content for note in notes):
            gone |= dict.fromkeys(
                n for n in parts(atlas, key, notes, head) if n is head or n.words not in but
            )
    content = atlas.format(key).remove(draft[key] or b"", list(gone))
    if front := next((head for head in heads if head not in gone), None):
        content = _without_fields(draft, key, content, front, folded)
    draft[key] = content


def _without_fields(draft: Draft, key: Key, content: bytes, front: Note, folded: str) -> bytes:
    """The rest of the front matter may be what makes the agent load the file."""
    opening, *fields, closing = re.split(r"\n(?=\S)", front.text)
    kept = [field for field in fields if folded not in " ".join(field.split()).casefold()]
    form = draft.atlas.format(key)
    if not kept or kept == fields:
        return form.remove(content, [front])
    return form.reword(content, front, "\n".join([opening, *kept, closing]))


def index_lines(draft: Draft, topic: Key) -> list[Note]:
    index = draft.atlas.index_of(topic)
    return [note for note in draft.notes(index) if note.target(index) == topic] if index else []


def drop_emptied_topics(draft: Draft) -> None:
    """A topic that has lost its last note goes, and so does its index line."""
    atlas = draft.atlas
    for key, _, before, after in draft.changed():
        if not (index := atlas.index_of(key)) or before is None or _has_content(atlas, key, after):
            continue
        if after is None or _has_content(atlas, key, before):
            draft[key] = None
            if lines := index_lines(draft, key):
                draft[index] = atlas.format(index).remove(draft[index] or b"", lines)


def _has_content(atlas: Atlas, key: Key, content: bytes | None) -> bool:
    with suppress(Malformed):
        return any(note.is_content for note in atlas.notes(key, content))
    return True
