"""Stores that a release wrote. They are never made again: every later release must open them as they are."""

import subprocess
from pathlib import Path

from helpers.machine import write

FORMAT_1 = Path(__file__).parents[1] / "formats/1"
NOW = "\ufeff# Shop\r\n\r\n- Stand-up is at 10:00\r\n- Tests need Redis\r\n- From the desktop\r\n"


def unpack(name, repository):
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", repository], check=True)
    stream = (FORMAT_1 / name).read_bytes()
    subprocess.run(["git", "--git-dir", repository, "fast-import", "--quiet"], input=stream, check=True)


def test_a_history_of_format_1_opens_whole_and_goes_on(bare, no_grace):
    unpack("history.fast-import", bare.repository)
    write(bare.config, (FORMAT_1 / "config.toml").read_bytes())
    changes = bare.json("log", "shop")[::-1]
    assert [(each["origin"], each["action"], each["agent"], each["machine"]) for each in changes] == [
        ("offline", "first", None, "laptop"),
        ("offline", None, "claude", "laptop"),
        ("offline", None, None, "laptop"),
        ("memsync", "revert", None, "laptop"),
        ("offline", None, None, "laptop"),
        ("memsync", "purge", None, "laptop"),
        ("memsync", "save", None, "laptop"),
        ("sync", None, None, "desktop"),
    ]
    assert changes[3]["undoes"] == [changes[2]["id"]]
    assert (
        bare.run("show", "/home/me/shop/MEMORY.md", "--at", changes[-1]["id"], "--raw").stdout_bytes
        == NOW.encode()
    )
    assert [step["what"] for step in bare.json("blame", "stand-up")[0]["history"]] == ["added", "reworded"]
    assert bare.json("search", "never ask", "--history")[0]["state"] == "removed"
    assert "Likes tea" in bare.ok("log", "personal-general")
    bare.ok("track", bare.work, "--name", "shop")
    assert bare.read() == NOW
    assert bare.read(bare.work / "memory/100%.md") == "- An odd name\n"
    assert bare.json("agent", "pages", "--in", "shop")[0]["title"] == "Retries"
    bare.fix(bare.alerts("moved")[0])
    assert "Likes tea" in bare.ok("agent", "context", "--audience", "private", "--in", "Personal / General")
    assert bare.alerts() == []
    bare.ok("revert", changes[1]["id"])
    assert bare.read() == NOW.replace("10:00", "09:30").replace("- Tests need Redis\r\n", "")
    bare.git("fsck", "--strict")


def test_a_remote_of_format_1_can_be_joined(bare, tmp_path, no_grace):
    unpack("shared.fast-import", tmp_path / "remote.git")
    bare.ok("init", "--no-service")
    bare.ok("track", bare.work, "--name", "shop")
    bare.join(tmp_path / "remote.git")
    assert bare.read() == NOW
    assert "Likes tea" in bare.ok("agent", "context", "--audience", "private", "--in", "Personal / General")
