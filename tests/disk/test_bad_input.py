import os
import resource
import shutil
from pathlib import Path

import pytest
from helpers.machine import python_with, wait_until, write

from memsyncd.model import MAX_FILE_SIZE


def too_large(path):
    with path.open("wb") as file:
        file.truncate(MAX_FILE_SIZE + 1)


def loose(machine, name):
    oid = machine.git("rev-parse", name).decode().strip()
    path = machine.repository / "objects" / oid[:2] / oid[2:]
    path.chmod(0o600)
    return path


@pytest.mark.parametrize(
    ("make", "kind", "cause"),
    [
        (os.mkfifo, "unreadable", "FIFO"),
        (os.mkdir, "unreadable", "is a folder"),
        (lambda path: path.symlink_to(path), "unreadable", "loops"),
        (lambda path: path.symlink_to(path.parent / "unmounted/a.md"), "unreadable", "folder that is gone"),
        (too_large, "too-large", "32 MiB"),
    ],
)
def test_a_file_that_cannot_be_read_is_reported_and_is_no_deletion(machine, make, kind, cause):
    machine.record("- a\n")
    machine.memory.unlink()
    make(machine.memory)
    machine.record("- other\n", machine.work / "CLAUDE.md")
    (alert,) = machine.alerts()
    assert (alert["kind"], alert["path"]) == (kind, str(machine.memory))
    assert cause in alert["message"]
    assert alert["hint"]
    assert machine.versions() == ["- a\n"]
    (os.rmdir if make is os.mkdir else os.unlink)(machine.memory)
    write(machine.memory, "- a\n")
    assert machine.alerts() == []


@pytest.mark.parametrize("closed", ["memory/a.md", "memory", "."])
def test_no_permission_is_no_deletion(machine, closed):
    machine.record("- a\n", machine.work / "memory/a.md")
    command = python_with("")
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
    (machine.work / closed).chmod(0)
    try:
        result = machine.process("status", command=command)
    finally:
        (machine.work / closed).chmod(0o700)
    assert "Permission denied" in result.stdout
    assert machine.versions("work/memory/a.md") == ["- a\n"]


@pytest.mark.usefixtures("no_grace")
@pytest.mark.parametrize(
    "name",
    [
        "a b.md",
        "new\nline.md",
        "\udcff.md",
        "100%41.md",
        "git~1/a.md",
        "a\\b.md",
        "-rf.md",
        "\x1b[2J.md",
        "名.md",
    ],
)
def test_odd_names_are_recorded_and_reverted(machine, name):
    path = machine.work / "memory" / name
    machine.record("- a\n", path)
    bad = machine.record("- a\n- b\n", path)
    assert machine.json("log", path)[0]["files"][0]["path"] == str(path)
    assert "\x1b" not in machine.ok("log") + machine.ok("show") + machine.ok("revert", bad)
    assert path.read_text() == "- a\n"
    machine.git("fsck", "--strict")


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("machine = ", "Invalid value"),
        ("machin = 'x'", "no setting machin"),
        ("untracked = 'x'", "must be a list"),
        ("[[track]]\nname = 'x'", "needs a path"),
        ("[[track]]\npath = '~/x'\ninclude = ['../*']", "no '..'"),
    ],
)
def test_a_broken_config_is_named_and_the_last_good_one_holds(machine, broken, cause):
    machine.ok("untrack", write(machine.work / "CLAUDE.md", ""))
    write(machine.config, broken)
    write(machine.work / "CLAUDE.md", "- private\n")
    machine.record("- a\n")
    assert cause in machine.alerts("config")[0]["message"]
    assert "- private\n" not in machine.versions("work/CLAUDE.md")
    assert cause in machine.refused("track", machine.work)
    assert machine.config.read_text() == broken


