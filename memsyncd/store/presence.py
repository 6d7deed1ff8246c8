"""The daemon's lock file, which holds its state and keeps it to one instance."""

import fcntl
import json
import os
import time
from typing import NamedTuple

from memsyncd.disk import durable
from memsyncd.errors import Refused
from memsyncd.model import AlertKind
from memsyncd.places import Places
from memsyncd.store import codec, state
from memsyncd.store.lock import acquire

BEAT_SECONDS = 10
_STUCK_AFTER = 90
_SIZE = 24 << 10
"""The file is written whole at the start, so that it can still report a disk that has filled up."""


class Failure(NamedTuple):
    message: str
    hint: str
    kind: AlertKind = AlertKind.NOT_RECORDING


class Pulse(NamedTuple):
    pid: int
    ready: bool = False
    beat: float = 0
    """By the monotonic clock, which stands still while the machine sleeps."""
    scanned: float = 0
    failures: tuple[Failure, ...] = ()
    version: int = 1
    """Of the state that it writes. A daemon that was started before an upgrade runs the old code."""

    @property
    def outdated(self) -> bool:
        return self.version != state.VERSION

    @property
    def stuck(self) -> bool:
        return time.monotonic() - self.beat > _STUCK_AFTER

    @property
    def recording(self) -> bool:
        return self.ready and not self.stuck and not self.outdated


class Presence:
    def __init__(self, places: Places) -> None:
        durable.make_folders(places.data)
        self._descriptor = os.open(places.file("daemon.lock"), os.O_RDWR | os.O_CREAT, 0o600)
        # The last daemon's state goes first, or it would pass for ours once the lock is held.
        if acquire(self._descriptor, 0, fcntl.LOCK_SH):
            self.publish(Pulse(os.getpid()))
        # A command that checks for a daemon holds the lock for an instant.
        if not acquire(self._descriptor, 0.5):
            other = pulse(places)
            message = f"memsync is already running (process {other.pid if other else '?'})"
            raise Refused(message, "to stop it, run: memsync service stop")
        self.publish(Pulse(os.getpid()))

    def is_intact(self) -> bool:
        return os.fstat(self._descriptor).st_nlink > 0

    def publish(self, pulse: Pulse) -> None:
        failures = tuple(
            Failure(message[:400], hint[:200], kind) for message, hint, kind in pulse.failures[:3]
        )
        text = json.dumps(
            codec.encode(pulse._replace(beat=time.monotonic(), failures=failures, version=state.VERSION))
        )
        os.pwrite(self._descriptor, f"{text}\n".encode().ljust(_SIZE), 0)


def pulse(places: Places) -> Pulse | None:
    """None when no daemon runs."""
    try:
        with durable.opened(places.file("daemon.lock")) as descriptor:
            for _ in range(50):
                if acquire(descriptor, 0, fcntl.LOCK_SH):
                    return None
                try:
                    line = os.pread(descriptor, _SIZE, 0).partition(b"\n")[0]
                    found: Pulse = codec.decoder(Pulse)(json.loads(line))
                    return found
                except ValueError, TypeError:
                    time.sleep(0.002)
    except FileNotFoundError:
        return None
    return Pulse(0, beat=time.monotonic(), version=state.VERSION)


def is_recording(places: Places) -> bool:
    daemon = pulse(places)
    return bool(daemon and daemon.recording)
