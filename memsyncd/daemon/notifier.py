"""Tells the desktop of new alerts. A notification names the kind and the file, never a note's text."""

import html
import shutil
import subprocess
import sys
from contextlib import suppress

from memsyncd.alerts.gather import gather
from memsyncd.index.connection import Index
from memsyncd.store.state import StateFile
from memsyncd.workspace.atlas import Atlas

_ANNOUNCED = StateFile("announced.json", list[str])
_MOST_LINES = 4
_APPLESCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "memsync"', "end run")


def announce(index: Index, atlas: Atlas) -> None:
    """Each alert is announced once, also across restarts."""
    program = shutil.which("osascript" if sys.platform == "darwin" else "notify-send")
    if not program:
        return
    found, known = gather(index, atlas).open, _ANNOUNCED.load(atlas.places) or []
    lines = [
        f"{alert.kind}: {atlas.places.shorten(alert.path)!r}" for alert in found if alert.id not in known
    ]
    if lines:
        body = "\n".join(["Run memsync status.", *lines[:_MOST_LINES]])
        if sys.platform == "darwin":
            arguments = [*(part for line in _APPLESCRIPT for part in ("-e", line)), body]
        else:
            arguments = ["--app-name=memsync", "Agent memory needs attention", html.escape(body, quote=False)]
        with suppress(subprocess.TimeoutExpired):
            subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=5)
    if (ids := [alert.id for alert in found]) != known:
        with suppress(OSError):
            _ANNOUNCED.save(atlas.places, ids)