def test_while_nothing_can_be_written_status_is_red_and_afterwards_nothing_is_lost(watched):
    unlimited = resource.prlimit(watched.daemon.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(watched.daemon.pid, resource.RLIMIT_FSIZE, (30_000, unlimited[1]))
    text = f"- {os.urandom(60_000).hex()}\n"
    write(watched.memory, text)
    assert "cannot write to the history" in wait_until(watched.alerts)[0]["message"]
    assert watched.run("status").exit_code == 1
    resource.prlimit(watched.daemon.pid, resource.RLIMIT_FSIZE, unlimited)
    watched.wait_for(text)
    wait_until(lambda: not watched.alerts("not-recording"))


@pytest.mark.parametrize("emptied", [["main"], ["main:work/MEMORY.md", "main:work", "main^{tree}", "main"]])
def test_what_a_power_cut_leaves_mends_itself(machine, emptied):
    machine.record("- a\n")
    machine.record("- a\n- b\n")
    for path in [loose(machine, name) for name in emptied]:
        path.write_bytes(b"")
    write(machine.repository / "refs/heads/main.lock", "")
    assert machine.alerts() == []
    assert machine.versions() == ["- a\n", "- a\n- b\n"]
    machine.git("fsck", "--strict")


@pytest.mark.parametrize("lost", ["HEAD", "refs/heads/main", "refs", "config"])
def test_a_repository_that_lost_a_fixed_part_keeps_its_history(machine, lost):
    machine.record("- a\n")
    (shutil.rmtree if lost == "refs" else os.unlink)(machine.repository / lost)
    machine.record("- a\n- b\n")
    assert machine.versions() == ["- a\n", "- a\n- b\n"]


@pytest.mark.parametrize(
    "damaged", ["main~1", "main~1^{tree}", "main~1:work", "main~1:work/MEMORY.md", "main:work"]
)
def test_recording_goes_on_in_a_damaged_repository_and_repair_keeps_the_rest(machine, damaged):
    first, _, last = (machine.record(f"- {letter}\n") for letter in "abc")
    loose(machine, damaged).write_bytes(b"garbage")
    Path(machine.places.file("index.db")).unlink()
    machine.record("- other\n", machine.work / "CLAUDE.md")
    if damaged != "main:work":
        assert "doctor --repair" in machine.alerts("damaged")[0]["hint"]
    assert "doctor --repair" in machine.run("doctor").stdout
    machine.run("doctor", "--repair")
    machine.git("fsck", "--strict")
    assert machine.alerts("damaged") == []
    assert machine.ok("show", machine.memory, "--at", first, "--raw") == "- a\n"
    assert machine.versions()[-1] == "- c\n"
    assert damaged == "main:work" or last in [change["id"] for change in machine.json("log")]


@pytest.mark.parametrize("content", [b"", b"garbage" * 999, None])
def test_a_broken_index_is_rebuilt(machine, content):
    machine.record("- a\n")
    before, index = machine.json("log"), Path(machine.places.file("index.db"))
    machine.git("gc", "-q")
    whole = index.read_bytes()
    for ending in ("-wal", "-shm"):
        Path(f"{index}{ending}").unlink(missing_ok=True)
    index.unlink()
    index.write_bytes(whole[:4096] + b"\xff" * 40_000 if content is None else content)
    assert machine.json("log") == before


def test_a_newer_format_is_refused(machine):
    clone = machine.home / "clone"
    machine.git("clone", machine.repository, clone, cwd=machine.home)
    write(clone / ".memsync.json", '{"format": 2}')
    machine.git("commit", "-am", "newer", cwd=clone)
    machine.git("push", cwd=clone)
    assert "upgrade memsync" in machine.refused("scan")


def test_a_history_that_has_vanished_is_reported_until_accepted(machine):
    machine.record("- a\n")
    shutil.rmtree(machine.repository)
    assert machine.alerts("history-lost") == machine.alerts() != []
    assert machine.versions() == ["- a\n"]
    machine.ok("resolve", "--accept")
    assert machine.alerts() == []


def test_history_can_be_read_while_nothing_can_be_written(machine):
    first = machine.record("- a\n")
    write(machine.memory, "- b\n")
    full = python_with("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))")
    assert machine.process("show", machine.memory, "--at", first, "--raw", command=full).stdout == "- a\n"
    assert "recording fails" in machine.process("status", command=full).stdout
