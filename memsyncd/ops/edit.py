"""Edits that take a while: of a whole file or one note, merged with what was written meanwhile."""

import os
from datetime import datetime
from typing import NamedTuple

from memsyncd.disk import durable
from memsyncd.errors import MemsyncError, Refused, explain
from memsyncd.model import Action, Key
from memsyncd.notes.format import Malformed
from memsyncd.notes.merge import merge_file
from memsyncd.notes.note import Note, family
from memsyncd.notes.policy import Conflict, Policy, Winner
from memsyncd.notes.typed import clean, retyped
from memsyncd.ops.notes import check_is_text, find, pick
from memsyncd.ops.targets import file_for
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session


class Editing(NamedTuple):
    """A file or a note that is out for editing, in a draft file of its own."""

    key: Key
    base: bytes | None
    note: Note | None
    draft: str
    shown: bytes


def begin_edit(session: Session, path: str, note_text: str | None, line: int | None) -> Editing:
    picked = None if note_text is None else pick(session, note_text, session.files_at(path), line)
    key = picked.key if picked else file_for(session, path)
    with Draft(session.atlas, session.settings) as draft:
        draft.check_writable(key)
        base = draft[key]
    note = find(session.atlas.notes(key, base), [picked])[0] if picked else None
    check_is_text([note] if note else [], base)
    shown = f"{note.text}\n".encode() if note else base or b""
    name = f"{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}-{key.name[-100:]}"
    durable.save(draft_path := session.places.file(f"drafts/{name}"), shown)
    return Editing(key, base, note, draft_path, shown)


def finish_edit(session: Session, editing: Editing, *, dry_run: bool) -> Outcome:
    """The draft is kept unless its text is in the file, or it has none of its own."""
    edited = durable.load(editing.draft)
    if edited in (None, editing.shown):
        durable.remove(editing.draft)
        return Outcome((), ())
    try:
        outcome = save(
            session, editing.key, editing.base, _whole(session, editing, edited or b""), dry_run=dry_run
        )
    except (MemsyncError, OSError) as raised:
        error = explain(raised)
        raise Refused(
            error.message, f"{error.hint}. Your draft is kept at {editing.draft}", error.details
        ) from raised
    durable.remove(editing.draft)
    return outcome


def _whole(session: Session, editing: Editing, edited: bytes) -> bytes:
    if not editing.note:
        return session.atlas.format(editing.key).tidy(edited)
    text = edited.decode("utf-8-sig", "surrogateescape")
    return with_note(session, editing.key, editing.base or b"", editing.note, text)


def with_note(session: Session, key: Key, base: bytes, note: Note, text: str) -> bytes:
    form, text = session.atlas.format(key), clean(text)
    if "\ufffd" in text:
        check_is_text([note], base)
    return (
        form.reword(base, note, text) if text.strip() else form.remove(base, family(form.notes(base), note))
    )


def with_text(session: Session, key: Key, base: bytes | None, text: str) -> bytes:
    """For a whole file that comes back from a text box."""
    edited = retyped(base or b"", text)
    try:
        return edited if edited == base else session.atlas.format(key).tidy(edited)
    except Malformed as error:
        raise Refused(f"the draft cannot be saved: {error.message}", "correct the draft") from error


class Collided(Refused):
    def __init__(self, conflicts: tuple[Conflict, ...]) -> None:
        sides = [(each.theirs or "(removed)", each.ours or "(removed)") for each in conflicts[:5]]
        details = tuple(line for yours, now in sides for line in (f"yours {yours}", f"now   {now}"))
        message = "the same notes were changed while you were editing. Nothing was written."
        super().__init__(message, "edit the file again", details)
        self.conflicts = conflicts


def save(
    session: Session,
    key: Key,
    base: bytes | None,
    edited: bytes,
    *,
    overruling: bytes | None = None,
    action: Action = Action.EDIT,
    dry_run: bool = False,
) -> Outcome:
    """Writes an edit that began from `base`, merged with what was written meanwhile.

    It wins conflicts only while the file still is `overruling`, the version that the user has seen.
    """

    def plan(draft: Draft) -> None:
        form, force = session.atlas.format(key), overruling == (draft[key] or b"")
        policy = Policy(Winner.THEIRS if force else Winner.OURS)
        merged, conflicts = merge_file(form, base or b"", draft[key] or b"", edited, policy)
        if conflicts and not force:
            raise Collided(conflicts)
        draft[key] = merged

    return session.write(plan, action, dry_run=dry_run)
