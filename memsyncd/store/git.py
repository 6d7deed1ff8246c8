"""Runs the git program, for what libgit2 does not do, without the user's hooks and without prompts."""

import os
import signal
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress

from memsyncd.errors import MemsyncError, write_failure
from memsyncd.store.setup import KEY_VARIABLE

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsync=all",
    "core.fsmonitor=false",
    "core.ignorecase=false",
    "core.logAllRefUpdates=false",
    "core.precomposeUnicode=false",
    "fastimport.unpackLimit=0",
    "gc.auto=0",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=30",
    "maintenance.auto=false",
    "pack.threads=1",
    "push.pushOption=",
    "repack.updateServerInfo=false",
    "repack.writeBitmaps=false",
)
_KEPT_VARIABLES = ("GIT_SSH", "GIT_SSL", "GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_ASKPASS", "GIT_PROXY")
_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": ""}
"""With no protocol, a partial clone cannot go to its host for an object either."""

running: set[int] = set()
"""The process groups at work, so that a daemon that is told to stop can end them."""


def run(
    repository: str,
    *arguments: str,
    seconds: float | None = None,
    variables: Mapping[str, str] = {},
    feed: Iterable[bytes] = (),
    users_config: bool = False,
) -> subprocess.CompletedProcess[str]:
    """Only what talks to a host needs the user's config. Raises subprocess.TimeoutExpired."""
    # Variables such as GIT_INDEX_FILE belong to whichever repository the user's shell or hook is in.
    kept = _KEPT_VARIABLES if users_config else ("GIT_EXEC_PATH",)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(kept)}
    inherited.pop(KEY_VARIABLE, None)
    inherited |= {} if users_config else _NO_CONFIG
    command = ["git", f"--git-dir={repository}", *(part for s in _SETTINGS for part in ("-c", s)), *arguments]
    try:
        process = subprocess.Popen(
            command,
            env=inherited | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **variables},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except FileNotFoundError as error:
        raise MemsyncError("the git program is not on PATH", "install git") from error
    running.add(process.pid)
    with process:
        try:
            assert process.stdin
            with suppress(BrokenPipeError):
                process.stdin.writelines(feed)
            output, errors = process.communicate(timeout=seconds)
        finally:
            running.discard(process.pid)
            if process.returncode is None:
                end(process.pid)
    return subprocess.CompletedProcess(
        command, process.returncode, os.fsdecode(output), errors.decode(errors="replace")
    )


def fast_import(repository: str, stream: Iterable[bytes], *options: str) -> None:
    result = run(repository, "fast-import", "--quiet", "--done", *options, feed=stream)
    if result.returncode:
        raise write_failure(result.stderr.partition("\n")[0], repository)


def end(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGTERM)
