import json
import subprocess
import tomllib

import pytest
from helpers.agent_client import connected
from helpers.machine import MEMSYNC, wait_until, write

from memsyncd.store.lock import locked

SETTINGS = {
    "claude": {
        ".claude.json": '{\n  "oauthAccount": "hush",\n  "mcpServers": {\n    "other": {}\n  }\n}',
        ".claude/settings.json": '{"hooks":{"PreToolUse":[{"hooks":[{"command":"hush"}]}]}}\n',
    },
    "codex": {".codex/config.toml": '# mine\nmodel = "hush"\n\n[mcp_servers.other]\ncommand = "x"\n'},
    "gemini": {".gemini/settings.json": '\ufeff{\r\n\t/* "{ */\r\n\t"url": "http://hush" // mine\r\n}\r\n'},
}


def files_of(machine):
    paths = [machine.home / ".claude.json", *machine.home.glob(".[cg][leo][adm]*/*")]
    return {path: (path.read_bytes(), path.stat().st_mode) for path in paths if path.exists()}


def hook(machine, agent, **event):
    event = json.dumps({"cwd": str(machine.work), **event})
    return machine.ok("agent", "hook", agent, "--audience", "private", input=event)


@pytest.mark.parametrize("agent", SETTINGS)
@pytest.mark.parametrize("has_settings", [True, False])
def test_connect_shows_the_edit_keeps_the_rest_and_undoes_to_the_byte(machine, agent, has_settings):
    for name, text in SETTINGS[agent].items() if has_settings else ():
        write(machine.home / name, text)
    before = files_of(machine)
    preview = machine.refused("agent", "connect", agent)
    assert "SessionStart" in preview
    assert "hush" not in preview
    assert files_of(machine) == before
    machine.ok("agent", "connect", agent, "--yes")
    assert files_of(machine) != before
    assert "already" in machine.ok("agent", "connect", agent)
    machine.ok("agent", "connect", agent, "--audience", "group", "--yes")
    assert b"private" not in b"".join(content for content, _ in files_of(machine).values())
    assert f"connect {agent} --audience group" in machine.ok("agent", "connect", agent, "--undo", "--yes")
    assert files_of(machine) == before


@pytest.mark.parametrize(
    "broken", ['{"key": "hush"', '{"hooks": []}', "[]", '{"hooks": {"SessionStart": 1}}']
)
def test_broken_settings_are_left_alone(machine, broken):
    write(machine.home / ".claude/settings.json", broken)
    before = files_of(machine)
    assert "hush" not in machine.refused("agent", "connect", "claude", "--yes")
    assert files_of(machine) == before


@pytest.mark.parametrize(
    ("agent", "name", "before", "later"),
    [
        ("codex", "config.toml", 'mcp_servers.a.command = "x"\nmodel = "y"', ""),
        (
            "codex",
            "config.toml",
            "[mcp_servers]\r\n# none yet\r\n",
            "\r\n# mine\r\n[projects.a]\r\nb = 1\r\n",
        ),
        ("gemini", "settings.json", '{"mcpServers": {\n // "old": {}\n}}', ""),
    ],
)
def test_odd_settings_keep_their_meaning_and_their_comments(machine, agent, name, before, later):
    path = write(machine.home / f".{agent}" / name, before)
    machine.ok("agent", "connect", agent, "--yes")
    if agent == "codex":
        assert set(tomllib.loads(machine.read(path))["mcp_servers"]["memsync"]) == {"command", "args"}
    write(path, machine.read(path) + later)
    machine.ok("agent", "connect", agent, "--undo", "--yes")
    assert machine.read(path) == before + later


