"""Reads agents' own lists of workspaces. Those files also hold credentials, so only paths leave here."""

import json
import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from memsyncd.agents.schema import Source

_SLUG_LENGTH = 200
_TRANSCRIPT_HEAD = 1 << 18


def read_list(source: Source, path: str) -> dict[str, str]:
    """Each workspace's folder, with the agent's name for it, if any. Raises ValueError or OSError."""
    found = _READERS[source.reader](path, source.query)
    if not isinstance(found, dict):
        raise ValueError("its projects are not a table")
    return {
        folder: name if isinstance(name, str) else ""
        for folder, name in found.items()
        if isinstance(folder, str) and os.path.isabs(folder) and not re.search(r"[\0\ud800-\udfff]", folder)
    }


def _projects(settings: Any) -> Any:
    return settings.get("projects", {}) if isinstance(settings, dict) else None


def _json(path: str, _: str) -> Any:
    return _projects(json.loads(Path(path).read_bytes()))


def _started(path: str, _: str) -> Any:
    listed = json.loads(Path(path).read_bytes())
    return listed.get("state") if isinstance(listed, dict) else None


def _setting(path: str, name: str) -> Any:
    settings = json.loads(Path(path).read_bytes())
    folder = settings.get(name) if isinstance(settings, dict) else None
    return {os.path.expanduser(folder): ""} if isinstance(folder, str) else {}


def _toml(path: str, _: str) -> Any:
    import tomllib

    return _projects(tomllib.loads(Path(path).read_text("utf-8-sig")))


def _sqlite(path: str, query: str) -> Any:
    import sqlite3

    # Opened plainly, even for reading, a database at rest would get a WAL file in the agent's folder.
    mode = "mode=ro" if os.path.exists(path + "-wal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True, timeout=0.2)) as database:
            return dict.fromkeys(row[0] for row in database.execute(query))
    except sqlite3.Error as error:
        raise ValueError(str(error)) from error


_READERS: dict[str, Callable[[str, str], Any]] = {
    "json": _json,
    "started": _started,
    "setting": _setting,
    "toml": _toml,
    "sqlite": _sqlite,
}


def started_in(transcript: str) -> dict[str, str]:
    """The folder whose slug the transcript lies under, if its first rows name it. Raises OSError."""
    with open(transcript, "rb") as file:
        named = re.findall(rb'"cwd": ?("/(?:[^"\\]|\\.)*")', file.read(_TRANSCRIPT_HEAD))
    name, folders = os.path.basename(os.path.dirname(transcript)), map(json.loads, dict.fromkeys(named))
    return {folder: "" for folder in folders if folder.isprintable() and slug_among(folder, [name]) == name}


def slug(folder: str) -> str:
    """Claude Code's name for a workspace. It counts UTF-16 units, and cannot be turned back into a path."""
    path = unicodedata.normalize("NFC", folder)
    return re.sub(r"[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", path)


def slug_among(folder: str, names: list[str]) -> str | None:
    """A long slug ends in a hash that differs between releases, so it is known only if one name fits."""
    whole = slug(folder)
    if len(whole) <= _SLUG_LENGTH:
        return whole
    fitting = [name for name in names if name.startswith(whole[:_SLUG_LENGTH] + "-")]
    return fitting[0] if len(fitting) == 1 else None
