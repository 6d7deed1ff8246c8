"""A copy of the published history with something left out, in which every change keeps its id."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memsyncd.errors import Damaged
from memsyncd.model import Key
from memsyncd.session import Session
from memsyncd.store import objects, rewrite
from memsyncd.store.layout import AUTHOR, SHARED
from memsyncd.store.objects import Commit, Edit
from memsyncd.store.setup import Setup
from memsyncd.sync.mirror import Mirror, read_commit


@contextmanager
def rewritten(
    session: Session,
    mirror: Mirror,
    revise: Callable[[Key, bytes], bytes],
    url: str,
    setup: Setup,
    is_dropped: Callable[[Key], bool] | None = None,
) -> Iterator[Mirror]:
    """A mirror for that remote, which lasts as long as the block."""

    def content(_: Commit, edit: Edit) -> bytes:
        if not mirror.is_usable(edit.after) or (is_dropped and is_dropped(edit.key)):
            raise Damaged("a version is left out")
        return revise(edit.key, mirror.content(edit.after) or b"")

    def described(commit: Commit) -> Commit:
        """A commit made by hand is known by its hash, which a rewrite changes. A message may name a file."""
        change_id, edits = read_commit(commit).change.id, mirror.edits(commit) if is_dropped else []
        if change_id in commit.message and not (
            is_dropped and edits and all(is_dropped(e.key) for e in edits)
        ):
            return commit._replace(author=AUTHOR)
        return commit._replace(author=AUTHOR, message=f"edit\n\nChange-Id: {change_id}\n")

    shutil.rmtree(path := f"{mirror.path}.new", ignore_errors=True)
    try:
        objects.create(path, SHARED)
        commits = [described(each) for each in mirror.objects.ancestry(mirror.tip)][::-1]
        rewrite.copy(mirror.objects, path, SHARED, commits, content, session.progress)
        yield Mirror(path, url, setup)
    finally:
        shutil.rmtree(path, ignore_errors=True)
