"""Packs and checks the repository."""

import os
import zlib
from contextlib import suppress
from glob import escape, glob

from memsyncd.disk import durable
from memsyncd.disk.read import stamp_of
from memsyncd.errors import MemsyncError
from memsyncd.store import git
from memsyncd.store.layout import MAIN
from memsyncd.store.lock import locked

_MOST_LOOSE = 1000
_MOST_PACKS = 16
_SAMPLE = ("17", "5c", "a3", "e8")


def needs_packing(repository: str) -> bool:
    """Ids are spread evenly over 256 folders, so a few of them tell the whole."""
    sampled = 0
    for folder in _SAMPLE:
        with suppress(FileNotFoundError):
            sampled += len(os.listdir(f"{repository}/objects/{folder}"))
    return sampled * 256 / len(_SAMPLE) > _MOST_LOOSE


def sweep(repository: str, branch: str = MAIN) -> bool:
    """Removes what a power cut left of objects that were on their way. Says whether there was any.

    Those that the branch names were synced before it moved, so only newer ones need to be read.
    """
    moved, torn = (stamp_of(f"{repository}/{branch}") or (0, 0, 0))[2], []
    for path in glob(f"{escape(repository)}/objects/??/" + "?" * 38):
        stamp = stamp_of(path)
        if stamp and (not stamp[1] or (stamp[2] >= moved and _is_torn(path))):
            torn.append(path)
            durable.remove(path)
    return bool(torn)


def _is_torn(path: str) -> bool:
    try:
        zlib.decompress(durable.load(path) or b"")
    except zlib.error:
        return True
    return False


def pack(repository: str) -> None:
    """Safe beside recording: it moves no branch and drops no object, not even one that nothing names yet."""
    with locked(f"{repository}.pack-lock", 0):
        packs = f"{escape(repository)}/objects/pack"
        # Recording, which may be writing a pack of its own, holds this lock.
        with locked(f"{os.path.dirname(repository)}/lock", 60):
            for leftover in (
                path for name in ("tmp_*", ".tmp-*", "*.keep") for path in glob(f"{packs}/{name}")
            ):
                durable.remove(leftover)
        everything = ("-a", "--keep-unreachable") if len(glob(f"{packs}/*.pack")) >= _MOST_PACKS else ()
        result = git.run(repository, "repack", "-d", "-q", "--depth=50", *everything)
    if result.returncode:
        raise MemsyncError(
            f"packing failed: {result.stderr.strip()}", "for a full check, run: memsync doctor"
        )


def make_object_folders(repository: str) -> None:
    """Ahead of need, because a commit would otherwise make and sync up to four. Packing removes them."""
    with suppress(OSError):
        missing = {f"{number:02x}" for number in range(256)}.difference(os.listdir(f"{repository}/objects"))
        for name in missing:
            os.mkdir(f"{repository}/objects/{name}", 0o700)
        durable.sync_paths(f"{repository}/objects/{name}" for name in (*missing, "."))


def faults(repository: str) -> list[str]:
    """What git's own full check objects to."""
    sweep(repository)
    result = git.run(repository, "fsck", "--strict", "--no-dangling", "--no-progress")
    return (result.stderr + result.stdout).splitlines() or ["git fsck failed"] if result.returncode else []
