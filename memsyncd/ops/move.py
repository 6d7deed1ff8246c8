"""Moves a note to another file, in that file's own format."""

from memsyncd.errors import Refused
from memsyncd.model import Action
from memsyncd.notes.note import family
from memsyncd.notes.words import gist
from memsyncd.ops.notes import Picked, current_notes, find, lifted
from memsyncd.ops.targets import file_for
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session


def move(session: Session, picked: Picked, to: str, *, dry_run: bool) -> Outcome:
    key, form = file_for(session, to), session.atlas.format(picked.key)

    def plan(draft: Draft) -> None:
        # Files are replaced in the order first named, so a crash can double the note but not drop it.
        if draft.is_same(key, picked.key):
            raise Refused("that note is in that file already", "name another file with --to")
        notes = family(there := draft.notes(picked.key), find(there, [picked])[0])
        moved = lifted(session, key, notes, draft[picked.key])
        if gist(moved.text) not in {gist(note.text) for note in current_notes(draft, key)}:
            draft[key] = session.atlas.format(key).add(draft[key] or b"", moved)
        draft[picked.key] = form.remove(draft[picked.key] or b"", notes)

    return session.write(plan, Action.MOVE, dry_run=dry_run)
