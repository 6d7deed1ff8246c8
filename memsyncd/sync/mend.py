"""Merges in again what sync had just delivered, and a program's save from an older copy has dropped."""

from contextlib import suppress
from functools import partial

from memsyncd.errors import Refused
from memsyncd.index import history, incidents
from memsyncd.model import Action, Change, Key
from memsyncd.notes.merge import merge_file
from memsyncd.notes.policy import Policy
from memsyncd.record.transaction import Draft
from memsyncd.session import Session


def mend(session: Session) -> list[tuple[Key, Change]]:
    """Once for each such save. One that cannot be mended just now keeps its alert, and is held."""
    session.index.close()
    races = incidents.races(session.index)
    doubted = {change for alert in session.alerts().open for change in alert.changes} if races else set()
    mended = []
    for key, seq, base, overwritten in races:
        save = history.at_seq(session.index, seq).change
        with suppress(Refused):
            if save.id in doubted:
                unmeant = incidents.dropped_in_races(session.index, key, seq)
                plan = partial(_merge_again, session, key, base, overwritten, unmeant)
                mended += [(key, each) for each in session.write(plan, Action.MEND, undoes=[save]).changes]
                session.settle()  # So that no two of sync's writes share a grace.
    return mended


def _merge_again(
    session: Session, key: Key, base: str, overwritten: str, unmeant: set[str], draft: Draft
) -> None:
    form = session.atlas.format(key)
    then, delivered = (session.repository.content(blob) or b"" for blob in (base, overwritten))
    unmeant = unmeant - {note.words.casefold() for note in form.notes(delivered)}
    then = form.remove(then, [note for note in form.notes(then) if note.words.casefold() in unmeant])
    if (now := draft[key]) is not None:
        draft[key] = merge_file(form, then, now, delivered, Policy(theirs_first=True))[0]
