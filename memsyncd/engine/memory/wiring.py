"""Registers the MCP server and the hooks in an agent's settings, and takes them out again."""

import os
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import tomlkit

from memsyncd.agents import jsonc
from memsyncd.agents.hosts import HOSTS
from memsyncd.disk import durable
from memsyncd.disk.candidates import Search
from memsyncd.disk.replace import Swap
from memsyncd.engine.session import Session
from memsyncd.errors import Refused
from memsyncd.model import Audience

_NAME = "memsync"
_COMMAND = (sys.executable, "-P", "-m", "memsyncd", "agent")
_OUR_HOOK = re.compile(r"memsyncd? agent hook ")
_HOOK_SECONDS = 10


class Setting(NamedTuple):
    file: str
    table: str
    name: str
    value: Any


class Wiring(NamedTuple):
    settings: list[Setting]
    files: dict[str, Callable[[str], str]]
    """How each file's text is to change. A running agent may rewrite it before the user has answered."""


def plan(session: Session, agent: str, audience: Audience, *, undo: bool) -> Wiring:
    """Lists only the files that would change."""
    settings, files = _settings(session, agent, audience), dict[str, Callable[[str], str]]()
    for file in dict.fromkeys(setting.file for setting in settings):
        edit = partial(_edited, file, [setting for setting in settings if setting.file == file], undo)
        if edit(text := _text(file)) != text:
            files[file] = edit
    return Wiring([setting for setting in settings if setting.file in files], files)


def apply(wiring: Wiring) -> None:
    for file, edit in wiring.files.items():
        real, bom = os.path.realpath(file), (durable.load(file) or b"").startswith(b"\xef\xbb\xbf")
        text = edit(_text(file))
        if text.strip() in ("", "{}") and real == os.path.abspath(file):
            durable.remove(real)
            continue
        swap = Swap.of(real)
        try:
            os.rename(swap.stage(text.encode("utf-8-sig" if bom else "utf-8")).staged, real)
        finally:
            swap.clean()
        durable.sync_paths([os.path.dirname(real)])


def _text(file: str) -> str:
    try:
        return (durable.load(file) or b"").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refused(f"{file} is not UTF-8. Nothing was changed.", "save it as UTF-8") from error


def _settings(session: Session, agent: str, audience: Audience) -> list[Setting]:
    host, places = HOSTS[agent], session.places
    home = Search(places, session.config, os.environ, {}).home_of(agent)
    # Claude Code keeps this one file in the user's home, unless its own has been moved.
    beside = agent == "claude" and "CLAUDE_CONFIG_DIR" not in {**session.config.environment, **os.environ}
    # An agent may start its servers with a cleared environment.
    passed = {name: os.environ[name] for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME") if name in os.environ}
    arguments = [*_COMMAND[1:], "mcp", "--audience", audience.value, "--agent", agent]
    server = {"command": _COMMAND[0], "args": arguments} | ({"env": passed} if passed else {})
    words = [*(["env", *map("=".join, passed.items())] * bool(passed)), *_COMMAND]
    # To these agents, exit status 2 means "block", and an uninstalled memsync must not stop them.
    command = shlex.join([*words, "hook", agent, "--audience", audience.value]) + " || true"
    hooks = {"hooks": [{"type": "command", "command": command, "timeout": _HOOK_SECONDS * host.ticks}]}
    events = {"SessionStart": hooks, host.before_write[0]: {"matcher": host.before_write[1], **hooks}}
    events |= {host.before_compaction: hooks} if host.before_compaction else {}
    return [
        Setting(host.servers[0].format(home=places.home if beside else home), host.servers[1], _NAME, server),
        *(Setting(host.hooks.format(home=home), "hooks", event, group) for event, group in events.items()),
    ]


def _edited(file: str, settings: list[Setting], undo: bool, text: str) -> str:
    edit = _in_toml if file.endswith(".toml") else _in_json
    try:
        for setting in settings:
            text = edit(text, setting, undo)
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError) as error:
        # The parser's own words could quote the file, which holds credentials.
        line = getattr(error, "lineno", None) or getattr(error, "line", None)
        message = f"{file} is not valid{f' at line {line}' if line else ''}. Nothing was changed."
        raise Refused(message, "correct that file, and try again") from error
    return text


def _in_toml(text: str, setting: Setting, undo: bool) -> str:
    document: Any = tomlkit.parse(text)
    old = document.get(setting.table, {}).get(_NAME)
    if undo and old is not None:
        del document[setting.table][_NAME]
        if not document[setting.table]:
            del document[setting.table]
        return re.sub(r"(\r?\n)\s*\Z", r"\1", tomlkit.dumps(document))
    if undo:
        return text
    if old is None:
        document.setdefault(setting.table, tomlkit.table(is_super_table=True))[_NAME] = setting.value
    else:
        old.update({name: value for name, value in setting.value.items() if old.get(name) != value})
    edited = tomlkit.dumps(document)
    return re.sub(r"\r?\n", "\r\n", edited) if "\r\n" in text else edited


def _in_json(text: str, setting: Setting, undo: bool) -> str:
    _, table, name, value = setting
    if not text.strip():
        return text if undo else _in_json("{}\n", setting, undo)
    old = jsonc.loads(text).get(table, {}).get(name)
    if table != "hooks":
        if old is not None and (undo or old | value != old):
            text = _removed(text, [table, name])
        return (
            text if undo or (old and old | value == old) else _added(text, table, name, (old or {}) | value)
        )
    if not undo and old and value in old:
        return text
    for group, hooks in reversed([(n, each.get("hooks", [])) for n, each in enumerate(old or ())]):
        ours = [n for n, hook in enumerate(hooks) if _OUR_HOOK.search(str(hook.get("command")))]
        paths: list[jsonc.Path] = [[table, name, group, "hooks", n] for n in reversed(ours)]
        for path in [[table, name, group]] if ours and len(ours) == len(hooks) else paths:
            text = _removed(text, path)
    if undo:
        return text
    if jsonc.loads(text).get(table, {}).get(name) is None:
        return _added(text, table, name, [value])
    return jsonc.append(text, [table, name], None, value)


def _added(text: str, table: str, name: str, value: Any) -> str:
    if table in jsonc.loads(text):
        return jsonc.append(text, [table], name, value)
    return jsonc.append(text, [], table, {name: value})


def _removed(text: str, path: jsonc.Path) -> str:
    """Along with the tables and lists that it leaves empty."""
    text = jsonc.remove(text, path)
    holder = jsonc.loads(text)
    for name in path[:-1]:
        holder = holder[name]
    return _removed(text, path[:-1]) if not holder and len(path) > 1 else text
