import errno
import os
import subprocess
import sys
from itertools import count

import pytest
from helpers.machine import LONG, write
from helpers.samples import APPENDER

from memsyncd.disk import read, replace


@pytest.fixture(params=["exchange", "portable"])
def system(request, monkeypatch):
    """The second is a system or file system with neither leases nor an exchange."""
    if request.param == "portable":
        monkeypatch.setattr(read, "LEASES", False)
        monkeypatch.setattr(replace, "exchange", lambda *_: False)


@pytest.fixture
def calls(monkeypatch):
    """Every sync and rename, in order."""
    seen = []

    def spy(module, name, label, path_of):
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *args: (seen.append((label, path_of(*args))), real(*args))[1]
        )

    spy(os, "fsync", "sync", lambda descriptor: os.readlink(f"/proc/self/fd/{descriptor}"))
    spy(os, "rename", "rename", lambda _, target: str(target))
    spy(replace, "exchange", "exchange", lambda _, target: target)
    return seen


def test_objects_and_their_folders_are_synced_before_the_branch_moves(machine, calls):
    machine.record("- a\n")
    calls.clear()
    machine.record("- a\n- b\n")
    git = machine.repository
    moved = calls.index(("rename", f"{git}/refs/heads/main"))
    new = [line[:40] for line in machine.git("rev-list", "--objects", "main", "^main~").decode().splitlines()]
    assert len(new) == 4
    needed = [f"objects/{oid[:2]}/{oid[2:]}" for oid in new] + [f"objects/{oid[:2]}" for oid in new]
    for path in (*needed, "objects", "refs/heads/main.lock"):
        assert ("sync", f"{git}/{path}") in calls[:moved]
    assert calls[moved + 1] == ("sync", f"{git}/refs/heads")


def test_a_replace_syncs_the_new_file_then_the_intent_then_the_folder_then_commits(machine, calls):
    machine.record("- a\n")
    bad = machine.record("- a\n- b\n")
    calls.clear()
    machine.ok("revert", bad)
    steps = iter(calls)
    for label, ending in [
        ("sync", ".new"),
        ("sync", ".tmp"),
        ("sync", "/intents"),
        ("exchange", "MEMORY.md"),
        ("sync", "/work"),
        ("rename", "refs/heads/main"),
    ]:
        assert any(call == label and path.endswith(ending) for call, path in steps), (label, ending)


@pytest.mark.usefixtures("system")
@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize(("mode", "text"), [("a", "- late\n"), ("w", "- a\n- b\n- late\n")])
def test_a_write_that_races_with_a_replace_is_kept(machine, monkeypatch, moment, mode, text):
    machine.record("- a\n")
    bad = machine.record("- a\n- b\n")
    perform = replace.Swap.perform

    def racing(swap):
        monkeypatch.setattr(replace.Swap, "perform", perform)
        with machine.memory.open(mode) as rival:
            if moment == "after":
                perform(swap)
            rival.write(text)
        if moment == "before":
            perform(swap)

    monkeypatch.setattr(replace.Swap, "perform", racing)
    machine.ok("revert", bad)
    assert machine.read() == machine.versions()[-1] == "- a\n- late\n"
    assert os.listdir(machine.work) == ["MEMORY.md"]


@pytest.mark.usefixtures("system")
@pytest.mark.parametrize("_round", range(100 if LONG else 1))
def test_replaces_racing_an_appender_lose_no_line(machine, _round):
    machine.record("- first\n")
    change, stop = machine.record("- toggled\n- first\n"), machine.home / "stop"
    with subprocess.Popen(
        [sys.executable, "-c", APPENDER, machine.memory, stop], stdout=subprocess.PIPE
    ) as rival:
        try:
            for _ in range(10):
                change = machine.json("revert", change)["change"]
        finally:
            stop.touch()
        written = int(rival.stdout.read())
    machine.ok("scan")
    expected = ["- toggled", "- first", *(f"- line {number}" for number in range(written))]
    assert sorted(machine.read().splitlines()) == sorted(expected)


@pytest.mark.usefixtures("no_grace")
def test_a_full_disk_at_any_step_of_a_revert_loses_nothing(machine, monkeypatch):
    fsync = os.fsync
    for step in count():
        machine.record("- start\n")
        machine.record("- a\n")
        bad, left = machine.record(f"- a\n- bad {step}\n"), iter(range(step))

        def failing(descriptor, left=left):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", failing)
            result = machine.run("revert", bad)
        assert result.exit_code == 0 or "free some disk space" in result.stderr
        latest = machine.json("log")[0]
        assert latest["origin"] == "memsync" if machine.read() == "- a\n" else latest["id"] == bad
        assert os.listdir(machine.work) == ["MEMORY.md"]
        if result.exit_code == 0:
            break


def test_a_file_that_is_open_for_writing_is_not_replaced(machine, monkeypatch):
    monkeypatch.setattr("memsyncd.record.transaction._BUSY_SECONDS", 0)
    machine.record("- a\n")
    bad = machine.record("- a\n- b\n")
    with machine.memory.open("a"):
        assert "open for writing" in machine.refused("revert", bad)


def test_bytes_that_no_scan_has_seen_are_recorded_before_they_are_replaced(machine, monkeypatch):
    first = machine.record("- a\n")
    monkeypatch.setattr("memsyncd.record.recovery.GRACE", 0)
    monkeypatch.setattr("memsyncd.record.scan._record_all", lambda _: [])
    write(machine.memory, "- unseen\n")
    machine.ok("restore", machine.memory, "--at", first)
    assert machine.versions() == ["- a\n", "- unseen\n", "- a\n"]
