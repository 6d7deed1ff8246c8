"""Writes that survive a power cut."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice

_OPEN_AT_ONCE = 128


@contextmanager
def opened(path: str, flags: int = os.O_RDONLY, mode: int = 0o600) -> Iterator[int]:
    descriptor = os.open(path, flags, mode)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def write_all(descriptor: int, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if hasattr(fcntl, "F_FULLFSYNC"):
        # On macOS, fsync leaves the data in the drive's cache. Network disks have nothing stronger.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_paths(paths: Iterable[str]) -> None:
    """Syncs files and folders. Starting all the writes first lets one journal commit serve them all."""
    remaining = iter(paths)
    while batch := list(islice(remaining, _OPEN_AT_ONCE)):
        with ExitStack() as stack:
            descriptors = [stack.enter_context(opened(path)) for path in batch]
            if hasattr(os, "posix_fadvise"):
                for descriptor in descriptors:
                    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            for descriptor in descriptors:
                sync(descriptor)


def make_folders(folder: str, mode: int = 0o700) -> None:
    if not os.path.isdir(folder):
        make_folders(os.path.dirname(folder), mode)
        with suppress(FileExistsError):
            os.mkdir(folder, mode)
        sync_paths([os.path.dirname(folder)])


def save(path: str, content: bytes, *, durable: bool = True) -> None:
    """Replaces one of memsync's own files in one step."""
    path = os.path.realpath(path)
    make_folders(os.path.dirname(path))
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with opened(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as descriptor:
            write_all(descriptor, content)
            if durable:
                sync(descriptor)
        os.rename(temporary, path)
    except OSError:
        remove(temporary)
        raise
    if durable:
        sync_paths([os.path.dirname(path)])


def load(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def remove(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)
