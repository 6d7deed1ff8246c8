"""Thin git bundles: a few commits, with their files as differences from what the reader has already."""

import os
import re
import struct
from collections.abc import Iterator, Sequence
from hashlib import sha1
from typing import NamedTuple

from memsyncd.errors import Damaged, write_failure
from memsyncd.store import git, upkeep
from memsyncd.store.layout import SHARED

_HEADER = re.compile(rb"# v2 git bundle\n(?:-([0-9a-f]{40})[^\n]*\n)?([0-9a-f]{40}) [^\n]+\n\n(?=PACK)")
_PACK = struct.Struct(">4sII")
_CHECKSUM = sha1().digest_size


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
    """As one pack, since a process for each would make joining take minutes."""

    def joined() -> Iterator[bytes]:
        yield _PACK.pack(b"PACK", 2, sum(_PACK.unpack_from(each.pack)[2] for each in bundles))
        yield from (each.pack[_PACK.size : -_CHECKSUM] for each in bundles)

    pack = b"".join(joined())
    # Unlike index-pack, this takes an object that comes twice, as a file that returns to an old version does.
    arguments = "-c", "core.fsyncMethod=batch", "unpack-objects", "-q"
    result = git.run(repository, *arguments, feed=[pack, sha1(pack).digest()])
    if result.returncode and ("delta" in result.stderr or upkeep.sweep(repository, SHARED)):
        raise Damaged("its copy of the published history lacks a version")
    if result.returncode:
        raise write_failure(result.stderr.partition("\n")[0], repository)
