"""File locks. The kernel releases them when a process dies, so none is ever stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from memsyncd.disk.durable import opened
from memsyncd.errors import MemsyncError


class Contended(MemsyncError):
    pass


def acquire(descriptor: int, seconds: float, kind: int = fcntl.LOCK_EX) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.002)
        else:
            return True


@contextmanager
def locked(path: str, seconds: float, holder: str = "another memsync process") -> Iterator[None]:
    with opened(path, os.O_RDWR | os.O_CREAT) as descriptor:
        if not acquire(descriptor, seconds):
            message = f"{holder} has held {path} for over {seconds:g} s"
            raise Contended(message, "try again; if that process is suspended, resume or end it")
        yield
