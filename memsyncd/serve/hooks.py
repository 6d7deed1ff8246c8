"""What memsync does when an agent's hook calls it."""

import os
import re
import time
from collections.abc import Iterator
from datetime import date
from typing import Any

from memsyncd.agents.table import AGENTS, HOSTS
from memsyncd.disk.read import current, stamp_of
from memsyncd.errors import Refused
from memsyncd.model import Audience, Key, Scope
from memsyncd.places import COMMAND, Places
from memsyncd.session import Session
from memsyncd.store import presence, sync_state
from memsyncd.workspace.atlas import ATLAS

BEFORE_COMPACTION = (
    "In the summary, list the decisions, preferences and facts from this conversation that are worth keeping "
    "and that memory_flush has not saved yet."
)
_AFTER_COMPACTION = "The conversation was just compacted. Use memory_flush to save what is worth keeping."
_SYNC_SECONDS = 2
_ALONE_SECONDS = 7
"""With no daemon, nothing but the hooks brings memory in or sends it."""
_RECENT_SECONDS = 90
_IMPORT = re.compile(rb"(?<![^\s(])@([~\w./-]+)")
_PATCHED_FILE = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: (.+)\n((?:(?!\*\*\* \w+ File).*\n)*)", re.MULTILINE
)


def at_start(session: Session, agent: str, audience: Audience, event: dict[str, Any]) -> str:
    """What to load."""
    from memsyncd.ops.targets import scope_at
    from memsyncd.serve import prompt
    from memsyncd.serve.access import Access

    if not prompt.is_on(session):
        return ""
    scope = scope_at(session, folder := event.get("cwd") or ".")
    stamps = {path: stamp_of(path) for path in _loaded(session, agent, scope)}
    if session.atlas.remote and _sync(session.places):
        session.look_again()
        scope = scope_at(session, folder)  # Another context may have become the active one.
    reminder = _AFTER_COMPACTION if event.get("source") == "compact" else ""
    budget = min(session.config.memory.budget, HOSTS[agent].most_characters)
    # The agent may have read its own files before sync wrote to them.
    loaded = {path for path, stamp in stamps.items() if stamp == stamp_of(path)}
    found = prompt.build(Access(session, scope, audience), date.today(), budget, loaded=loaded)
    return f"{found}\n\n{reminder}".strip()


def after_turn(session: Session) -> None:
    if not presence.is_recording(session.places) and session.config.remote:
        _sync(session.places)


def _sync(places: Places) -> bool:
    """In a process of its own, which goes on if it takes too long. Says whether it was waited for."""
    status, is_alone = sync_state.status(places), not presence.is_recording(places)
    quiet = [(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_RDWR, 0) for n in range(3)]
    # A group of its own outlives the hook. Not every build of Python can spawn into a new session.
    process = os.posix_spawn(COMMAND[0], [*COMMAND, "sync"], os.environ, file_actions=quiet, setpgroup=0)
    if not is_alone and (status.failure or abs(time.time() - (status.worked or 0)) < _RECENT_SECONDS):
        return False
    deadline = time.monotonic() + (_ALONE_SECONDS if is_alone and not status.failure else _SYNC_SECONDS)
    while not os.waitpid(process, os.WNOHANG)[0] and time.monotonic() < deadline:
        time.sleep(0.01)
    return True


def _loaded(session: Session, agent: str, scope: Scope) -> Iterator[str]:
    """The real paths of what the agent loads by itself, with the files that those import by @path."""
    atlas, known = session.atlas, next(each for each in AGENTS if each.name == agent)
    paths = [f"{home}/{name}" for home in atlas.homes_of(agent) for name in known.shares]
    for path in paths + [atlas.path_of(Key.of(scope.id, name)) for name in known.main + known.also_loads]:
        yield (real := os.path.realpath(path))
        for name in _IMPORT.findall(current(real) or b"") if HOSTS[agent].follows_imports else ():
            imported = os.path.expanduser(os.fsdecode(name).rstrip("."))
            yield os.path.realpath(os.path.join(os.path.dirname(path), imported))


def before_write(session: Session, agent: str, event: dict[str, Any]) -> None:
    """Claims the write, if it is to a memory file. This runs before every edit, so it never scans."""
    from memsyncd.store import claims

    if not (atlas := ATLAS.load(session.places)):
        return
    session.atlas = atlas
    for name, edit in _edits(event["tool_input"]):
        real = os.path.realpath(os.path.join(event.get("cwd") or ".", name))
        try:
            session.key_for(real)
        except Refused:
            continue
        before = (current(real) or b"").replace(b"\r\n", b"\n")
        claims.announce(
            session.places,
            agent,
            real,
            before,
            _applied(before.decode(errors="replace"), edit).encode(errors="replace"),
        )


def _edits(given: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    if "file_path" in given:
        yield given["file_path"], given
    for verb, name, body in _PATCHED_FILE.findall(str(given.get("command", "")) + "\n"):
        added, removed = (re.findall(rf"(?m)^\{sign}(.*)", body) for sign in "+-")
        yield name.strip(), {"lines": (added, removed)} if verb == "Update" else {"content": "\n".join(added)}


def _applied(text: str, edit: dict[str, Any]) -> str:
    """The lines that the file will have. Their order does not matter to a claim."""
    if "content" in edit:
        return str(edit["content"])
    if "lines" in edit:
        lines, (added, removed) = text.split("\n"), edit["lines"]
        for line in removed:
            if line in lines:
                lines.remove(line)
        return "\n".join(lines + added)
    for each in edit.get("edits", [edit]):
        everywhere = each.get("replace_all") or each.get("allow_multiple")
        text = text.replace(each["old_string"], each["new_string"], -1 if everywhere else 1)
    return text