def test_what_connect_registers_runs(machine):
    machine.record("- Tests need Redis\n")
    machine.ok("agent", "connect", "codex", "--yes")
    server = tomllib.loads(machine.read(machine.home / ".codex/config.toml"))["mcp_servers"]["memsync"]
    with connected(machine, "", command=[server["command"], *server["args"]]) as agent:
        agent.ok("remember", text="Deploy on Tuesdays")
    assert machine.json("log")[0]["agent"] == "codex"
    hooks = json.loads(machine.read(machine.home / ".codex/hooks.json"))["hooks"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(machine.work), "source": "compact"})
    command = hooks["SessionStart"][0]["hooks"][0]["command"]
    output = subprocess.run(command, shell=True, input=event, env=machine.env, capture_output=True, text=True)
    loaded = json.loads(output.stdout)["hookSpecificOutput"]["additionalContext"]
    assert "Deploy on Tuesdays" in loaded
    assert "memory_flush" in loaded


def test_the_start_hook_does_not_repeat_what_the_agent_loads_itself(machine):
    write(machine.home / ".claude/CLAUDE.md", "- from claude's home\n")
    write(machine.work / "CLAUDE.md", "@AGENTS.md\n")
    write(machine.work / "AGENTS.md", "- imported\n")
    write(machine.memory, "- long-term\n" * 5000)
    claude, gemini = (hook(machine, agent, hook_event_name="SessionStart") for agent in ("claude", "gemini"))
    assert [text in claude for text in ("claude's home", "imported", "long-term")] == [False, False, True]
    assert all(text in gemini for text in ("claude's home", "imported", "long-term"))
    assert len(json.loads(claude)["hookSpecificOutput"]["additionalContext"]) < 10_000
    assert "memory_flush" in hook(machine, "claude", hook_event_name="PreCompact")


def test_the_start_hook_syncs(pair):
    laptop, desktop = pair
    laptop.record("- a\n- b\n- c\n- from the laptop\n")
    laptop.ok("sync")
    hook(desktop, "claude", hook_event_name="SessionStart")
    wait_until(lambda: "from the laptop" in desktop.read())
    desktop.ok("sync")


@pytest.mark.parametrize(
    ("agent", "name", "given"),
    [
        ("claude", "PreToolUse", {"file_path": "MEMORY.md", "content": "- a\n- new\n"}),
        ("gemini", "BeforeTool", {"file_path": "MEMORY.md", "old_string": "a\n", "new_string": "a\n- new\n"}),
        (
            "codex",
            "PreToolUse",
            {"command": "*** Begin Patch\n*** Update File: MEMORY.md\n@@\n - a\n+- new\n"},
        ),
    ],
)
def test_a_change_is_named_for_an_agent_only_if_it_is_the_write_that_its_hook_announced(
    watched, agent, name, given
):
    assert hook(watched, agent, hook_event_name=name, tool_input=given) == ""
    for text in ("- a\n- by hand\n", "- a\n- new\n", "- a\n- new\n- by hand again\n"):
        write(watched.memory, text)
        watched.wait_for(text)
    assert [change["agent"] for change in watched.json("log", "-n", 3)] == [None, agent, None]
    assert f"Agent: {agent}".encode() in watched.git("log", "-2")


def test_the_agent_of_a_change_reaches_other_machines(pair):
    laptop, desktop = pair
    given = {"file_path": str(laptop.memory), "content": "- a\n- b\n- c\n- d\n"}
    hook(laptop, "claude", hook_event_name="PreToolUse", tool_input=given)
    laptop.record(given["content"])
    for machine in pair:
        machine.ok("sync")
    assert desktop.json("log")[0]["agent"] == "claude"


@pytest.mark.parametrize(
    "event", ["", "[]", '{"hook_event_name": "PreToolUse"}', '{"hook_event_name": "SessionStart"}']
)
def test_a_hook_never_fails(bare, event):
    assert bare.ok("agent", "hook", "claude", "--audience", "private", input=event) == ""


def test_a_hook_gives_up_on_a_lock_that_is_held(machine):
    command = [*MEMSYNC, "agent", "hook", "claude", "--audience", "private"]
    with locked(machine.places.file("lock"), 0):
        result = subprocess.run(
            command, input=b'{"hook_event_name": "SessionStart"}', env=machine.env, timeout=60
        )
    assert result.returncode == 0
