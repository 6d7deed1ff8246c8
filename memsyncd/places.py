"""Where memsync keeps its own files."""

import os
import sys
from typing import NamedTuple

COMMAND = (sys.executable, "-P", "-m", "memsyncd")
"""Starts this installation, whatever the PATH and the current folder."""
ENCRYPTED = "encrypted.git"
"""Within the mirror: all that is pushed to an encrypted remote. No plain object is ever in it."""


class Places(NamedTuple):
    home: str
    config: str
    data: str

    @classmethod
    def of_user(cls) -> Places:
        """By XDG on every system. Importing platformdirs for this would slow every command down."""
        home = os.path.expanduser("~")

        def base(variable: str, default: str) -> str:
            return chosen if os.path.isabs(chosen := os.environ.get(variable, "")) else f"{home}/{default}"

        config, data = base("XDG_CONFIG_HOME", ".config"), base("XDG_DATA_HOME", ".local/share")
        return cls(os.path.realpath(home), f"{config}/memsync/config.toml", f"{data}/memsync")

    @property
    def repository(self) -> str:
        return self.file("history.git")

    @property
    def mirror(self) -> str:
        return self.file("shared.git")

    @property
    def memory(self) -> str:
        """Global memory, contexts and saved pages. No link from a workspace leads in here."""
        return self.file("memory")

    @property
    def model(self) -> str:
        """The embedding model, once the user has installed one."""
        return self.file("model")

    def file(self, name: str) -> str:
        return os.path.join(self.data, name)

    def expand(self, path: str) -> str:
        """Resolves a leading ~ and makes the path absolute."""
        return os.path.abspath(self.home + path[1:] if path.partition("/")[0] == "~" else path)

    def shorten(self, path: str) -> str:
        return "~" + path[len(self.home) :] if (path + "/").startswith(self.home + "/") else path
