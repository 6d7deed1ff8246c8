"""The only writer of memory files. The old file is set aside, so that a write racing with ours survives."""

import errno
import os
import stat
import sys
from contextlib import suppress
from typing import NamedTuple

from memsyncd.disk import durable

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM)


class Swap(NamedTuple):
    """One file's replacement. Its progress can be read from the disk alone, as it must be after a crash."""

    path: str
    token: str
    inode: int | None = None
    """Of the staged file, once that is whole. It stays None for a deletion."""

    @classmethod
    def of(cls, real_path: str) -> Swap:
        return cls(real_path, os.urandom(8).hex())

    def _beside(self, ending: str) -> str:
        return os.path.join(os.path.dirname(self.path), f".memsync-{self.token}.{ending}")

    @property
    def staged(self) -> str:
        return self._beside("new")

    @property
    def aside(self) -> str:
        return self._beside("old")

    def stage(self, content: bytes) -> Swap:
        durable.make_folders(os.path.dirname(self.path))
        with durable.opened(self.staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as descriptor:
            durable.write_all(descriptor, content)
            with suppress(FileNotFoundError):
                _copy_attributes(self.path, descriptor)
            durable.sync(descriptor)
            return self._replace(inode=os.fstat(descriptor).st_ino)

    def perform(self) -> None:
        if self.inode is None:
            with suppress(FileNotFoundError):
                os.rename(self.path, self.aside)
        elif not self._create() and not exchange(self.staged, self.path):
            self._rename_over()

    def _create(self) -> bool:
        """Puts the staged file in place if nothing is there, without overwriting one that appears."""
        if os.path.lexists(self.path):
            return False
        try:
            os.link(self.staged, self.path)
        except FileExistsError:
            return False
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            os.rename(self.staged, self.path)
        durable.remove(self.staged)
        return True

    def _rename_over(self) -> None:
        try:
            os.link(self.path, self.aside)
        except OSError:
            with suppress(FileNotFoundError):
                os.rename(self.path, self.aside)
        os.rename(self.staged, self.path)

    def was_performed(self, deletion: bool) -> bool:
        if deletion:
            return os.path.lexists(self.aside)
        return self.inode is not None and (
            _inode(self.staged) != self.inode or _inode(self.path) == self.inode
        )

    def displaced(self) -> str | None:
        """Where the file that stood there now is, once the swap was performed."""
        if os.path.lexists(self.aside):
            return self.aside
        return (
            self.staged if self.inode is not None and _inode(self.staged) not in (None, self.inode) else None
        )

    def abandon(self) -> None:
        """Undoes a swap that was not performed."""
        if os.path.lexists(self.aside) and not os.path.lexists(self.path):
            os.rename(self.aside, self.path)
        self.clean()

    def clean(self) -> None:
        durable.remove(self.aside)
        durable.remove(self.staged)


def exchange(first: str, second: str) -> bool:
    """Swaps two paths in one step. False where the system or the file system cannot."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    a, b = os.fsencode(first), os.fsencode(second)
    if sys.platform == "darwin":
        failed = libc.renamex_np(a, b, _RENAME_EXCHANGE)
    elif hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, a, _AT_FDCWD, b, _RENAME_EXCHANGE)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in (*_UNSUPPORTED, errno.ENOENT):
        raise OSError(code, os.strerror(code), second)
    return not failed


def append(real_path: str, content: bytes) -> None:
    with durable.opened(real_path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW) as descriptor:
        durable.write_all(descriptor, content)
        durable.sync(descriptor)


def _copy_attributes(path: str, descriptor: int) -> None:
    status = os.stat(path)
    with suppress(PermissionError):
        os.fchown(descriptor, status.st_uid, status.st_gid)
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            for name in os.listxattr(path):
                os.setxattr(descriptor, name, os.getxattr(path, name))
    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))


def _inode(path: str) -> int | None:
    try:
        return os.lstat(path).st_ino
    except FileNotFoundError, NotADirectoryError:
        return None
