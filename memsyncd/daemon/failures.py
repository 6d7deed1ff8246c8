"""Keeps track of what is going wrong, so that the daemon can go on and `status` can say so."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from memsyncd.errors import MemsyncError, explain
from memsyncd.model import AlertKind
from memsyncd.store.presence import Failure

log = logging.getLogger("memsyncd")


class Failures:
    def __init__(self) -> None:
        self._current: dict[str, Failure] = {}

    def __contains__(self, work: str) -> bool:
        return work in self._current

    def listed(self) -> tuple[Failure, ...]:
        return tuple(self._current.copy().values())

    def set(self, work: str, error: MemsyncError | None, kind: AlertKind = AlertKind.NOT_RECORDING) -> None:
        if error is None:
            if self._current.pop(work, None):
                log.info("%s works again", work)
        elif (failure := Failure(f"{work} fails: {error.message}", error.hint, kind)) != self._current.get(
            work
        ):
            self._current[work] = failure
            log.error("%s; %s", *failure[:2])

    @contextmanager
    def guard(self, work: str, kind: AlertKind = AlertKind.NOT_RECORDING) -> Iterator[None]:
        try:
            yield
        except (MemsyncError, OSError) as error:
            self.set(work, explain(error), kind)
        except Exception as error:
            # The exception's own words could quote a note, and the log never holds one.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
            self.set(work, MemsyncError(message, "this is a bug in memsync; please report that line"), kind)
        else:
            self.set(work, None)
