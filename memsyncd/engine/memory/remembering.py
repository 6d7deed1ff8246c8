"""Adds notes to long-term memory and to the day's notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from memsyncd.engine.editing import family, lifted, new_note, notes_of, standing
from memsyncd.engine.memory import layers
from memsyncd.engine.session import Session
from memsyncd.engine.traits import format_of
from memsyncd.engine.write import Draft, Outcome, write
from memsyncd.errors import BadRequest
from memsyncd.model import Scope, scope_of
from memsyncd.notes import typed
from memsyncd.notes.distilling import distil
from memsyncd.notes.document import NOTE_DEPTH, Kind, essence, gist
from memsyncd.notes.format import NewNote
from memsyncd.notes.note import Note

MOST_BYTES = 1 << 20


@dataclass
class Remembered:
    """Each list holds what the notes say."""

    added: list[str] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    archived: list[str] = field(default_factory=list)
    outcome: Outcome = Outcome((), ())


def notes_in(
    session: Session, key: str, text: str, category: str | None, *, distill: bool, by_line: bool = False
) -> list[NewNote]:
    """With `distill`, a message may well hold none."""
    if len(text.encode(errors="replace")) > MOST_BYTES:
        raise BadRequest(f"that text is over the limit of {MOST_BYTES >> 20} MiB", "give less at a time")
    blank = new_note(session, key, "")._replace(category=category)
    if distill:
        return [
            blank._replace(text=said, category=category or kind) for said, kind in distil(typed.clean(text))
        ]
    pieces = typed.pieces(text) if by_line else [(typed.unbulleted(typed.clean(text).strip()), False)]
    notes = [
        blank._replace(text=said, is_block=is_block, category=None if is_block else category)
        for said, is_block in pieces
        if said
    ]
    if not notes:
        raise BadRequest("there is nothing to remember", "give the note's text")
    return notes


def remember(
    session: Session, key: str, notes: Sequence[NewNote], action: str = "remember", *, dry_run: bool = False
) -> Remembered:
    result = Remembered()

    def plan(draft: Draft) -> None:
        nonlocal result
        result = put(session, draft, key, notes)

    outcome = write(session, plan, action, dry_run=dry_run)
    result.outcome = outcome
    return result


def put(session: Session, draft: Draft, key: str, notes: Sequence[NewNote]) -> Remembered:
    """A daily file is only ever appended to. In a context, the order of notes is that of their last use."""
    scope, form = session.atlas.scopes[scope_of(key)], format_of(session.atlas.scopes, key)
    by_use = layers.is_context(scope) and key == f"{scope.id}/{layers.LONG_TERM}"
    known = {essence(said) for said in _sayings(standing(session, draft, key))}
    result, new = Remembered(), list[NewNote]()
    for note in notes:
        said = essence(note.text)
        if said in known and not note.is_block:
            result.refreshed.append(gist(note.text))
            if not layers.is_daily(key):
                _refresh(session, draft, key, note, to_the_end=by_use)
        else:
            known.add(said)
            new.append(note)
            result.added.append(gist(note.labelled))
    if new:
        draft[key] = form.add(draft[key] or b"", *new)
    if by_use:
        result.archived = _archive(session, draft, scope, {essence(note.text) for note in new})
    return result


def _sayings(notes: list[Note]) -> dict[str, Note]:
    """Each note alone, and with those nested in it, as a text of several lines becomes once it is written."""
    found = {note.text: note for note in notes}
    by_number = {note.number: note for note in notes}
    nested: dict[int, list[str]] = {}
    for note in notes:
        head = note
        while head.parent in by_number:
            head = by_number[head.parent]
        nested.setdefault(head.number, []).append(note.text)
    return found | {"\n".join(texts): by_number[number] for number, texts in nested.items()}


def _refresh(session: Session, draft: Draft, key: str, again: NewNote, *, to_the_end: bool) -> None:
    form, said = format_of(session.atlas.scopes, key), essence(again.text)
    sayings = _sayings(standing(session, draft, key))
    if not (note := next((note for text, note in sayings.items() if essence(text) == said), None)):
        return
    content = draft[key] = form.refresh(draft[key] or b"", note, again)
    notes = form.notes(content) if to_the_end else []
    if not notes or note.depth != NOTE_DEPTH or (moved := family(notes, notes[note.number]))[-1] is notes[-1]:
        return
    # Under another heading the note could mean something else, so its own goes along.
    heading = notes[note.parent] if note.parent >= 0 and note.section != notes[-1].section else None
    carried = [new_note(session, key, heading.text, is_block=True)] if heading else []
    emptied = [heading] if heading and len(family(notes, heading)) == len(moved) + 1 else []
    draft[key] = form.add(
        form.remove(content, emptied + moved), *carried, lifted(session, key, moved, content)
    )


def _archive(session: Session, draft: Draft, scope: Scope, arrived: set[str]) -> list[str]:
    """Moves out the least recently used notes, and takes out of the archive those that have come back."""
    key, archive = f"{scope.id}/{layers.LONG_TERM}", f"{scope.id}/{layers.ARCHIVE}"
    form = format_of(session.atlas.scopes, key)
    notes, kept = notes_of(form, draft[key]), notes_of(form, draft[archive])
    counted = [note for note in notes if note.depth == NOTE_DEPTH and note.kind is not Kind.TABLE_HEAD]
    leaving = [family(notes, note) for note in counted[: -session.config.memory.notes]]
    arrived = arrived - {essence(each[0].text) for each in leaving}
    if back := [n for n in kept if essence(n.text) in arrived and len(family(kept, n)) == 1]:
        draft[archive] = form.remove(draft[archive] or b"", back)
    there = {essence(text) for text in _sayings([note for note in kept if not note.is_frame])}
    moved = [lifted(session, archive, each, draft[key]) for each in leaving]
    if new := [note for note in moved if essence(note.text) not in there]:
        draft[archive] = form.add(draft[archive] or b"", *new)
    if leaving:
        draft[key] = form.remove(draft[key] or b"", [note for each in leaving for note in each])
        draft.replace_last(key)
    return [gist(note.text) for note in moved]
