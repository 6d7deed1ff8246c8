"""The write that an agent's hook says it is about to make.

The write may be refused or fail, so a claim holds only for a change that does what it announced. It keeps
checksums of lines, never their text.
"""

import json
import os
import time
from contextlib import suppress
from zlib import crc32

from memsyncd.agents.table import RESTAMPED
from memsyncd.disk import durable
from memsyncd.notes.document import BOM
from memsyncd.places import Places

_SECONDS = 3600
"""The agent may be waiting for the user's permission."""


def _sums(content: bytes) -> set[int]:
    lines = (line.strip() for line in content.removeprefix(BOM).splitlines())
    return {crc32(line) for line in lines if line and not line.startswith(RESTAMPED)}


def _prefix(real_path: str) -> str:
    return f"{crc32(os.fsencode(real_path)):08x}-"


def _unexpired(places: Places, prefix: str) -> list[str]:
    folder, found = places.file("claims"), []
    with suppress(OSError):
        for name in sorted(os.listdir(folder), reverse=True):
            if abs(time.time() - os.stat(path := f"{folder}/{name}").st_mtime) > _SECONDS:
                durable.remove(path)
            elif name.startswith(prefix):
                found.append(path)
    return found


def announce(places: Places, agent: str, real_path: str, before: bytes, after: bytes) -> None:
    old, new = _sums(before), _sums(after)
    if old != new:
        claim = json.dumps([agent, list(new - old), list(old - new)]).encode()
        durable.save(places.file(f"claims/{_prefix(real_path)}{time.time_ns()}"), claim, durable=False)


def redeem(places: Places, real_path: str, content: bytes) -> str:
    """The agent that announced this content, if any."""
    for path in _unexpired(places, _prefix(real_path)):
        with suppress(ValueError, OSError):
            agent, added, removed = json.loads(durable.load(path) or b"")
            if (sums := _sums(content)).issuperset(added) and sums.isdisjoint(removed):
                durable.remove(path)
                return str(agent)
    return ""
