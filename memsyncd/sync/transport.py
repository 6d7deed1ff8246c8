"""Talks to the remote through the git program, which knows the user's SSH config and credential helpers."""

import os
import re
import subprocess
from contextlib import suppress

from memsyncd.disk import durable
from memsyncd.errors import MemsyncError, Refused
from memsyncd.store import git
from memsyncd.store.layout import SHARED, without_credentials

ANSWER_SECONDS = 20
TRANSFER_SECONDS = 300
_NO_PROMPTS = {"SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never", "GIT_ASKPASS": "true"}
_LOST_RACE = re.compile(
    r"fetch first|non-fast-forward|stale info|cannot lock ref|failed to update ref|incorrect old"
)
_REMEDIES = {
    r"Host key verification": "connect to that host once with ssh, to check and accept its key",
    r"Permission denied \(": "use a key that needs no prompt, or load one into an SSH agent",
    r"Authentication failed|could not read|error: 40[13]": "store the password in a git credential helper",
    r"not appear to be a git|not found": "create an empty private repository there, or correct the URL",
}


class SyncFailed(MemsyncError):
    pass


class Remote:
    def __init__(self, mirror: str, url: str) -> None:
        self._mirror, self._url = mirror, url

    def tip(self) -> str | None:
        """None for a remote that is empty."""
        lines = self._run(ANSWER_SECONDS, "ls-remote", "--heads", "--", self._url).splitlines()
        branches = {name: oid for oid, _, name in (line.partition("\t") for line in lines)}
        if branches and SHARED not in branches:
            raise self.unrelated()
        return branches.get(SHARED)

    def unrelated(self) -> Refused:
        message = f"{without_credentials(self._url)} holds something other than memsync's history"
        return Refused(message, "use an empty repository, made without a README")

    def fetch(self) -> str:
        self._run(
            TRANSFER_SECONDS, "fetch", "-q", "--no-tags", "--no-recurse-submodules", "--", self._url, SHARED
        )
        return (durable.load(f"{self._mirror}/FETCH_HEAD") or b"")[:40].decode()

    def push(self, commit: str, replacing: str | None = None) -> bool:
        """False if another machine pushed first. Only a purge passes `replacing`, a tip to rewrite."""
        force = [f"--force-with-lease={SHARED}:{replacing}"] if replacing else []
        options = ("-q", "--no-verify", "--no-signed", "--no-follow-tags", "--no-recurse-submodules", *force)
        try:
            self._run(TRANSFER_SECONDS, "push", *options, "--", self._url, f"{commit}:{SHARED}")
        except SyncFailed as error:
            if _LOST_RACE.search(error.message):
                return False
            raise
        return True

    def _run(self, seconds: float, *arguments: str) -> str:
        shown = without_credentials(self._url)
        with suppress(subprocess.TimeoutExpired):
            result = git.run(self._mirror, *arguments, seconds=seconds, variables=_NO_PROMPTS)
            if not result.returncode:
                return result.stdout
            lines = [line.strip() for line in without_credentials(result.stderr).splitlines()]
            said = " ".join(
                line for line in lines if line and not line.startswith(("hint:", "Please", "and the"))
            )
            hint = next(
                (h for pattern, h in _REMEDIES.items() if re.search(pattern, said)), "check the connection"
            )
            if "Permission denied (" in said and not os.environ.get("SSH_AUTH_SOCK"):
                said = f"there is no SSH agent here (SSH_AUTH_SOCK is not set). {said}"
            raise SyncFailed(f"git {arguments[0]} failed for {shown}: {said[:600]}", hint)
        raise SyncFailed(f"{shown} did not answer within {seconds:g} s", "check the connection")
