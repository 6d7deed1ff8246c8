"""stdin and stdout for the SDK, which would hand each read, write and flush to a thread.

Those three hand-overs take as long as a search.
"""

import os
import stat
import sys
from typing import Any

import anyio


class _Input(anyio.AsyncFile[str]):
    _unread = b""

    async def readline(self) -> str:
        while b"\n" not in self._unread:
            await anyio.wait_readable(0)
            if not (more := os.read(0, 1 << 20)):
                break
            self._unread += more
        line, ending, self._unread = self._unread.partition(b"\n")
        return (line + ending).decode(errors="replace")


class _Output(anyio.AsyncFile[str]):
    async def write(self, text: Any) -> int:
        return sys.stdout.buffer.write(text.encode())

    async def flush(self) -> None:
        sys.stdout.buffer.flush()


def standard() -> tuple[anyio.AsyncFile[str] | None, anyio.AsyncFile[str]]:
    """Only a pipe or a socket can be waited on, so the SDK reads anything else itself."""
    mode = os.fstat(0).st_mode
    return _Input(sys.stdin) if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) else None, _Output(sys.stdout)
