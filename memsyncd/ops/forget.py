"""Removes notes."""

from collections.abc import Sequence
from itertools import groupby

from memsyncd.index import wordings
from memsyncd.index.catalog import Files
from memsyncd.model import Action
from memsyncd.ops import facts
from memsyncd.ops.leftovers import with_leftovers
from memsyncd.ops.notes import Picked, find, located
from memsyncd.query.pick import nothing_contains
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session


def pick_all(session: Session, text: str, files: Files) -> list[Picked]:
    """Every note that has the text, in a file that memsync may write to. The others are named afterwards."""
    atlas = session.atlas
    found = located(session, wordings.with_text(session.index, text, files, wordings.CURRENT)).values()
    if not found:
        raise nothing_contains(text)
    writable = [
        each
        for each in found
        if not atlas.traits(each.key)[1].history_only and each.key.scope not in atlas.absent
    ]
    return writable or list(found)


def forget(
    session: Session, picks: Sequence[Picked], text: str, *, dry_run: bool, within: Files = Files()
) -> Outcome:
    """`text` is what the notes were picked by, and `within` where to look for it again."""

    def plan(draft: Draft) -> None:
        by_file = groupby(sorted(picks, key=lambda each: each.key), lambda each: each.key)
        heads = {key: find(draft.notes(key), group) for key, group in by_file}
        for key, notes in heads.items():
            if draft[key] is not None:  # A topic may have gone with its index line.
                facts.take_out(draft, key, notes, wordings.fold(text))
        facts.drop_emptied_topics(draft)

    return with_leftovers(session, session.write(plan, Action.FORGET, dry_run=dry_run), text, within)
