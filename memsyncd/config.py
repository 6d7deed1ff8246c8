"""What the user chose: config.toml, read and checked."""

import os
import re
import tomllib
from collections.abc import Mapping
from typing import Any, NamedTuple

from memsyncd.agents.schema import Agent
from memsyncd.agents.table import AGENTS, allow_lists
from memsyncd.errors import BadConfig
from memsyncd.places import Places

NAME = re.compile(r"\w[\w.+ -]{0,63}(?<! )")
NAME_RULE = "use up to 64 letters, digits, spaces and . _ + -, starting with a letter or digit"

_STRINGS = "a list of strings"
_COUNT = "a whole number above 0"
_TYPES: dict[str, Any] = {
    _COUNT: int,
    "a string": str,
    "true or false": bool,
    "a table": dict,
    "a list of tables": list,
    _STRINGS: list,
}
_TOP = {
    "machine": "a string",
    "remote": "a string",
    "alert_command": "a string",
    "untracked": _STRINGS,
    "environment": "a table",
    "memory": "a table",
    "track": "a list of tables",
    "agent": "a list of tables",
}
_TRACK = {
    "path": "a string",
    "name": "a string",
    "include": _STRINGS,
    "local": "true or false",
    "sync_git_files": "true or false",
}
_MEMORY = {"enabled": "true or false", "context": "a string", "notes": _COUNT, "budget": _COUNT}
_AGENT = {"name": "a string", "homes": _STRINGS, "files": _STRINGS, "workspace_files": _STRINGS}


class Tracked(NamedTuple):
    path: str
    name: str = ""
    include: tuple[str, ...] = ()
    local: bool = False
    sync_git_files: bool = False


class Memory(NamedTuple):
    """How memory is served to agents."""

    enabled: bool = True
    context: str = ""
    """The folder of the active context."""
    notes: int = 100
    """The most that a context's long-term memory holds."""
    budget: int = 20_000
    """The most characters that an agent is given to load."""


class Config(NamedTuple):
    machine: str
    remote: str
    tracked: tuple[Tracked, ...]
    untracked: tuple[str, ...]
    environment: Mapping[str, str]
    agents: tuple[Agent, ...]
    allowed: Mapping[str, tuple[str, ...]]
    """The patterns of each layout."""
    memory: Memory
    alert_command: str


def parse(content: bytes, places: Places) -> Config:
    try:
        return _config(tomllib.loads(content.decode("utf-8-sig")), places)
    except ValueError as error:
        where = places.shorten(places.config)
        raise BadConfig(
            f"{where} is not valid: {error}",
            f"correct it, or copy {places.shorten(places.file('config.last-good.toml'))} over it",
        ) from error


def check_pattern(pattern: str) -> str:
    if not {"", ".", ".."}.isdisjoint(pattern.removeprefix("!").split("/")):
        raise ValueError(
            f"the pattern {pattern!r} must be a relative path with no '..', such as 'notes/*.md'"
        )
    return pattern


def _config(settings: dict[str, Any], places: Places) -> Config:
    _check(settings, _TOP, "")
    environment = settings.get("environment", {})
    _check(environment, dict.fromkeys(environment, "a string"), "environment.")
    _check(settings.get("memory", {}), _MEMORY, "memory.")
    return Config(
        machine=_name(settings["machine"]) if "machine" in settings else os.uname().nodename.split(".")[0],
        remote=settings.get("remote", ""),
        tracked=tuple(_tracked(entry, places) for entry in settings.get("track", ())),
        untracked=tuple(_path(path, places) for path in settings.get("untracked", ())),
        environment=environment,
        agents=(agents := AGENTS + tuple(map(_agent, settings.get("agent", ())))),
        allowed=allow_lists(agents),
        memory=Memory(**settings.get("memory", {})),
        alert_command=settings.get("alert_command", ""),
    )


def _check(table: Any, shape: Mapping[str, str], prefix: str, required: str = "") -> None:
    if not isinstance(table, dict) or (required and required not in table):
        raise ValueError(f"each [[{prefix[:-1]}]] needs a {required}")
    for key, value in table.items():
        if key not in shape:
            raise ValueError(f"there is no setting {prefix}{key} (known: {', '.join(shape)})")
        if not _fits(value, shape[key]):
            raise ValueError(f"{prefix}{key} must be {shape[key]}")


def _fits(value: Any, kind: str) -> bool:
    if type(value) is not _TYPES[kind]:
        return False
    if kind == _STRINGS:
        return all(isinstance(item, str) for item in value)
    return kind != _COUNT or value > 0


def _name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot be a name: {NAME_RULE}")
    return name


def _path(path: str, places: Places) -> str:
    if path.partition("/")[0] not in ("", "~") or not path or "\0" in path:
        raise ValueError(f"the path {path!r} must start with / or ~/")
    return places.expand(path)


def _tracked(entry: Any, places: Places) -> Tracked:
    _check(entry, _TRACK, "track.", required="path")
    name = _name(entry["name"]) if "name" in entry else ""
    include = tuple(map(check_pattern, entry.get("include", ())))
    return Tracked(
        _path(entry["path"], places),
        name,
        include,
        entry.get("local", False),
        entry.get("sync_git_files", False),
    )


def _agent(entry: Any) -> Agent:
    _check(entry, _AGENT, "agent.", required="name")
    if entry["name"] in allow_lists(AGENTS):
        raise ValueError(f"the agent name {entry['name']!r} is taken")
    if not all(home.startswith(("/", "~/", "$", "{config}/")) for home in entry.get("homes", ())):
        raise ValueError("each of agent.homes must start with /, ~/, a $VARIABLE or {config}/")
    return Agent(
        _name(entry["name"]),
        homes=tuple(entry.get("homes", ())),
        files=tuple(map(check_pattern, entry.get("files", ()))),
        workspace_files=tuple(map(check_pattern, entry.get("workspace_files", ()))),
    )
