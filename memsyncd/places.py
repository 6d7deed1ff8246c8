"""Where memsync keeps its own files."""

import os
from typing import NamedTuple

import platformdirs


class Places(NamedTuple):
    home: str
    config: str
    data: str

    @classmethod
    def of_user(cls) -> "Places":
        config = os.path.join(platformdirs.user_config_dir("memsync"), "config.toml")
        return cls(os.path.realpath(os.path.expanduser("~")), config, platformdirs.user_data_dir("memsync"))

    @property
    def repository(self) -> str:
        return self.file("history.git")

    def file(self, name: str) -> str:
        return os.path.join(self.data, name)

    def expand(self, path: str) -> str:
        """Resolves a leading ~ and makes the path absolute."""
        return os.path.abspath(self.home + path[1:] if path.partition("/")[0] == "~" else path)

    def shorten(self, path: str) -> str:
        return "~" + path[len(self.home) :] if (path + "/").startswith(self.home + "/") else path
