"""Moves a note or a section to another file, in that file's own format."""

import json
import os
import re
import textwrap
from itertools import islice
from urllib.parse import quote

from memsyncd.errors import Refused
from memsyncd.index import wordings
from memsyncd.index.catalog import Files
from memsyncd.model import Action, Key
from memsyncd.notes.document import restyled
from memsyncd.notes.markdown_format import Markdown
from memsyncd.notes.note import NOTE_DEPTH, Kind, Note, family, title_in
from memsyncd.notes.words import gist, title_of
from memsyncd.ops import facts
from memsyncd.ops.notes import Picked, current_notes, find, lifted, new_note, pick
from memsyncd.ops.targets import file_for
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session

_SUMMARY = 100


def pick_to_move(session: Session, text: str, files: Files, line: int | None) -> Picked:
    """A heading that says just that comes before a note that only contains it."""
    index, atlas, title = session.index, session.atlas, " ".join(title_of(text).split()).casefold()
    is_a_note = any(each.folded == title for each in wordings.matching(index, text, files, wordings.CURRENT))
    found = [
        Picked(key, title, note.line)
        for key, blob in ([] if is_a_note or not title else wordings.files_with_heading(index, title, files))
        for note in atlas.notes(key, session.repository.content(blob))
        if note.kind is Kind.HEADING and note.words.casefold() == title and line in (None, note.line)
        if key.scope not in atlas.retired
    ]
    if len(found) > 1:
        listed = tuple(f"{atlas.shown(each.key)}:{each.line}" for each in found[:10])
        hint = "give its file with --in, or its --line"
        raise Refused(f'several headings say "{text}". Nothing was changed.', hint, listed)
    return found[0]._replace(is_heading=True) if found else pick(session, text, files, line)


def move(session: Session, picked: Picked, to: str, *, and_below: bool = False, dry_run: bool) -> Outcome:
    key, form = file_for(session, to), session.atlas.format(picked.key)

    def plan(draft: Draft) -> None:
        # Files are replaced in the order first named, so a crash can double the note but not drop it.
        if draft.is_same(key, picked.key):
            raise Refused("that note is in that file already", "name another file with --to")
        there, content = draft.notes(picked.key), draft[picked.key] or b""
        head = find(there, [picked])[0]
        notes = there[head.number :] if and_below else family(there, head)
        is_new_topic = session.atlas.index_of(key) == picked.key and not draft[key]
        if is_new_topic:
            draft[key] = _front_matter(key, notes)
        if picked.is_heading or and_below:
            _add_sections(session, draft, key, picked.key, notes)
        elif gist((moved := lifted(session, key, notes, content)).text) not in _said_in(draft, key):
            draft[key] = session.atlas.format(key).add(draft[key] or b"", moved)
        is_unlisted = not facts.index_lines(draft, key) if session.atlas.index_of(key) else False
        is_filed = (
            (picked.is_heading or and_below) and key.scope == picked.key.scope and "memory/" in key.path
        )
        if (is_new_topic and is_unlisted) or (is_filed and (is_unlisted or not session.atlas.index_of(key))):
            draft[picked.key] = _with_link(session, content, picked.key, key, notes)
        else:
            draft[picked.key] = form.remove(content, notes)

    return session.write(plan, Action.MOVE, dry_run=dry_run)


def _said_in(draft: Draft, key: Key) -> set[str]:
    return {gist(note.text) for note in current_notes(draft, key)}


def _add_sections(session: Session, draft: Draft, key: Key, source: Key, notes: list[Note]) -> None:
    """They keep their bytes, and the headings that give them their meaning."""
    form, document = session.atlas.format(key), session.atlas.format(source).parse(draft[source] or b"")
    if not isinstance(form, Markdown) or not isinstance(session.atlas.format(source), Markdown):
        heads = [note for note in notes if note.is_content and note.depth <= NOTE_DEPTH]
        moved = (lifted(session, key, family(document.notes, head), document.content) for head in heads)
        draft[key] = form.add(draft[key] or b"", *moved)
        return
    above, title = list[Note](), title_in(document.notes)
    while (parent := (above or notes)[0].parent) >= 0 and document.notes[parent] is not title:
        above.insert(0, document.notes[parent])
    newline = document.newline
    body = b"".join(document.lines[notes[0].line - 1 : notes[-1].last_line]).rstrip(b"\r\n")
    parts = [form.closed(draft[key] or b"").rstrip(), *(document.raw(each).rstrip() for each in above), body]
    draft[key] = restyled((2 * newline).join(filter(None, parts)) + newline, draft[key])


def _title(notes: list[Note]) -> str:
    if notes[0].kind is Kind.HEADING:
        return (
            notes[0].words
            if all(note.parent >= notes[0].number for note in notes[1:])
            else f"{notes[0].words} and more"
        )
    return (
        "More notes"
        if any(note.parent < notes[0].number for note in notes[1:])
        else " ".join(notes[0].words.split()[:5])
    )


def _summary(notes: list[Note]) -> str:
    """What the agent goes by, to decide whether to open the file."""
    openings = (
        " ".join(re.sub(r"\]\(.*?\)|[\[\]*`]", "", note.words).split()[:6]).rstrip(".:")
        for note in notes
        if note.kind in (Kind.ITEM, Kind.PARAGRAPH)
    )
    return textwrap.shorten("; ".join(islice(openings, 10)), _SUMMARY, placeholder="…")


def _front_matter(key: Key, notes: list[Note]) -> bytes:
    name, description = (
        json.dumps(each, ensure_ascii=False) for each in (key.name.removesuffix(".md"), _summary(notes))
    )
    return f"---\nname: {name}\ndescription: {description}\ntype: project\n---\n".encode()


def _with_link(session: Session, content: bytes, holder: Key, topic: Key, notes: list[Note]) -> bytes:
    """The line stands where the notes stood."""
    form, path_of = session.atlas.format(holder), session.atlas.path_of
    link = quote(os.path.relpath(path_of(topic), os.path.dirname(path_of(holder))))
    title = re.sub(r"[\[\]]|\(.*?\)", "", _title(notes))
    line = f"[{title}]({link}) — {_summary(notes)}"
    if not isinstance(form, Markdown):
        return form.add(form.remove(content, notes), new_note(session, holder, line))
    # The heading stays above it, or it would read as part of the section before.
    kept = notes[0] if notes[0].kind is Kind.HEADING else None
    document = form.parse(content)
    head = b"".join(document.lines[: kept.last_line if kept else notes[0].line - 1])
    tail = b"".join(document.lines[notes[-1].last_line :])
    return document.bom + head + f"- {line}".encode() + document.newline + tail
