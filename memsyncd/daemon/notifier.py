"""Tells of new alerts in the log, on the desktop and to the user's command, never with a note's text."""

import html
import json
import shutil
import subprocess
import sys
from contextlib import suppress

from memsyncd.alerts.gather import gather
from memsyncd.config import Config
from memsyncd.daemon.failures import log
from memsyncd.errors import MemsyncError
from memsyncd.index.connection import Index
from memsyncd.model import Alert, AlertKind
from memsyncd.store.state import StateFile
from memsyncd.workspace.atlas import Atlas

_ANNOUNCED = StateFile("announced.json", list[str])
_DELIVERED = StateFile("delivered.json", list[str])
_FAILED = "alert_command"
_MOST_LINES = 4
_COMMAND_SECONDS = 30
_APPLESCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "memsync"', "end run")


def announce(index: Index, atlas: Atlas, config: Config) -> None:
    """Each alert is announced once, also across restarts."""
    alerts, places = gather(index, atlas), atlas.places
    found = alerts.open + [each for each in alerts.warnings if each.kind is AlertKind.MENDED]
    known = _ANNOUNCED.load(places) or []
    new = [alert for alert in found if alert.id not in known]
    for alert in new:
        log.warning("%s: %r; see %s", alert.kind, places.shorten(alert.path), _next_step(alert))
    if lines := [f"{alert.kind}: {places.shorten(alert.path)!r}" for alert in new if alert in alerts.open]:
        _show_on_desktop("\n".join(["Run memsync status.", *lines[:_MOST_LINES]]))
    if new or len(known) != len(found):
        with suppress(OSError):
            _ANNOUNCED.save(places, [alert.id for alert in found])
    if config.alert_command:
        # A failure of the command is an alert itself, which the same command cannot deliver.
        _deliver(atlas, config, [alert for alert in found if _FAILED not in alert.message])


def _next_step(alert: Alert) -> str:
    return "memsync status" if alert.kind is AlertKind.MENDED else f"memsync resolve {alert.id}"


def _show_on_desktop(body: str) -> None:
    if sys.platform == "darwin":
        command = ["osascript", *(part for line in _APPLESCRIPT for part in ("-e", line)), body]
    else:
        command = [
            "notify-send",
            "--app-name=memsync",
            "Agent memory needs attention",
            html.escape(body, quote=False),
        ]
    with suppress(subprocess.TimeoutExpired):
        if shutil.which(command[0]):
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5)


def _deliver(atlas: Atlas, config: Config, found: list[Alert]) -> None:
    """An alert that the command failed on is given to it again later."""
    ids = {alert.id for alert in found}
    done = [each for each in _DELIVERED.load(atlas.places) or [] if each in ids]
    try:
        for alert in (alert for alert in found if alert.id not in done):
            facts = {"id": alert.id, "kind": alert.kind, "path": alert.path, "changes": alert.changes}
            told = json.dumps(facts | {"machine": config.machine, "hint": _next_step(alert)}) + "\n"
            subprocess.run(
                config.alert_command,
                shell=True,
                input=told.encode(),
                check=True,
                timeout=_COMMAND_SECONDS,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            done.append(alert.id)
    except subprocess.SubprocessError as error:
        raise MemsyncError(
            f"{_FAILED} did not end with status 0", "try it in a shell, and correct config.toml"
        ) from error
    finally:
        _DELIVERED.save(atlas.places, done)
