"""Runs the daemon under the user's service manager or, where there is none, detached."""

import os
import plistlib
import re
import shutil
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files

from memsyncd.disk import durable
from memsyncd.errors import MemsyncError
from memsyncd.places import COMMAND, Places
from memsyncd.store import presence

_COMMAND = (*COMMAND, "daemon")
_PASSED_ON = ("PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


class Service(ABC):
    name: str
    lasts = True
    """Whether it starts again after a reboot."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.log = places.file("daemon.log")

    @property
    def file(self) -> str | None:
        return None

    def is_installed(self) -> bool:
        return bool(self.file and os.path.exists(self.file))

    def start(self) -> None:
        """Installs too, and returns once the daemon is recording."""
        durable.make_folders(self.places.data)
        if (pulse := presence.pulse(self.places)) and pulse.outdated:
            self.stop()
        exited = self._start()
        deadline = time.monotonic() + 15
        while not ((pulse := presence.pulse(self.places)) and pulse.ready):
            if not pulse and (exited() or time.monotonic() > deadline):
                raise MemsyncError("the daemon did not start", "see why with: memsync service logs")
            time.sleep(0.02)

    @abstractmethod
    def _start(self) -> Callable[[], bool]:
        """Returns a check for whether the daemon has given up."""

    def stop(self) -> None:
        """Also ends a daemon that the manager did not start."""
        if (pulse := presence.pulse(self.places)) and pulse.pid:
            with suppress(ProcessLookupError):
                os.kill(pulse.pid, signal.SIGTERM)
                os.kill(pulse.pid, signal.SIGCONT)
        deadline = time.monotonic() + 30
        while presence.pulse(self.places):
            if time.monotonic() > deadline:
                raise MemsyncError(
                    "the daemon did not stop", f"end process {pulse.pid if pulse else ''} by hand"
                )
            time.sleep(0.02)

    def uninstall(self) -> None:
        self.stop()
        if self.file:
            durable.remove(self.file)

    def logs(self, lines: int) -> list[str]:
        return (durable.load(self.log) or b"").decode(errors="replace").splitlines()[-lines:]

    def _install(self, content: bytes) -> bool:
        """Says whether the file changed."""
        assert self.file
        changed = durable.load(self.file) != content
        if changed:
            durable.save(self.file, content)
        return changed


class Detached(Service):
    name = "a detached process"
    lasts = False

    def _start(self) -> Callable[[], bool]:
        if presence.pulse(self.places):
            return lambda: False
        with durable.opened(self.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND) as log:
            command = (*_COMMAND, "--log", self.log)
            process = subprocess.Popen(
                command, cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        return lambda: process.poll() is not None


class Systemd(Service):
    name = "systemd"
    _UNIT = "memsyncd.service"

    @property
    def file(self) -> str:
        # The manager does not see an XDG_CONFIG_HOME that only the shell sets.
        config = _manager_environment().get("XDG_CONFIG_HOME") or f"{self.places.home}/.config"
        return f"{config}/systemd/user/{self._UNIT}"

    def unit(self) -> str:
        def quoted(word: str) -> str:
            return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%").replace("\n", "\\n") + '"'

        lines = ["ExecStart=" + " ".join(map(quoted, _COMMAND))]
        lines += [f"Environment={quoted(f'{name}={value}')}" for name, value in _environment().items()]
        shipped = files("memsyncd.daemon").joinpath(self._UNIT).read_text()
        return re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(lines), shipped)

    def _start(self) -> Callable[[], bool]:
        changed = self._install(os.fsencode(self.unit()))
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", self._UNIT)
        if changed or _run("systemctl", "--user", "is-active", self._UNIT, check=False).returncode:
            self.stop()
        _run("systemctl", "--user", "start", self._UNIT)
        return lambda: False

    def stop(self) -> None:
        if self.is_installed():
            _run("systemctl", "--user", "stop", self._UNIT)
        super().stop()

    def uninstall(self) -> None:
        if self.is_installed():
            _run("systemctl", "--user", "disable", self._UNIT)
        super().uninstall()
        _run("systemctl", "--user", "daemon-reload")

    def logs(self, lines: int) -> list[str]:
        result = _run("journalctl", "--user-unit", self._UNIT, "--no-pager", "-n", str(lines), check=False)
        if result.returncode:
            reason = result.stderr.strip().rpartition("\n")[2]
            raise MemsyncError(
                f"the journal cannot be read: {reason}",
                f"run: sudo journalctl _UID={os.getuid()} _SYSTEMD_USER_UNIT={self._UNIT}",
            )
        return result.stdout.splitlines()


class Launchd(Service):
    name = "launchd"
    _LABEL = "memsync.daemon"

    @property
    def file(self) -> str:
        return f"{self.places.home}/Library/LaunchAgents/{self._LABEL}.plist"

    def plist(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": self._LABEL,
                "ProgramArguments": [*_COMMAND, "--log", self.log],
                "EnvironmentVariables": _environment(),
                "StandardErrorPath": self.log,
                "RunAtLoad": True,
                "KeepAlive": True,
                "Umask": 0o077,
            }
        )

    def _start(self) -> Callable[[], bool]:
        if self._install(self.plist()) or not presence.pulse(self.places):
            self.stop()
            _run("launchctl", "bootstrap", f"gui/{os.getuid()}", self.file)
        return lambda: False

    def stop(self) -> None:
        _run("launchctl", "bootout", f"gui/{os.getuid()}/{self._LABEL}", check=False)
        super().stop()


def for_user(places: Places) -> Service:
    if sys.platform == "darwin":
        return Launchd(places)
    # A manager that serves another home folder would not find our unit.
    home = _manager_environment().get("HOME")
    return Systemd(places) if home and os.path.realpath(home) == places.home else Detached(places)


def _manager_environment() -> dict[str, str]:
    if not shutil.which("systemctl"):
        return {}
    lines = _run("systemctl", "--user", "show-environment", check=False).stdout.splitlines()
    return {name: value for name, _, value in (line.partition("=") for line in lines)}


def _environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _PASSED_ON if name in os.environ}


def _run(*command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    # Under cron, su or sudo this is unset, and systemctl would not find a manager that is running.
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    environment = {**os.environ, "XDG_RUNTIME_DIR": runtime}
    result = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if check and result.returncode:
        raise MemsyncError(
            f"{' '.join(command)} failed: {result.stderr.strip()}", "see: memsync service logs"
        )
    return result
