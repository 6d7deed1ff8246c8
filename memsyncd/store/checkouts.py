"""Tells what a project's git did to a file from what an agent or the user did."""

import hashlib
import os
import time
from glob import glob
from itertools import dropwhile
from typing import NamedTuple

from memsyncd.disk.projects import Checkout
from memsyncd.store.project_git import ask, head_moved, time_of

_SETTLE_SECONDS = 0.15
"""Git moves HEAD a moment after it has written the files and the index."""
_STALE_LOCK_SECONDS = 30
_RECENT_SECONDS = 600
_MOST_MOVES = 50


class Move(NamedTuple):
    """A move of HEAD that changed one file, or may have put it back."""

    time: int
    is_commit: bool
    after: str | None


class Past(NamedTuple):
    """What git knows of one file."""

    head: str | None
    staged: str | None
    has_conflict: bool
    moves: list[Move]
    """Newest first."""


class Missed(NamedTuple):
    """A version that came and went unseen."""

    content: bytes | None
    by_git: bool


def is_at_work(checkout: Checkout, written: float) -> bool:
    """Whether git may be in the middle of the command that wrote a file at that time."""
    index, now = time_of(checkout.git_folder, "index"), time.time()
    locked = abs(now - time_of(checkout.git_folder, "index.lock")) < _STALE_LOCK_SECONDS
    return locked or (index >= written and abs(now - index) < _SETTLE_SECONDS)


def was_just_used(checkout: Checkout) -> bool:
    latest = max(time_of(checkout.git_folder, "index"), time_of(checkout.git_folder, "index.lock"))
    return time.time() - latest < _RECENT_SECONDS


def _past(checkout: Checkout, path: str, recorded: str | None) -> Past:
    options = "-g", "--no-show-signature", "--date=unix", f"-{_MOST_MOVES}", "--format=%H %gd %gs"
    rows = [f"{line}  ".split(" ", 2) for line in (ask(checkout, "log", *options) or "").split("\n") if line]
    relative = os.path.relpath(path, checkout.root).replace("\n", "?")
    names = [f"{name}:{relative}" for name in ("HEAD", ":0", ":2", ":3", *(row[0] for row in rows))]
    asked = "".join(f"{name}\n" for name in (f"{recorded}^{{blob}}", f"stash^3:{relative}", *names))
    answers = (ask(checkout, "cat-file", "--batch-check=%(objectname)", feed=asked) or "").split("\n")
    known, stashed, head, staged, ours, theirs, *blobs = [
        line if line.isalnum() else None for line in (*answers, *[""] * 6)
    ]
    moves = []
    for (_, selector, subject), after, before in zip(rows, blobs, blobs[1:], strict=False):
        moment = int("0" + "".join(filter(str.isdigit, selector)))
        # A reset also takes away a file that was only staged or, as part of a stash, one that was untracked.
        was_stashed = stashed and abs(moment - time_of(checkout.common_folder, "refs/stash")) < 2
        may_be_reset = subject.startswith("reset:") and (
            after or was_stashed or (known and not os.path.lexists(path))
        )
        if before != after or may_be_reset:
            moves.append(Move(moment, subject.startswith("commit"), after))
    return Past(head, staged, bool(ours or theirs), moves)


def _is_blob(content: bytes | None, blob: str | None) -> bool:
    """Also with the line endings that git may have been told to write."""
    if content is None or blob is None:
        return content is None and blob is None
    digest = hashlib.sha1 if len(blob) == hashlib.sha1().digest_size * 2 else hashlib.sha256
    versions = content, content.replace(b"\r\n", b"\n")
    return any(digest(b"blob %d\0%s" % (len(each), each)).hexdigest() == blob for each in versions)


def checked_out(
    checkout: Checkout, path: str, content: bytes | None, recorded: str | None, written: float, since: float
) -> bool:
    """Whether git itself gave the file this content, or took it away. It was `recorded` until `since`."""
    moved = head_moved(checkout)
    if moved < since if content is None else time_of(checkout.git_folder, "index") < written:
        return False
    head, staged, has_conflict, moves = _past(checkout, path, recorded)
    if not _is_blob(content, head):
        is_staged = staged and _is_blob(content, staged) and _stored(checkout, staged) < written
        return content is not None and bool(is_staged or has_conflict)
    if moves and moves[0].is_commit:
        # A commit takes what the user wrote before it. Only a later write can be git's.
        return content is not None and written > moved
    return content is not None or bool(moves and moves[0].time >= int(since))


def _stored(checkout: Checkout, blob: str) -> float:
    """`git add` stores a blob after the file was written, or touches the file that has it already."""
    folder = f"{checkout.common_folder}/objects"
    packs = (time_of(folder, name) for name in glob("pack/*.pack", root_dir=folder))
    return time_of(folder, f"{blob[:2]}/{blob[2:]}") or max(packs, default=0)


def missed(checkout: Checkout, path: str, recorded: str | None, since: float) -> list[Missed]:
    """Oldest first: the commits since the file was last seen, up to git's last write, and what git wrote."""
    if head_moved(checkout) <= since:
        return []
    moves = [move for move in _past(checkout, path, recorded).moves if move.time >= int(since)]
    moves = list(dropwhile(lambda move: move.is_commit, moves))
    found = []
    for later, move in zip([None, *moves], moves, strict=False):
        if move.is_commit or not later or later.is_commit:
            content = move.after and ask(checkout, "cat-file", "blob", move.after)
            found.append(Missed(None if content is None else os.fsencode(content), not move.is_commit))
    return found[::-1]
