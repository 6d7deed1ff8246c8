"""A throwaway home folder, driven through the command line."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner

from memsyncd.cli.main import memsync
from memsyncd.places import Places
from memsyncd.store import presence
from memsyncd.store.setup import Setup
from memsyncd.sync import keys
from memsyncd.sync.mirror import Mirror

LONG = bool(os.environ.get("MEMSYNC_LONG_TESTS"))
MEMSYNC = [sys.executable, "-m", "memsyncd"]
KEY = keys.generate()
both_transports = pytest.mark.parametrize("key", [None, KEY], ids=["plain", "encrypted"])


def wait_until(condition, seconds=30, step=0.005):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(step)
    return result


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def python_with(prelude):
    """The memsync command, run after some lines of Python."""
    return [sys.executable, "-c", f"{prelude}\nfrom memsyncd.cli.main import main\nmain()"]


def sync(*machines):
    """Each in turn and then each again, so that all have everything."""
    for machine in (*machines, *machines[:-1]):
        machine.ok("sync")


def tip(remote):
    return subprocess.check_output(["git", "--git-dir", remote, "rev-parse", "shared"])


def texts(*machines):
    return [machine.read() for machine in machines]


def decrypted(remote, key):
    """A repository with the history that is published there."""
    if not key:
        return remote
    mirror = Mirror(f"{remote}.decrypted", str(remote), Setup(key))
    mirror.accept(mirror.fetch())
    return mirror.path


def everything_in(repository):
    command = ["git", "--git-dir", repository, "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def append(path, line):
    write(path, (path.read_text() if path.exists() else "") + f"{line}\n")


class Machine:
    def __init__(self, home, key=None):
        self.home, self.key = home, key
        self.work = home / "work"
        self.work.mkdir(parents=True)
        self.memory = self.work / "MEMORY.md"
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        with mock.patch.dict(os.environ, self.env, clear=True):
            self.places = Places.of_user()
        self.config = Path(self.places.config)
        self.repository = Path(self.places.repository)
        self.daemon = None

    def set_up(self):
        self.ok("init", "--no-service", "--machine", self.home.name)
        self.ok("track", self.work, "--name", "work")
        return self

    def join(self, remote):
        """In plain text, which tests can look into, unless the machine was given a key."""
        with mock.patch.dict(self.env, {"MEMSYNC_KEY": self.key} if self.key else {}):
            return self.ok("sync", "--remote", remote, "--yes", *([] if self.key else ["--plain"]))

    def run(self, *arguments, input=None):
        with mock.patch.dict(os.environ, self.env, clear=True):
            return CliRunner().invoke(memsync, list(map(str, arguments)), input=input, catch_exceptions=False)

    def ok(self, *arguments, input=None):
        result = self.run(*arguments, input=input)
        assert result.exit_code == 0, result.output
        return result.stdout

    def refused(self, *arguments, input=None):
        result = self.run(*arguments, input=input)
        assert result.exit_code == 1, result.output
        assert "Hint: " in result.stderr
        return result.stderr

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def process(self, *arguments, command=MEMSYNC):
        return subprocess.run([*command, *map(str, arguments)], env=self.env, capture_output=True, text=True)

    def record(self, content, path=None):
        """Writes a file, and returns the id of that change."""
        write(path or self.memory, content)
        return self.json("scan")[0]["id"]

    def read(self, path=None):
        return (path or self.memory).read_bytes().decode()

    def alerts(self, kind=None):
        return [alert for alert in self.json("status")["alerts"] if kind in (None, alert["kind"])]

    def is_synced(self):
        return self.json("status")["sync"]["ok"]

    def hook(self, event, folder, agent="claude"):
        """What the agent is given to load."""
        said = json.dumps({"hook_event_name": event, "cwd": str(folder)})
        command = [*MEMSYNC, "agent", "hook", agent, "--audience", "private"]
        return subprocess.run(command, env=self.env, input=said, capture_output=True, text=True).stdout

    def assert_whole(self):
        """The next command, with no repair, finds a sound store and leaves no file behind."""
        checks = self.json("doctor")["checks"]
        assert [check for check in checks if not check["ok"] and check["check"] != "daemon"] == []
        self.git("fsck", "--strict")
        assert list(self.home.rglob(".memsync-*")) == []

    def recorded(self):
        """The files that history holds now, relative to the home folder."""
        files = [file for scope in self.json("show")["scopes"] for file in scope["files"]]
        return {os.path.relpath(file["path"], self.home) for file in files if file["state"] != "missing"}

    def git(self, *arguments, cwd=None):
        where = [] if cwd else ["--git-dir", self.repository]
        settings = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
        ]
        command = ["git", *where, *settings, *arguments]
        return subprocess.run(command, cwd=cwd, env=self.env, capture_output=True, check=True).stdout

    def versions(self, key="work/MEMORY.md"):
        """Oldest first, as stock git reads them. None is a deletion."""
        raw = self.git("log", "--reverse", "--format=", "--raw", "--no-abbrev", "--no-renames", "--", key)
        blobs = [line.split()[3].decode() for line in raw.splitlines() if line]
        return [
            os.fsdecode(self.git("cat-file", "blob", blob)) if blob.strip("0") else None for blob in blobs
        ]

    def wait_for(self, content, key="work/MEMORY.md"):
        wait_until(lambda: self.versions(key)[-1:] == [content])

    def start_daemon(self, command=MEMSYNC):
        with (self.home / "daemon.log").open("ab") as log:
            self.daemon = subprocess.Popen([*command, "daemon"], env=self.env, stdout=log, stderr=log)
        wait_until(lambda: (pulse := presence.pulse(self.places)) and pulse.ready)

    def stop_daemon(self):
        daemon, self.daemon = self.daemon, None
        if daemon:
            daemon.terminate()
            daemon.wait(30)
            assert "Traceback" not in self.daemon_log()
            assert "bug in memsync" not in self.daemon_log()
        return daemon and daemon.returncode

    def processes(self):
        """The ids of those that run in this home, such as a git that has outlived its parent."""
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if f"HOME={self.home}".encode() in path.read_bytes().split(b"\0"):
                    found.append(path.parent.name)
        return found

    def daemon_log(self):
        return (self.home / "daemon.log").read_text()

    def fix(self, alert):
        return self.ok(*shlex.split(alert["hint"])[1:], "--yes")

    def edit(self, path, content, *arguments, meanwhile=None):
        """Runs `memsync edit` with an editor that saves `content`, while an agent writes `meanwhile`."""
        script = f'cp "$1" {self.home}/shown; cp {write(self.home / "typed", content)} "$1"'
        if meanwhile is not None:
            script += f"; cp {write(self.home / 'meanwhile', meanwhile)} {path}"
        self.env["EDITOR"] = f"sh {write(self.home / 'editor', script)}"
        return self.run("edit", path, *arguments)
