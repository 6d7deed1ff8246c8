"""Finds OpenClaw's workspaces, under every name and layout that it has had."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

VARIABLES = (
    *("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_WORKSPACE_DIR", "OPENCLAW_PROFILE"),
    *("OPENCLAW_CONFIG_PATH", "CLAWDBOT_STATE_DIR", "CLAWDBOT_CONFIG_PATH"),
)
FOLDERS = (".openclaw*", ".clawdbot*", "clawd*", "openclaw")
"""What to watch for in the home folder."""
_STATE = re.compile(r"\.(openclaw|clawdbot|moltbot|moldbot)(?:-(.+))?")
_OLD_WORKSPACE = re.compile(r"openclaw|clawd(?:-.+)?")
_SETTINGS = ("openclaw.json", "clawdbot.json", "moltbot.json", "moldbot.json")
_MARKS = ("SOUL.md", "IDENTITY.md", "MEMORY.md", "memory")


def read_roster(path: str) -> dict[str, str]:
    """Each agent's workspace as the settings give it, or "". The default workspace stands under ""."""
    import json5

    settings: Any = json5.loads(Path(path).read_text("utf-8-sig"))
    try:
        agents = settings.get("agents", {})
        entries = {entry["id"]: entry for entry in agents.get("list", ())} | agents.get("entries", {})
        entries[""] = settings.get("agent", {}) | agents.get("defaults", {})
        roster = {str(name): str(entry.get("workspace") or "") for name, entry in entries.items()}
        return {name: path for name, path in roster.items() if (name + path).isprintable()}
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("its list of agents has an unknown shape") from error


def workspaces(
    user_home: str,
    environment: Mapping[str, str],
    names_in: Callable[[str], list[str]],
    roster_in: Callable[[str], dict[str, str]],
) -> Iterator[tuple[str, str]]:
    """Each workspace's folder and a name for its scope, which is the same on every machine."""
    home = _absolute(environment.get("OPENCLAW_HOME", "~"), user_home)
    profile = environment.get("OPENCLAW_PROFILE", "").removeprefix("default")
    active = _named("openclaw", profile)
    if folder := environment.get("OPENCLAW_WORKSPACE_DIR"):
        yield _absolute(folder, home), active
    chosen = environment.get("OPENCLAW_STATE_DIR") or environment.get("CLAWDBOT_STATE_DIR")
    states = {_absolute(chosen, home) if chosen else f"{home}/.{active}": active}
    for name in names_in(home):
        if (found := _STATE.fullmatch(name)) and not (chosen and name == f".{active}"):
            states.setdefault(f"{home}/{name}", _named("openclaw", found[2]))
    override = environment.get("OPENCLAW_CONFIG_PATH") or environment.get("CLAWDBOT_CONFIG_PATH")
    for state, label in states.items():
        present = names_in(state)
        paths = [f"{state}/{name}" for name in _SETTINGS if name in present]
        if override and label == active:
            paths.insert(0, _absolute(override, home))
        roster = roster_in(paths[0]) if paths else {}
        default = roster.get("") and _absolute(roster[""], home)
        yield default or f"{state}/workspace", label
        for agent, folder in roster.items():
            usual = f"{default}/{agent}" if default else f"{state}/workspace-{agent}"
            if agent:
                yield _absolute(folder, home) if folder else usual, _named(label, agent)
        for name in present:
            if name.partition("-")[0] == "workspace":
                yield f"{state}/{name}", _named(label, name.partition("-")[2])
    for name in names_in(home):
        # A clone of OpenClaw's source has the same name as its old workspace.
        if _OLD_WORKSPACE.fullmatch(name) and not set(_MARKS).isdisjoint(names_in(f"{home}/{name}")):
            yield f"{home}/{name}", name


def _named(stem: str, suffix: str | None) -> str:
    return f"{stem}-{suffix}" if suffix else stem


def _absolute(path: str, home: str) -> str:
    return os.path.normpath(
        os.path.join(home, path.removeprefix("~").lstrip("/") if path[0] == "~" else path)
    )
