"""A file's name in history."""

import os
import re

# Git refuses names that some file system takes for ".git", and libgit2 those that are not UTF-8.
_UNSAFE = (
    r"(?i)[%\\\x00-\x1f\x7f\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff\udc80-\udcff]"
    r"|(?<![^/])(?:\.(?=git)|g(?=i[\w]{1,4}~\d))"
)


class Key(str):
    """A scope's id, a slash, and a path within the scope. The id alone is the key of the whole scope.

    It is a string, because a scan hashes and compares thousands of them.
    """

    __slots__ = ()

    @classmethod
    def of(cls, scope: str, path: str) -> "Key":
        return cls(f"{scope}/{path}")

    @classmethod
    def unescape(cls, name: str) -> "Key":
        if "%" in name:
            raw = re.sub(rb"%([0-9A-F]{2})", lambda found: bytes.fromhex(found[1].decode()), name.encode())
            name = os.fsdecode(raw)
        return cls(name)

    def escape(self) -> str:
        """As trees, trailers and the index have it."""
        return re.sub(_UNSAFE, lambda found: "".join(f"%{byte:02X}" for byte in os.fsencode(found[0])), self)

    @property
    def scope(self) -> str:
        return self.partition("/")[0]

    @property
    def path(self) -> str:
        return self.partition("/")[2]

    @property
    def name(self) -> str:
        return self.rpartition("/")[2]
