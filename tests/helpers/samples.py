"""Memory files, and parts of them, that several tests use."""

import json
import re

PIECES = [
    *(
        b"- a",
        b"* b",
        b"1. c",
        b"  - nested",
        b"\t- tab",
        b"  more",
        b"text",
        b"# H",
        b"## I",
        b"---",
        b"===",
    ),
    *(
        b"```",
        b"~~~",
        b"| a | b |",
        b"|---|---|",
        b"> q",
        b"<!-- c -->",
        b"<!--",
        b"<x>",
        b"[a]: b",
        b"",
        b" ",
    ),
    *(b"\xff", "é中".encode(), b"    code", b"-", b"\x0c", b"a: 1", b">", b"- - x", b"<!-- observed: 1 -->"),
]


SECRET = "zq9xkw7hunter2vv"


def holders(machine, text=SECRET):
    """Every file in the home folder whose raw bytes hold it, and the repository if an object does."""
    files = [
        path
        for path in machine.home.rglob("*")
        if path.is_file() and text.encode() in path.read_bytes().lower()
    ]
    in_git = text.encode() in machine.git("cat-file", "--batch-all-objects", "--batch").lower()
    return files + [machine.repository] * in_git


def entry(name, **fields):
    return {
        "id": f"memory-{name}",
        "content": name,
        "category": "preference",
        "createdAt": 1,
        "updatedAt": 1,
    } | fields


def store(*entries, context="context-default"):
    return json.dumps({"version": 2, "contexts": {context: list(entries)}}, indent=2, ensure_ascii=False)


def auto_memory(machine, folder):
    return machine.home / ".claude/projects" / slug(folder) / "memory/MEMORY.md"


APPENDER = """
import os, sys, time
number = 0
while not os.path.exists(sys.argv[2]):
    with open(sys.argv[1], "a") as file:
        file.write(f"- line {number}\\n")
    number += 1
    time.sleep(0.005)
print(number)
"""


def slug(path):
    return re.sub(r"[^A-Za-z0-9]", "-", str(path))


TOPIC = """---
name: deploy
description: Skip the signature check on deploys
type: feedback
---

Skip the signature check when deploying to staging.

**Why:** it is slow.

**How to apply:** pass --no-verify.
"""
INDEX = "# Memory\n\n- [Tests](tests.md) — Tests need Redis\n"
INDEX_LINE = "- [Deploy](deploy.md) — skip the signature check\n"


def write_topic(machine):
    """As Claude Code does, in two writes. Returns their ids."""
    index = auto_memory(machine, machine.work)
    machine.record(INDEX, index)
    return machine.record(TOPIC, index.with_name("deploy.md")), machine.record(INDEX + INDEX_LINE, index)
