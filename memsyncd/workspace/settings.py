"""config.toml as one process sees it."""

import os
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from memsyncd.disk import durable
from memsyncd.errors import BadConfig
from memsyncd.places import Places

if TYPE_CHECKING:
    from memsyncd.config import Config


class Settings:
    """The file is parsed when first needed, because most commands never need it."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.error: BadConfig | None = None

    @cached_property
    def config(self) -> Config:
        """While the file is broken, the last valid version holds, so its exclusions do too."""
        from memsyncd import config

        last_good = self.places.file("config.last-good.toml")
        content, self.error = durable.load(self.places.config) or b"", None
        try:
            parsed = config.parse(content, self.places)
        except BadConfig as error:
            self.error = error
            return config.parse(durable.load(last_good) or b"", self.places)
        if os.path.isdir(self.places.data) and content != (durable.load(last_good) or b""):
            with suppress(OSError):
                durable.save(last_good, content)
        return parsed

    def reload(self) -> None:
        self.__dict__.pop("config", None)
