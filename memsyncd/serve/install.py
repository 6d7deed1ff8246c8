"""Registers the MCP server and the hooks in an agent's settings, and takes them out again."""

import os
import re
import shlex
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import tomlkit

from memsyncd.agents import jsonc
from memsyncd.agents.table import HOSTS
from memsyncd.disk import durable
from memsyncd.disk.candidates import Discovery
from memsyncd.disk.replace import Swap
from memsyncd.errors import Refused
from memsyncd.model import Audience
from memsyncd.notes.document import BOM
from memsyncd.places import COMMAND
from memsyncd.session import Session

_NAME = "memsync"
_COMMAND = (*COMMAND, "agent")
_OUR_HOOK = re.compile(r"memsyncd? agent hook (\w+ --audience group)?")
_OUR_TABLE = re.compile(r"(?:\r?\n)?^\[mcp_servers\.memsync[.\]].*\n?((?:(?![ \t]*\[).*\n?)*)", re.MULTILINE)
_TOML_REMARK = re.compile(r"^[ \t]*(?:#.*\n?|\r?\n)", re.MULTILINE)
_HOOK_SECONDS = 10


class Setting(NamedTuple):
    file: str
    table: str
    name: str
    value: Any


class Plan(NamedTuple):
    settings: list[Setting]
    files: dict[str, Callable[[str], str]]
    """How each file's text is to change. A running agent may rewrite it before the user has answered."""


def connected_as(session: Session, agent: str) -> Audience:
    hook = _OUR_HOOK.search(_text(_settings(session, agent, Audience.PRIVATE)[-1].file))
    return Audience.GROUP if hook and hook[1] else Audience.PRIVATE


def plan(session: Session, agent: str, audience: Audience, *, undo: bool) -> Plan:
    """Lists only the files that would change."""
    settings, files = _settings(session, agent, audience), dict[str, Callable[[str], str]]()
    for file in dict.fromkeys(setting.file for setting in settings):
        edit = partial(_edited, file, [setting for setting in settings if setting.file == file], undo)
        if edit(text := _text(file)) != text:
            files[file] = edit
    return Plan([setting for setting in settings if setting.file in files], files)


def apply(plan: Plan) -> None:
    for file, edit in plan.files.items():
        real, bom = os.path.realpath(file), (durable.load(file) or b"").startswith(BOM)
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
    file_of = partial(Discovery(places, session.config, os.environ, {}).settings_file, agent)
    # An agent may start its servers with a cleared environment.
    passed = {name: os.environ[name] for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME") if name in os.environ}
    arguments = [*_COMMAND[1:], "mcp", "--audience", audience.value, "--agent", agent]
    server = {"command": _COMMAND[0], "args": arguments} | ({"env": passed} if passed else {})
    words = ["env", *map("=".join, passed.items()), *_COMMAND] if passed else _COMMAND
    # To these agents, exit status 2 means "block", and an uninstalled memsync must not stop them.
    command = shlex.join([*words, "hook", agent, "--audience", audience.value]) + " || true"
    hooks = {"hooks": [{"type": "command", "command": command, "timeout": _HOOK_SECONDS * host.ticks}]}
    events = {"SessionStart": hooks, host.before_write[0]: {"matcher": host.before_write[1], **hooks}}
    events[host.after_turn] = hooks
    events |= {host.before_compaction: hooks} if host.before_compaction else {}
    return [
        Setting(file_of(host.servers), host.table, _NAME, server),
        *(Setting(file_of([host.hooks]), "hooks", event, group) for event, group in events.items()),
    ]


def _edited(file: str, settings: list[Setting], undo: bool, text: str) -> str:
    edit = _in_toml if file.endswith(".toml") else _in_json
    try:
        for setting in settings:
            text = edit(text, setting, undo)
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError) as error:
        # The parser's own words could quote the file, which holds credentials.
        line = re.search(r"\bline \d+", str(error))
        message = f"{file} is not valid{f' at {line[0]}' if line else ''}. Nothing was changed."
        raise Refused(message, "correct that file, and try again") from error
    return text


def _in_toml(text: str, setting: Setting, undo: bool) -> str:
    """As text, since an editing library moves a table's neighbours and drops their comments."""
    file, table, name, value = setting
    before = tomllib.loads(text)
    old = before.setdefault(table, {}).get(name)
    new = None if undo else (old or {}) | value
    if new == old:
        return text
    edited = _OUR_TABLE.sub(_remarks_in, text)
    if new:
        newline = "\r\n" if "\r\n" in text else "\n"
        added = ("\n" if edited else "") + tomlkit.dumps({table: {name: new}})
        edited += added.replace("\n", newline)
    before[table] = {
        each: server for each, server in (before[table] | {name: new}).items() if server is not None
    }
    with suppress(tomllib.TOMLDecodeError):
        if {table: {}} | tomllib.loads(edited) == before:
            return edited
    message = f"{file} lists its servers in a form that memsync cannot edit safely. Nothing was changed."
    raise Refused(message, f"give each server a [{table}.NAME] table of its own")


def _remarks_in(table: re.Match[str]) -> str:
    """What stays of our table: comments and blank lines, and the line break before it if more follows."""
    rest = "".join(_TOML_REMARK.findall(table[1]))
    above = table.string[: table.start()]
    ends_line = above and not above.endswith("\n") and (rest or table.string[table.end() :])
    return (table[0][: table[0].index("[")] if ends_line else "") + rest


def _in_json(text: str, setting: Setting, undo: bool) -> str:
    if not text.strip():
        return text if undo else _in_json("{}\n", setting, undo)
    old = jsonc.loads(text).get(setting.table, {}).get(setting.name)
    edit = _hook_in_json if setting.table == "hooks" else _server_in_json
    return edit(text, setting, old, undo)


def _server_in_json(text: str, setting: Setting, old: Any, undo: bool) -> str:
    _, table, name, value = setting
    if not undo and old is not None and old | value == old:
        return text
    text = text if old is None else _removed(text, [table, name])
    return text if undo else _added(text, table, name, (old or {}) | value)


def _hook_in_json(text: str, setting: Setting, old: Any, undo: bool) -> str:
    _, table, name, value = setting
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
    return _removed(text, path[:-1]) if len(path) > 1 and jsonc.is_blank(text, path[:-1]) else text
