"""Reads a memory file, without ever seeing half of a write."""

import errno
import fcntl
import os
import signal
import stat
from typing import NamedTuple

from memsyncd.disk.durable import opened
from memsyncd.errors import explain
from memsyncd.model import MAX_FILE_SIZE, AlertKind, Mount

LEASES = hasattr(fcntl, "F_SETLEASE")

Stamp = tuple[int, int, int, int]
"""Inode, size, and the times of the last write and the last change of any kind."""


class Present(NamedTuple):
    content: bytes
    status: os.stat_result
    leased: bool
    """No program had it open for writing. Without a lease, that is not known."""


class Missing:
    """The only state that may become a deletion."""


class Busy(NamedTuple):
    """A program has it open for writing."""

    status: os.stat_result


class Unreadable(NamedTuple):
    reason: str
    hint: str
    kind: AlertKind = AlertKind.UNREADABLE


class ScopeAbsent:
    """The folder of its scope is gone, which says nothing about the file."""


Reading = Present | Missing | Busy | Unreadable


def stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp_of(path: str) -> Stamp | None:
    try:
        return stamp(os.stat(path))
    except OSError:
        return None


def inode_of(path: str) -> int | None:
    found = stamp_of(path)
    return found[0] if found else None


def is_present(mount: Mount) -> bool:
    """A folder that we may not look at is present, so that it is reported as unreadable."""
    try:
        is_folder = stat.S_ISDIR(os.stat(mount.folder).st_mode)
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EIO)
    return is_folder and (not mount.own_disk or os.path.ismount(mount.folder))


def read(real_path: str, *, even_if_busy: bool = False) -> Reading:
    """Never follows a link in the last place: where links may lead is decided before reading."""
    try:
        # Opening a FIFO would wake its writer, so the kind of file is checked first.
        if refusal := _refusal(os.lstat(real_path)):
            return refusal
        with opened(real_path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW) as descriptor:
            return _read_open(descriptor, even_if_busy)
    except FileNotFoundError, NotADirectoryError:
        return Missing()
    except OSError as error:
        return Unreadable(f"cannot be read: {error.strerror}", explain(error).hint)


def current(path: str) -> bytes | None:
    """What a file holds just now, through any link. None if it cannot be read."""
    reading = read(os.path.realpath(path), even_if_busy=True)
    return reading.content if isinstance(reading, Present) else None


def _read_open(descriptor: int, even_if_busy: bool) -> Reading:
    try:
        leased = _lease(descriptor)
    except BlockingIOError:
        if not even_if_busy:
            return Busy(os.fstat(descriptor))
        leased = False
    status = os.fstat(descriptor)
    if refusal := _refusal(status):
        return refusal
    with open(descriptor, "rb", closefd=False) as file:
        content = file.read(status.st_size + 1)
    if not (leased or even_if_busy) and stamp(os.fstat(descriptor)) != stamp(status):
        return Busy(status)
    return Present(content, status, leased)


def _lease(descriptor: int) -> bool:
    """Holds writers off until the descriptor is closed. Raises BlockingIOError if one has the file open."""
    if not LEASES:
        return False
    try:
        # A writer that arrives meanwhile signals us. SIGIO would end the process; SIGURG is ignored.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        if error.errno == errno.EAGAIN:
            raise
        return False
    return True


def _refusal(status: os.stat_result) -> Unreadable | None:
    if stat.S_ISDIR(status.st_mode):
        return Unreadable(
            "is a folder, not a file", "rename that folder, or leave it out with memsync untrack"
        )
    if stat.S_ISLNK(status.st_mode):
        return Unreadable("has become a link", "run: memsync scan")
    if not stat.S_ISREG(status.st_mode):
        return Unreadable("is a FIFO, socket or device, not a regular file", "replace it with a regular file")
    if status.st_size > MAX_FILE_SIZE:
        reason = f"is over the limit of {MAX_FILE_SIZE >> 20} MiB ({status.st_size:,} bytes)"
        return Unreadable(
            reason, "split or shorten it, or leave it out with memsync untrack", AlertKind.TOO_LARGE
        )
    return None
