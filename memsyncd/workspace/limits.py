"""How much of a file its agent will load."""

import os
import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from memsyncd.agents.schema import Agent, Limit, Unit
from memsyncd.disk.read import current
from memsyncd.model import Key, locate
from memsyncd.workspace.atlas import Atlas

NEARLY = 0.9
_HEAD_SHARE = 0.75


class Usage(NamedTuple):
    agent: str
    limit: Limit
    used: int

    @property
    def share(self) -> float:
        return self.used / max(self.limit.amount, 0.5)

    def __str__(self) -> str:
        return (
            f"{self.used:,} of {self.agent}'s {self.limit.amount:,} {self.limit.unit.removeprefix('UTF-16 ')}"
        )


def measure(content: bytes, unit: Unit) -> int:
    if unit == "bytes":
        return len(content)
    if unit == "lines":
        return content.count(b"\n") + (content[-1:] not in b"\n")
    if unit == "notes in a context":
        from memsyncd.notes.browso import fullest_context

        return fullest_context(content)
    text = content.decode(errors="replace")
    return len(text) if unit == "characters" else len(text.encode("utf-16-le")) // 2


def limits_of(atlas: Atlas, key: Key) -> list[Limit]:
    """As they apply on this machine, after the agent's own settings."""
    agent, trait = atlas.traits(key)
    if not trait.limits or not (found := locate(atlas.scopes, key)):
        return []
    folder, home = os.path.dirname(atlas.path_of(key)), found[1].folder
    if trait.if_installed:
        home = next(filter(os.path.isdir, atlas.homes_of(agent.name)), "")
        if not home:
            return []
    return [
        _less_shared(_as_set(limit, agent, home, folder), found[1].folder, folder) for limit in trait.limits
    ]


def _as_set(limit: Limit, agent: Agent, home: str, folder: str) -> Limit:
    """Their settings are YAML, TOML and JSON5, and in each a number follows its name in the same way."""
    settings = limit.setting and current(agent.settings.format(home=home, folder=folder))
    found = settings and re.search(
        rb"(?m)^[^#/\n]*\b%s[\"']?\s*[:=]\s*(\d[\d_]*)" % limit.setting.encode(), settings
    )
    return limit._replace(amount=int(found[1].replace(b"_", b""))) if found else limit


def _less_shared(limit: Limit, root: str, folder: str) -> Limit:
    used = 0
    while limit.shared_with and len(folder) > len(root):
        folder = os.path.dirname(folder)
        used += len(next(filter(None, (current(f"{folder}/{name}") for name in limit.shared_with)), b""))
    return limit._replace(amount=max(0, limit.amount - used))


def usage(atlas: Atlas, key: Key, content: bytes) -> Usage | None:
    """Against the limit that the file is closest to."""
    title = atlas.traits(key)[0].title
    found = [Usage(title, limit, measure(content, limit.unit)) for limit in limits_of(atlas, key)]
    return max(found, key=lambda each: each.share, default=None)


def unloaded(atlas: Atlas, key: Key, content: bytes) -> dict[int, str]:
    """By number, the notes that the agent will not load, or only in part."""
    lines, cut = content.splitlines(keepends=True), set[int]()
    for limit in limits_of(atlas, key):
        if limit.loads == "everything":
            continue
        ends = list(accumulate(measure(line, limit.unit) for line in lines))
        if not ends or ends[-1] <= limit.amount:
            continue
        head = {"head": limit.amount, "ends": int(limit.amount * _HEAD_SHARE), "nothing": 0}[limit.loads]
        tail = limit.amount - head if limit.loads == "ends" else 0
        cut.update(range(bisect_right(ends, head) + 1, bisect_right(ends, ends[-1] - tail - 1) + 2))
    notes = atlas.format(key).notes(content) if cut else []
    return {
        n.number: n.text for n in notes if not n.is_frame and cut.intersection(range(n.line, n.last_line + 1))
    }
