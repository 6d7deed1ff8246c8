"""Memory as agents get it: the MCP server, `agent context` and the hooks."""

import json
import statistics
import subprocess
import time
from datetime import date, timedelta

from helpers.agent_client import connected
from helpers.machine import write

from benchmark import histories
from benchmark.timing import CLICK, MEMSYNC, PYGIT2, compare, heading, row, run

_START = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class Wire:
    """A client that only writes a line and reads one, so that what is timed is the server."""

    def __init__(self, process):
        self._process = process
        self._send({"id": 0, "method": "initialize", "params": _START})
        process.stdout.readline()
        self._send({"method": "notifications/initialized"})

    def _send(self, message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def time(self, tool, **arguments):
        start = time.perf_counter()
        call = {"method": "tools/call", "params": {"name": f"memory_{tool}", "arguments": arguments}}
        self._send({"id": 1, **(call if tool else {"method": "ping"})})
        answer = self._process.stdout.readline()
        elapsed = time.perf_counter() - start
        assert not json.loads(answer)["result"].get("isError"), answer
        return elapsed * 1000


def measure(machine):
    notes = histories.Notes(3)
    for day in range(999):
        write(
            machine.work / f"memory/{date.today() - timedelta(day)}.md",
            "".join(notes.new() for _ in range(100)),
        )
    machine.record("".join(notes.new() for _ in range(100)))
    machine.start_daemon()
    heading("Serving 100,000 notes in 1,000 files")
    command = [MEMSYNC, "agent", "mcp", "--audience", "private", "--in", "work"]
    with subprocess.Popen(command, env=machine.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        _tools(machine, Wire(server), notes)
    with connected(machine, "private") as agent:
        times = []
        for word in notes.words[2000:2031]:
            start = time.perf_counter()
            agent.ok("search", query=word)
            times.append((time.perf_counter() - start) * 1000)
    grep = statistics.median(run(machine, ["grep", "-ri", word, "."]) for word in notes.words[2000:2031])
    row(
        "`memory_search`, a rare word, through the SDK's client", statistics.median(times), "`grep -ri`", grep
    )
    compare(machine, "agent context", ["agent", "context", "--audience", "private"], CLICK)
    edit = {"file_path": "MEMORY.md", "old_string": "- ", "new_string": "- x "}
    for name, given in (("SessionStart", {}), ("PreToolUse", {"tool_input": edit})):
        event = json.dumps({"hook_event_name": name, "cwd": str(machine.work), **given}).encode()
        hook = ["agent", "hook", "claude", "--audience", "private"]
        compare(machine, f"agent hook, {name}", hook, CLICK, given=event)
    compare(machine, "remember --daily", lambda: ["remember", "--daily", notes.new()], PYGIT2, grace=250)
    compare(machine, "agent promote", ["agent", "promote"], PYGIT2)


def _beside_grep(pairs):
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return ours, "`grep -ri`", theirs


def _tools(machine, wire, notes):
    words = notes.words
    queries = {
        "a rare word": words[2000:2031],
        "one of the commonest words": words[:31],
        "two words": [" ".join(notes.new().split()[1:3]) for _ in range(31)],
        "a sentence that no note has": [" ".join(notes.new().split()[1:8]) for _ in range(31)],
        "a word that no note has": [f"{word}qx" for word in words[:31]],
    }
    wire.time("search", query="first")
    for kind, listed in queries.items():
        pairs = [(wire.time("search", query=q), run(machine, ["grep", "-ri", q, "."])) for q in listed]
        row(f"`memory_search`, {kind}", *_beside_grep(pairs))
    pairs = [(wire.time(None), run(machine, ["grep", "-ri", word, "."])) for word in words[:31]]
    row("`ping`, which is the SDK alone", *_beside_grep(pairs))
    calls = {
        "get": lambda: {"path": "MEMORY.md"},
        "context": dict,
        "history": lambda: {"path": "MEMORY.md"},
        "remember": lambda: {"text": notes.new()},
    }
    for tool, arguments in calls.items():
        row(f"`memory_{tool}`", statistics.median(wire.time(tool, **arguments()) for _ in range(7)))
