"""A saved page, as a Markdown file."""

import re
from typing import NamedTuple

_HEAD = re.compile(
    r"# (?P<title>.*)\n+<(?P<url>\S+)>\n*"
    r"(?:## Note\n+(?P<note>(?:>.*\n+)*))?(?:## Selection\n+(?P<selection>(?:>.*\n+)*))?(?:## Text\n+)?"
)


class Page(NamedTuple):
    url: str
    title: str
    text: str = ""
    selection: str = ""
    note: str = ""

    def dump(self) -> bytes:
        """The note and the selection are quoted and the text comes last, so none can pass for another."""
        parts = {"Note": _quote(self.note), "Selection": _quote(self.selection), "Text": self.text}
        sections = [f"## {name}\n\n{text}" for name, text in parts.items() if text]
        return "\n\n".join([f"# {self.title}", f"<{self.url}>", *sections]).encode() + b"\n"

    @classmethod
    def parse(cls, content: bytes) -> Page:
        """A file that was edited out of shape is all text."""
        text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n") + "\n"
        if not (head := _HEAD.match(text)):
            return cls("", "", text.strip())
        selection, note = (
            re.sub(r"(?m)^> ?", "", head[name] or "").strip() for name in ("selection", "note")
        )
        return cls(head["url"], head["title"], text[head.end() :].rstrip(), selection, note)


def _quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n")) if text else ""
