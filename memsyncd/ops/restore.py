"""Puts files back as they once were."""

from memsyncd.agents.table import has_fixed_place
from memsyncd.errors import Refused
from memsyncd.index import history
from memsyncd.index.catalog import Files
from memsyncd.index.history import Point
from memsyncd.model import Action
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session


def restore(session: Session, path: str, files: Files, point: Point, *, dry_run: bool = False) -> Outcome:
    then = [edit for edit in history.state_then(session.index, point, files) if edit.after]
    if not then:
        raise Refused(f"{path} had no recorded file then", f"memsync log {path} shows when it had")

    atlas = session.atlas
    session.atlas = atlas._replace(
        absent=frozenset(s for s in atlas.absent if not has_fixed_place(atlas.scopes[s].layout))
    )

    def plan(draft: Draft) -> None:
        for edit in sorted(then):
            draft[edit.key] = session.repository.content(edit.after)

    return session.write(plan, Action.RESTORE, dry_run=dry_run)
