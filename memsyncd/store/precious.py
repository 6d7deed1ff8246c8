"""The state that nothing can rebuild: the key, accepted alerts, erased texts, review marks and intents."""

import os
import time
from collections.abc import Callable
from functools import partial

from memsyncd.errors import Corrupt, MemsyncError
from memsyncd.places import Places
from memsyncd.store import state
from memsyncd.store.setup import SETUP


def unreadable(places: Places) -> dict[str, MemsyncError]:
    """Why, by path."""
    loaders: dict[str, Callable[[], object]] = {
        places.file(file.name): partial(file.load, places)
        for file in (state.ACCEPTED, state.ERASED, state.REVIEWED, SETUP)
    }
    if os.path.isdir(folder := places.file("intents")) and os.listdir(folder):
        from memsyncd.store.intents import Intent, paths

        loaders |= {
            path: partial(state.load, path, Intent) for path in paths(places) if path.endswith(".json")
        }
    found = {}
    for path, load in loaders.items():
        try:
            load()
        except MemsyncError as error:
            found[path] = error
    return found


def set_aside(places: Places) -> list[str]:
    """Returns where each corrupt file is now."""
    moved = []
    for path, error in unreadable(places).items():
        if isinstance(error, Corrupt):
            moved.append(places.file(f"{os.path.basename(path)}.damaged-{time.time_ns()}"))
            os.rename(path, moved[-1])
    return moved
