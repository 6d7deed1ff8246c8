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
    r"\((?:fetch first|stale info)\)|\[rejected\].*non-fast-forward|cannot lock ref|failed to update ref"
    r"|incorrect old"
)
_CONNECTION = "check the connection"
_BRANCH_RULE = re.compile(
    r"protected branch|not allowed to (?:force.)?push|denying non-fast|cannot force.push|pull request"
    r"|verified signature|signed commit|be signed|creations? being restricted|refusing to update checked out",
    re.IGNORECASE,
)
_REMEDIES = {
    r"bad config|config (?:value|variable)|invalid key|exceeded maximum include": (
        "the fault is in your own git config: correct the line or the setting that git names"
    ),
    r"hash algorithm|mismatched algorithms": "create the repository with SHA-1, the usual object format",
    r"Host key verification": "connect to that host once with ssh, to check and accept its key",
    r"Permission denied \(": "use a key that needs no prompt, or load one into an SSH agent",
    r"Permission to .* denied|read.only|[Ww]rite access|unable to create temporary object": (
        "give this machine write access to that repository"
    ),
    r"Authentication failed|could not read|error: 40[13]": "store the password in a git credential helper",
    r"not appear to be a git|not found": "create an empty private repository there, or correct the URL",
    r"resolve host|[Cc]onnect|timed out|unreachable|hung up|early EOF|RPC failed": _CONNECTION,
    r"Broken pipe|too slow": _CONNECTION,
}


class SyncFailed(MemsyncError):
    pass


class _LostRace(SyncFailed):
    pass


class Forbidden(SyncFailed):
    """The host has a rule against this push."""


class Rejected(Forbidden):
    """The host refused something in what was pushed."""

    def __init__(self, message: str, words: str) -> None:
        super().__init__(message, "remove what the host names, or allow it there")
        self.words = words


class Remote:
    def __init__(self, mirror: str, url: str) -> None:
        self._mirror, self._url = mirror, url
        self.shown = without_credentials(url)

    def tip(self) -> str | None:
        """None for a remote that is empty."""
        lines = self._run(ANSWER_SECONDS, "ls-remote", "--heads", "--", self._url).splitlines()
        branches = {name: oid for oid, _, name in (line.partition("\t") for line in lines)}
        if branches and SHARED not in branches:
            raise self.unrelated()
        return branches.get(SHARED)

    def unrelated(self) -> Refused:
        message = f"{self.shown} holds something other than memsync's history"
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
        except _LostRace:
            return False
        return True

    def _run(self, seconds: float, *arguments: str) -> str:
        with suppress(subprocess.TimeoutExpired):
            result = git.run(
                self._mirror, *arguments, seconds=seconds, variables=_NO_PROMPTS, users_config=True
            )
            if not result.returncode:
                return result.stdout
            raise _failure(f"git {arguments[0]} failed for {self.shown}", without_credentials(result.stderr))
        raise SyncFailed(f"{self.shown} did not answer within {seconds:g} s", _CONNECTION)


def _failure(what: str, errors: str) -> SyncFailed:
    lines = [line.strip() for line in errors.splitlines()]
    said = " ".join(line for line in lines if line and not line.startswith(("hint:", "Please", "and the")))
    if _LOST_RACE.search(said):
        return _LostRace(f"{what}: {said[:600]}", "try again")
    if "[remote rejected]" in said and "unpacker error" not in said:
        hosts = " ".join(line.removeprefix("remote:") for line in lines if line.startswith("remote:"))
        words = " ".join(re.findall(r"\S*\w\S*", hosts))[:600] or said[:600]
        if not _BRANCH_RULE.search(said):
            return Rejected(f"{what}: {words}", words)
        hint = "in the host's settings, lift that rule for the branch called shared"
        return Forbidden(f"{what}: {words}", hint)
    hints = (hint for pattern, hint in _REMEDIES.items() if re.search(pattern, said))
    hint = next(hints, "mend what git names, then run: memsync sync")
    if "Permission denied (" in said and not os.environ.get("SSH_AUTH_SOCK"):
        said = f"there is no SSH agent here (SSH_AUTH_SOCK is not set). {said}"
    return SyncFailed(f"{what}: {said[:600]}", hint)
