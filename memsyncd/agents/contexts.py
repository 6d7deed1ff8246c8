"""The list of profiles and contexts. It is Markdown, so it is recorded, merged and synced like a note."""

import re
from typing import NamedTuple

from memsyncd.notes import bullets

LIST = "contexts.md"
"""In the folder of global memory."""
_LINE = re.compile(
    rf"^{bullets.SIGN} \[([^/\]\n]+)/([^/\]\n]+)\]\(\.\./contexts/([a-z0-9][a-z0-9-]{{0,55}})\)(.*)",
    re.MULTILINE,
)


class Context(NamedTuple):
    folder: str
    """Its folder's name, which outlasts a renaming and is the same on every machine."""
    profile: str
    name: str
    purpose: str = ""

    @property
    def title(self) -> str:
        return f"{self.profile} / {self.name}"

    @property
    def line(self) -> str:
        return f"- [{self.title}](../contexts/{self.folder}) {self.purpose}".rstrip()


DEFAULT = Context("personal-general", "Personal", "General")


def parse(text: str) -> dict[str, Context]:
    """By folder, as listed."""
    found = (Context(m[3], m[1].strip(), m[2].strip(), m[4].strip()) for m in _LINE.finditer(text))
    return {context.folder: context for context in found}


def listed(content: bytes | None) -> dict[str, Context]:
    """The default context is there even if the list leaves it out."""
    return {DEFAULT.folder: DEFAULT} | parse((content or b"").decode("utf-8-sig", "replace"))


def folded(title: str) -> str:
    return "".join(title.casefold().split())
