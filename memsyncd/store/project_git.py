"""Asks, without writing, the git of the project in which a memory file lies.

It is the git program that answers, because libgit2 reads neither a sparse index nor a SHA-256 repository.
"""

import os
import time
import unicodedata
from contextlib import suppress
from functools import lru_cache

from memsyncd.disk.projects import Checkout, checkout_at
from memsyncd.disk.read import Stamp, stamp_of
from memsyncd.errors import MemsyncError


def ask(checkout: Checkout, *arguments: str, feed: str = "") -> str | None:
    from memsyncd.store import git

    with suppress(MemsyncError):
        result = git.run(checkout.git_folder, *arguments, feed=[os.fsencode(feed)])
        return None if result.returncode else result.stdout
    return None


def time_of(folder: str, name: str) -> float:
    return (stamp_of(f"{folder}/{name}") or (0, 0, 0))[2] / 1e9


def head_moved(checkout: Checkout) -> float:
    return time_of(checkout.git_folder, "logs/HEAD") or time_of(checkout.git_folder, "reftable/tables.list")


def is_tracked(path: str) -> bool:
    """Where the index cannot be read, the safe answer is yes."""
    checkout = checkout_at(os.path.dirname(path))
    if not checkout or not (stamp := stamp_of(f"{checkout.git_folder}/index")):
        return False
    tracked = _tracked(checkout, stamp, os.path.basename(path).rpartition(".")[2])
    return tracked is None or unicodedata.normalize("NFC", os.path.relpath(path, checkout.root)) in tracked


@lru_cache(256)
def _tracked(checkout: Checkout, _: Stamp, ending: str) -> frozenset[str] | None:
    listed = ask(checkout, "ls-files", "-z", "--", f"*{ending}" if ending.isalnum() else "*")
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
    return (ask(checkout, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--") or "").strip()
