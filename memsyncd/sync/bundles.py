"""Thin git bundles: a few commits, with their files as differences from what the reader has already."""

import os
import re
import struct
from collections.abc import Sequence
from hashlib import sha1
from itertools import batched
from typing import NamedTuple

from memsyncd.errors import Damaged, write_failure
from memsyncd.store import git, upkeep
from memsyncd.store.layout import SHARED

_HEADER = re.compile(rb"# v2 git bundle\n(?:-([0-9a-f]{40})[^\n]*\n)?([0-9a-f]{40}) [^\n]+\n\n(?=PACK)")
_PACK = struct.Struct(">4sII")
_CHECKSUM = sha1().digest_size
_BATCH = 100
"""Each bundle builds on the last, so this is also the longest chain of differences in a pack."""
_MOST_LOOSE = 30


class Bundle(NamedTuple):
    base: str | None
    tip: str
    pack: bytes


def create(repository: str, base: str | None, tip: str) -> bytes:
    revisions = f"{tip}\n^{base}\n" if base else f"{tip}\n"
    options = "--revs", "--thin", "--delta-base-offset", "--stdout", "-q"
    result = git.run(repository, "pack-objects", *options, feed=[revisions.encode()])
    if result.returncode:
        raise Damaged(result.stderr.strip())
    needs = f"-{base}\n" if base else ""
    return os.fsencode(f"# v2 git bundle\n{needs}{tip} {SHARED}\n\n{result.stdout}")


def parse(content: bytes) -> Bundle | None:
    header = _HEADER.match(content)
    if header and sha1((pack := content[header.end() :])[:-_CHECKSUM]).digest() == pack[-_CHECKSUM:]:
        return Bundle(header[1].decode() if header[1] else None, header[2].decode(), pack)
    return None


def unpack(repository: str, bundles: Sequence[Bundle]) -> None:
    """Many at a time, since a process for each would make joining take minutes."""
    for batch in batched(bundles, _BATCH, strict=False):
        _unpack(repository, batch)
    if len(bundles) > _BATCH:
        git.run(repository, "repack", "-a", "-d", "-q", "--keep-unreachable", "--window=0")


def _unpack(repository: str, bundles: Sequence[Bundle]) -> None:
    objects = sum(_PACK.unpack_from(each.pack)[2] for each in bundles)
    bodies = (each.pack[_PACK.size : -_CHECKSUM] for each in bundles)
    feed = [pack := b"".join((_PACK.pack(b"PACK", 2, objects), *bodies)), sha1(pack).digest()]
    if objects > _MOST_LOOSE:
        if not git.run(repository, "index-pack", "--stdin", "--fix-thin", feed=feed).returncode:
            return
        # It refuses an object that comes twice, as when a file has returned to an old version.
        if middle := len(bundles) // 2:
            _unpack(repository, bundles[:middle])
            _unpack(repository, bundles[middle:])
            return
    result = git.run(repository, "-c", "core.fsyncMethod=batch", "unpack-objects", "-q", feed=feed)
    if result.returncode and ("delta" in result.stderr or upkeep.sweep(repository, SHARED)):
        raise Damaged("its copy of the published history lacks a version")
    if result.returncode:
        raise write_failure(result.stderr.partition("\n")[0], repository)
