"""Asks, without writing, the git of the project in which a memory file lies.

It is the git program that answers, because libgit2 reads neither a sparse index nor a SHA-256 repository.
"""

import hashlib
import os
import time
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from memsyncd.disk.projects import Checkout, checkout_at
from memsyncd.disk.read import Stamp, stamp_of
from memsyncd.errors import MemsyncError

_SETTLE_SECONDS = 0.15
"""Git moves HEAD a moment after it has written the files and the index."""
_STALE_LOCK_SECONDS = 30
_RECENT_SECONDS = 600
_MOST_MOVES = 50


class Move(NamedTuple):
    """A move of HEAD that changed one file, or may have put it back."""

    time: int
    is_commit: bool
    before: str | None
    after: str | None


def _ask(checkout: Checkout, *arguments: str, feed: str = "") -> str | None:
    from memsyncd.store import git

    with suppress(MemsyncError):
        result = git.run(checkout.git_folder, *arguments, feed=[os.fsencode(feed)])
        return None if result.returncode else result.stdout
    return None


def _time(folder: str, name: str) -> float:
    return (stamp_of(f"{folder}/{name}") or (0, 0, 0))[2] / 1e9


def is_at_work(checkout: Checkout, written: float) -> bool:
    """Whether git may be in the middle of the command that wrote a file at that time."""
    index, now = _time(checkout.git_folder, "index"), time.time()
    locked = abs(now - _time(checkout.git_folder, "index.lock")) < _STALE_LOCK_SECONDS
    return locked or (index >= written and abs(now - index) < _SETTLE_SECONDS)


def was_just_used(checkout: Checkout) -> bool:
    latest = max(_time(checkout.git_folder, "index"), _time(checkout.git_folder, "index.lock"))
    return time.time() - latest < _RECENT_SECONDS


def head_moved(checkout: Checkout) -> float:
    return _time(checkout.git_folder, "logs/HEAD") or _time(checkout.git_folder, "reftable/tables.list")


def _moves(checkout: Checkout, path: str) -> tuple[str | None, list[Move]]:
    """The file's blob in HEAD, and its moves, newest first."""
    log = _ask(
        checkout, "log", "-g", "--no-show-signature", "--date=unix", f"-{_MOST_MOVES}", "--format=%H %gd %gs"
    )
    rows = [f"{line}  ".split(" ", 2) for line in (log or "").split("\n") if line]
    relative = os.path.relpath(path, checkout.root).replace("\n", "?")
    asked = "".join(f"{name}:{relative}\n" for name in ("HEAD", "stash^3", *(row[0] for row in rows)))
    answers = (_ask(checkout, "cat-file", "--batch-check=%(objectname)", feed=asked) or "").split("\n")
    head, stashed, *blobs = [line if line.isalnum() else None for line in (*answers, "")]
    moves = []
    for (_, selector, subject), after, before in zip(rows, blobs, blobs[1:], strict=False):
        moment = int("0" + "".join(filter(str.isdigit, selector)))
        is_reset = subject.startswith("reset:")
        was_stashed = stashed and is_reset and abs(moment - _time(checkout.common_folder, "refs/stash")) < 2
        if before != after or (is_reset and after) or was_stashed:
            moves.append(
                Move(moment, subject.startswith("commit"), stashed if was_stashed else before, after)
            )
    return head, moves


def _is_blob(content: bytes | None, blob: str | None) -> bool:
    """Also with the line endings that git may have been told to write."""
    if content is None or blob is None:
        return content is None and blob is None
    digest = hashlib.sha1 if len(blob) == hashlib.sha1().digest_size * 2 else hashlib.sha256
    versions = content, content.replace(b"\r\n", b"\n")
    return any(digest(b"blob %d\0%s" % (len(each), each)).hexdigest() == blob for each in versions)


def checked_out(checkout: Checkout, path: str, content: bytes | None, written: float, since: float) -> bool:
    """Whether git itself gave the file this content, or took it away. It was last seen `since`."""
    moved = head_moved(checkout)
    if moved < since if content is None else _time(checkout.git_folder, "index") < written:
        return False
    head, moves = _moves(checkout, path)
    if not _is_blob(content, head):
        return False
    if moves and moves[0].is_commit:
        # A commit takes what the user wrote before it. Only a later write can be git's.
        return content is not None and written > moved
    return content is not None or bool(moves and moves[0].time >= int(since))


class Missed(NamedTuple):
    content: bytes | None


def missed_checkout(checkout: Checkout, path: str, since: float) -> Missed | None:
    """What git made of a file after it was last seen, and before the write that has now been found."""
    if head_moved(checkout) <= since:
        return None
    for move in _moves(checkout, path)[1]:
        if move.time >= int(since) and not move.is_commit:
            content = move.after and _ask(checkout, "cat-file", "blob", move.after)
            return Missed(None if content is None else os.fsencode(content))
    return None


def is_tracked(path: str) -> bool:
    """Where the index cannot be read, the safe answer is yes."""
    checkout = checkout_at(os.path.dirname(path))
    if not checkout or not (stamp := stamp_of(f"{checkout.git_folder}/index")):
        return False
    tracked = _tracked(checkout, stamp, os.path.basename(path).rpartition(".")[2])
    return tracked is None or unicodedata.normalize("NFC", os.path.relpath(path, checkout.root)) in tracked


@lru_cache(256)
def _tracked(checkout: Checkout, _: Stamp, ending: str) -> frozenset[str] | None:
    listed = _ask(checkout, "ls-files", "-z", "--", f"*{ending}" if ending.isalnum() else "*")
    return None if listed is None else frozenset(unicodedata.normalize("NFC", listed).split("\0"))


def remotes(checkout: Checkout) -> dict[str, str]:
    """Each one's URL as it is written, by its name."""
    import pygit2

    with suppress(pygit2.GitError, OSError, ValueError):
        entries = [(entry.name, entry.value) for entry in pygit2.Config(f"{checkout.common_folder}/config")]
        urls = [
            (name[7:-4], url) for name, url in entries if name.startswith("remote.") and name.endswith(".url")
        ]
        return {name: url for name, url in reversed(urls) if url}
    return {}


def is_shallow(checkout: Checkout) -> bool:
    return os.path.exists(f"{checkout.common_folder}/shallow")


def first_commit(checkout: Checkout) -> str:
    """Empty while there is none, and for a shallow clone, which cannot know it."""
    return "" if is_shallow(checkout) else _first_commit(checkout, head_moved(checkout) or time.time())


@lru_cache(256)
def _first_commit(checkout: Checkout, _: float) -> str:
    return (_ask(checkout, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--") or "").strip()
