"""Where a link may lead. A cloned project can hold a link to anything, such as a private key."""

import errno
import os
import shlex

from memsyncd.agents.table import PROTECTED
from memsyncd.disk.read import Unreadable
from memsyncd.model import within
from memsyncd.places import Places

_MARKDOWN = (".md", ".markdown", ".mdc")


class LinkRules:
    def __init__(self, places: Places, trusted: frozenset[str]) -> None:
        """`trusted` are the paths that the user tracked by name."""
        self._places, self._trusted = places, trusted
        named = [os.path.join(places.home, name) for name in PROTECTED] + [places.data]
        self._protected = {*named, *map(os.path.realpath, named)}

    def is_protected(self, real_path: str) -> bool:
        return "/.git/" in real_path + "/" or any(within(real_path, folder) for folder in self._protected)

    def follow(self, path: str) -> str | Unreadable:
        """The real path of a memory file that is a link, or lies behind one."""
        try:
            os.stat(path)
        except OSError as error:
            if error.errno == errno.ELOOP:
                return Unreadable("is a link that loops", "remove the link, or point it at a file")
        real = os.path.realpath(path)
        if real == path or path in self._trusted:
            return real
        if self.is_protected(real):
            return self._refusal(path, real, "lies in a protected folder")
        if not real.lower().endswith(_MARKDOWN):
            return self._refusal(path, real, "is not a Markdown file")
        return real

    def enter(self, path: str, root: str) -> str | Unreadable:
        """The real path of a linked folder of memory files."""
        real = os.path.realpath(path)
        if self.is_protected(real):
            return Unreadable(
                f"links to the protected folder {self._places.shorten(real)}", "remove the link"
            )
        if within(root, real) or within(self._places.home, real):
            reason = f"links to {self._places.shorten(real)}, which holds far more than memory"
            return Unreadable(reason, "remove the link, or point it at the folder of notes")
        return real

    def _refusal(self, path: str, real: str, why: str) -> Unreadable:
        reason = f"links to {self._places.shorten(real)}, which {why}, so it is left alone"
        return Unreadable(
            reason, f"remove the link or, if that file is memory: memsync track {shlex.quote(path)}"
        )
