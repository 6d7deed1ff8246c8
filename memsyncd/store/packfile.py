"""Writes many blobs as one of git's packs: two files to sync, in place of thousands.

libgit2 packs only objects that are on disk already. The formats are those of gitformat-pack(5), version 2.
"""

import struct
import zlib
from collections import Counter
from collections.abc import Mapping
from hashlib import sha1
from itertools import accumulate

from memsyncd.disk import durable

_BLOB = 3


def entry(content: bytes) -> bytes:
    header, rest = [_BLOB << 4 | len(content) & 0xF], len(content) >> 4
    while rest:
        header[-1] |= 0x80
        header.append(rest & 0x7F)
        rest >>= 7
    return bytes(header) + zlib.compress(content, 1)


def write(repository: str, entries: Mapping[str, bytes]) -> None:
    """`entries` are by id, and under 2 GiB in all. Git sees a pack once its index is there."""
    ids = sorted(entries)
    start = b"PACK" + struct.pack(">II", 2, len(ids))
    pack = start + b"".join(entries[each] for each in ids)
    checksum, firsts = sha1(pack).digest(), Counter(int(each[:2], 16) for each in ids)
    fanout = accumulate(firsts[first] for first in range(256))
    offsets = accumulate((len(entries[each]) for each in ids[:-1]), initial=len(start))
    index = b"".join(
        [
            struct.pack(">4s257I", b"\xfftOc", 2, *fanout),
            bytes.fromhex("".join(ids)),
            struct.pack(f">{2 * len(ids)}I", *(zlib.crc32(entries[each]) for each in ids), *offsets),
            checksum,
        ]
    )
    path = f"{repository}/objects/pack/pack-{checksum.hex()}"
    durable.save(f"{path}.pack", pack + checksum)
    durable.save(f"{path}.idx", index + sha1(index).digest())
