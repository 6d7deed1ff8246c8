"""Removes a note."""

from memsyncd.model import Action
from memsyncd.ops.notes import Picked, find
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session


def forget(session: Session, picked: Picked, *, dry_run: bool) -> Outcome:
    form = session.atlas.format(picked.key)

    def plan(draft: Draft) -> None:
        draft[picked.key] = form.remove(draft[picked.key] or b"", find(form, draft[picked.key], picked))

    return session.write(plan, Action.FORGET, dry_run=dry_run)
