"""Decides whether a file is finished, or its writer is still at work."""

import os
import time
from typing import NamedTuple

from memsyncd.disk.read import Busy, Missing, Present, Reading, ScopeAbsent, Unreadable, is_present, read
from memsyncd.disk.survey import MemoryFile

_NEVER_CLOSES = 10.0
"""A file that has been open for writing this long is read all the same."""


class Patience(NamedTuple):
    """Seconds to wait."""

    empty: float
    missing: float
    quiet: float
    """Since the last write, where leases cannot tell that a writer is done."""
    ceiling: float


WATCHING = Patience(empty=4, missing=1.2, quiet=0.5, ceiling=_NEVER_CLOSES)
ONE_SCAN = Patience(empty=0.25, missing=0.25, quiet=0.1, ceiling=1)


def look(file: MemoryFile, waited: float) -> Reading | ScopeAbsent:
    reading = read(file.real)
    if isinstance(reading, Busy) and max(waited, time.time() - reading.status.st_mtime) >= _NEVER_CLOSES:
        return read(file.real, even_if_busy=True)
    if isinstance(reading, Missing):
        return _lost_link(file) or reading if is_present(file.mount) else ScopeAbsent()
    return reading


def _lost_link(file: MemoryFile) -> Unreadable | None:
    """A link into a folder that is gone, such as a disk that is not mounted, deletes nothing."""
    path = file.path
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    folder = os.path.dirname(file.real) if path == file.path else path
    if os.path.islink(path) and not os.path.isdir(folder):
        return Unreadable(
            "is behind a link into a folder that is gone", "bring that folder back, or remove the link"
        )
    return None


def delay(reading: Present, recorded_size: int, waited: float, patience: Patience) -> float:
    """How much longer to wait before recording these bytes."""
    if not reading.content or reading.content.isspace():
        needed = patience.empty
    elif reading.leased:
        return 0
    else:
        needed = patience.empty if len(reading.content) < recorded_size else patience.quiet
    return max(0, min(needed - abs(time.time() - reading.status.st_mtime), patience.ceiling - waited))
