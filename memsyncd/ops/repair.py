"""resolve --fix, for the alerts that no other command ends."""

import os

from memsyncd.disk import durable
from memsyncd.disk.read import current
from memsyncd.errors import Refused
from memsyncd.index import catalog, history
from memsyncd.model import Action, Alert, Key
from memsyncd.notes import flaws
from memsyncd.notes.joining import join
from memsyncd.record.replace import Replacement
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session
from memsyncd.store.objects import blob_id


def repair(session: Session, alert: Alert, *, dry_run: bool) -> Outcome:
    if len(alert.subjects) == 1:
        return _relink(session, alert.path, alert.subjects[0], dry_run)
    if alert.subjects:
        return _carry_over(session, alert.subjects[0], alert.subjects[1], dry_run)
    key = session.key_for(alert.path)

    def plan(draft: Draft) -> None:
        draft[key] = flaws.mended(session.atlas.format(key), draft[key] or b"", alert.kind)

    return session.write(plan, Action.FIX, dry_run=dry_run)


def _relink(session: Session, path: str, target: str, dry_run: bool) -> Outcome:
    """The link comes back, and what was written to the plain file goes to its target."""
    session.scan()
    key, theirs = session.key_for(path), current(target) or b""
    recorded = catalog.blob_of(session.index, key)
    content = session.repository.content(recorded) or b""
    if not history.has_held(session.index, key, blob_id(theirs)):
        content = join(session.atlas.format(key), theirs, content)[0]  # Both have changed since they parted.
    if dry_run:
        return Outcome((), (Replacement(key, target, theirs, content),))
    with session.repository.journal():
        if blob_id(current(path) or b"") != recorded:
            raise Refused("that file has just been changed by another program", "try again")
        durable.remove(staged := f"{os.path.dirname(path)}/.memsync-link")
        os.symlink(target, staged)
        os.replace(staged, path)
    session.scan()

    def plan(draft: Draft) -> None:
        draft[session.key_for(path)] = content

    outcome = session.write(plan, Action.FIX)
    return outcome._replace(notices=(f"{session.places.shorten(path)} is a link again.",))


def _carry_over(session: Session, old: str, new: str, dry_run: bool) -> Outcome:
    """The templates of a blank workspace give way. Notes that were made there since stay."""
    files = catalog.filled_files(session.index, session.atlas.scopes[old])

    def plan(draft: Draft) -> None:
        for source, blob in files.items():
            if not source.path.startswith("@"):
                key, content = Key.of(new, source.path), session.repository.content(blob) or b""
                is_memory = source.path.casefold().startswith("memory")
                draft[key] = (
                    join(session.atlas.format(key), content, draft[key] or b"")[0] if is_memory else content
                )

    return session.write(plan, Action.FIX, dry_run=dry_run)
