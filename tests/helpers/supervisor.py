"""Stops a command at each system call that changes the disk, in Python, libgit2, SQLite and git alike.

A seccomp filter, which child processes inherit, hands those calls to the test before they take effect.
"""

import ctypes
import fcntl
import os
import platform
import select
import signal
import socket
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

_CALLS = {
    "x86_64": {"seccomp": 317, "write": 1, "fsync": 74, "fdatasync": 75, "open": 257}
    | {"rename": 82, "renameat": 264, "renameat2": 316, "link": 86, "linkat": 265}
    | {"unlink": 87, "unlinkat": 263, "mkdir": 83, "mkdirat": 258, "rmdir": 84},
    "aarch64": {"seccomp": 277, "write": 64, "fsync": 82, "fdatasync": 83, "open": 56}
    | {"renameat": 38, "renameat2": 276, "linkat": 37, "unlinkat": 35, "mkdirat": 34},
}.get(platform.machine(), {})
_NAMES = {number: name for name, number in _CALLS.items() if name != "seccomp"}
_RECEIVE, _SEND, _GO_ON = 0xC0502100, 0xC0182101, 1
_LOAD, _IF_EQUAL, _RETURN, _ALLOW, _NOTIFY = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FC00000
KILL = -1


def _install(channel):
    steps = [(_LOAD, 0, 0, 0), *((_IF_EQUAL, len(_NAMES) - n, 0, call) for n, call in enumerate(_NAMES))]
    steps += [(_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None)
    libc.prctl(38, 1, 0, 0, 0)  # No new privileges, without which only root may set a filter.
    listener = libc.syscall(_CALLS["seccomp"], 1, 8, struct.pack("HP", len(steps), ctypes.addressof(program)))
    socket.send_fds(channel, [b"."], [listener])
    os.close(listener)


def _start(command, env):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        # Closing descriptors may open /proc, a call that nobody could answer before Popen returns.
        process = subprocess.Popen(
            command, env=env, preexec_fn=lambda: _install(theirs), close_fds=False, **quiet
        )
        return process, socket.recv_fds(ours, 1, 1)[1][0]


def is_available():
    try:
        process, listener = _start(["true"], {"PATH": os.defpath})
    except subprocess.SubprocessError:
        return False
    os.close(listener)
    process.communicate()
    return True


class Run:
    """`fault()` is called at that step, and gives an errno for the call, KILL, or nothing to let it go on."""

    def __init__(self, machine, command, step, fault, spare=None):
        self.steps, self.unsynced, self._killed = 0, set(), False
        self._home, self._step, self._fault, self._spare = str(machine.home), step, fault, spare
        self._process, listener = _start(
            list(map(str, command)), machine.env | {"PYTHONDONTWRITEBYTECODE": "1"}
        )
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        while not any(event & select.POLLHUP for _, event in waiting.poll(0)):
            self._process.poll()
            if any(event & select.POLLIN for _, event in waiting.poll(20)):
                with suppress(FileNotFoundError, ProcessLookupError):
                    self._answer(listener)
        os.close(listener)
        self.errors = self._process.communicate()[1]
        self.status, self.reached = self._process.returncode, self.steps > step

    def _answer(self, listener):
        request = bytearray(80)
        fcntl.ioctl(listener, _RECEIVE, request)
        ticket, pid, _, call, _, _, descriptor, _, flags, *_ = struct.unpack("QIIiIQ6Q", request)
        name, file, verdict = _NAMES[call], f"/proc/{pid}/fd/{descriptor & 0xFFFFFFFF}", None
        has_file = name in ("write", "fsync", "fdatasync")
        counts = (
            os.readlink(file).startswith(self._home) if has_file else name != "open" or flags & os.O_CREAT
        )
        if counts and not (self._spare and os.readlink(f"/proc/{pid}/cwd").startswith(str(self._spare))):
            verdict = KILL if self._killed else self._fault() if self.steps == self._step else None
            self.steps += 1
            if has_file and not verdict:
                (self.unsynced.add if name == "write" else self.unsynced.discard)(os.stat(file).st_ino)
        if verdict == KILL:
            self._killed = True
            self._process.kill()
            os.kill(pid, signal.SIGKILL)
        else:
            fcntl.ioctl(
                listener, _SEND, struct.pack("QqiI", ticket, 0, -(verdict or 0), _GO_ON * (not verdict))
            )

    def cut_the_power(self):
        """Every file that was written and not synced comes back empty."""
        for path in Path(self._home).rglob("*"):
            if path.is_file() and path.stat().st_ino in self.unsynced:
                mode = path.stat().st_mode
                path.chmod(0o600)
                path.write_bytes(b"")
                path.chmod(mode)
