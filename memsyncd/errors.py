"""Errors say what happened and what to do about it; only a front end turns them into text."""

import errno
import os


class MemsyncError(Exception):
    def __init__(self, message: str, hint: str, details: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.details = details


class Refused(MemsyncError):
    """The request cannot be met, and nothing was changed."""


class BadRequest(Refused):
    """The fault lies in the request alone, so the message tells nothing of the user's memory or folders."""


class Corrupt(MemsyncError):
    """One of memsync's own files of state cannot be read."""


class BadConfig(MemsyncError):
    pass


class Damaged(MemsyncError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the history repository is damaged: {what}", "run: memsync doctor --repair")


_REMEDIES = {
    errno.ENOSPC: "free some disk space; nothing that was recorded is lost",
    errno.EDQUOT: "free some space under your disk quota; nothing that was recorded is lost",
    errno.EACCES: "check the owner and permissions of that path",
    errno.EPERM: "check the owner and permissions of that path",
    errno.EROFS: "mount that disk for writing",
    errno.ELOOP: "remove the link, or point it at a file",
}


def explain(error: MemsyncError | OSError) -> MemsyncError:
    if isinstance(error, MemsyncError):
        return error
    where = f": {error.filename}" if error.filename else ""
    hint = _REMEDIES.get(error.errno or 0, "for a full check, run: memsync doctor")
    return MemsyncError(f"{error.strerror or error}{where}", hint)


def write_failure(said: str, repository: str) -> OSError:
    """Git and libgit2 give no error number, only the system's words for it."""
    code = next((code for code in errno.errorcode if f": {os.strerror(code)}" in said), errno.EIO)
    return OSError(
        code, f"cannot write to the history ({said.strip().rpartition(': ')[2][:200]})", repository
    )
