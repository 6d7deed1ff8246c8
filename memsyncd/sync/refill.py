"""Gives a file that an agent has begun again, after a checkout took it away, the published notes back."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from memsyncd.errors import Refused
from memsyncd.model import Action, Change, Key, Origin
from memsyncd.notes.document import restyled
from memsyncd.notes.joining import join
from memsyncd.record.transaction import Draft, write
from memsyncd.session import Session
from memsyncd.store.objects import blob_id
from memsyncd.store.project_git import is_tracked
from memsyncd.store.sync_state import Link
from memsyncd.sync.mirror import Mirror


def refill(
    session: Session, mirror: Mirror, links: Mapping[str, Link], files: Mapping[Key, str | None]
) -> dict[Key, bytes | None]:
    """Each file comes with the blob whose changes are all published. One that git tracks is left alone."""

    def plan(key: Key, published: bytes, draft: Draft) -> None:
        if (live := draft[key]) is not None and blob_id(live) == files[key]:
            draft[key] = restyled(join(session.atlas.format(key), published, live).content, live)

    def new_change(scope: str) -> Change:
        return Change.new(session.config.machine, Origin.SYNC, scope, Action.REJOIN)

    written: dict[Key, bytes | None] = {}
    for key, blob in files.items():
        link = links[key.scope]
        if (
            blob
            and key.path not in link.behind
            and not is_tracked(os.path.realpath(session.atlas.path_of(key)))
        ):
            with suppress(Refused):
                published = mirror.content(mirror.blob(link.published(key))) or b""
                outcome = write(
                    session.repository,
                    session.atlas,
                    partial(plan, key, published),
                    Action.REJOIN,
                    new_change,
                )
                written |= {file.key: file.after for file in outcome.files}
    if written:
        session.settle()
    return written
