"""A kill, a power cut, an error or a rival write at each step. The quick run takes a seeded sample."""

import errno
import os
import random
import shutil
import sys
from collections import Counter

import pytest
from helpers import supervisor
from helpers.machine import LONG, both_transports, everything_in, python_with, sync, write
from helpers.supervisor import KILL, Run

pytestmark = [
    pytest.mark.skipif(not supervisor.is_available(), reason="this system has no seccomp notifications"),
    pytest.mark.usefixtures("no_grace"),
]
QUICK = "import memsyncd.record.recovery as recovery; recovery.GRACE = 0"
PORTABLE = "; import memsyncd.disk.replace as replace; replace.exchange = lambda *_: False"
SAMPLE = 7


def at_each_step(machine, command, fault, seed, spare=None):
    """Yields each run, every one from the same start."""
    root, command = (
        machine.home.parent,
        python_with(QUICK) + command if command[0] != sys.executable else command,
    )
    start = shutil.copytree(root, f"{root}-start", symlinks=True)

    def run(step):
        shutil.rmtree(root)
        shutil.copytree(start, root, symlinks=True)
        return Run(machine, command, step, fault, spare)

    whole = run(10**9)
    assert (whole.status, whole.errors) == (0, "")
    assert whole.steps > SAMPLE
    print(f"{whole.steps} steps")
    for step in range(whole.steps) if LONG else random.Random(seed).sample(range(whole.steps), SAMPLE):
        print(f"step {step}")
        yield run(step)


def crashes(machine, command, power_cut, spare=None):
    for run in at_each_step(machine, command, lambda: KILL, power_cut, spare):
        if power_cut:
            run.cut_the_power()
        machine.assert_whole()
        yield run


both = pytest.mark.parametrize("power_cut", [False, True])


@both
@pytest.mark.parametrize("others", [0, 150])
def test_a_crash_at_any_step_of_recording(machine, others, power_cut):
    """Many files at once are written as a pack."""
    machine.record("- a\n")
    for number in range(others):
        write(machine.work / f"memory/{number}.md", "x" * number**2)
    write(machine.memory, "- a\n- b\n")
    write(machine.home / ".claude/CLAUDE.md", "- c\n")
    for _ in crashes(machine, ["scan"], power_cut):
        assert (machine.versions(), machine.versions("claude/CLAUDE.md")) == (
            ["- a\n", "- a\n- b\n"],
            ["- c\n"],
        )


@both
@pytest.mark.parametrize("system", ["", PORTABLE], ids=["exchange", "portable"])
def test_a_crash_at_any_step_of_a_revert_leaves_it_done_or_not_done(machine, system, power_cut):
    machine.record("- a\n")
    bad = machine.record("- a\n- bad\n")
    for _ in crashes(machine, [*python_with(QUICK + system), "revert", bad], power_cut):
        done = machine.read() == "- a\n"
        assert machine.versions() == ["- a\n", "- a\n- bad\n", *["- a\n"] * done]
        assert machine.json("log")[0]["undoes"] == [bad] * done


@both
@both_transports
def test_a_crash_at_any_step_of_a_sync_loses_doubles_and_revives_nothing(pair, remote, power_cut):
    laptop, desktop = pair
    desktop.record("- a\n- c\n- from the desktop\n")
    desktop.ok("sync")
    laptop.record("- from the laptop\n- a\n- b\n- c\n")
    before = laptop.versions()
    for _ in crashes(laptop, ["sync"], power_cut, spare=remote):
        sync(laptop, desktop)
        assert laptop.read() == desktop.read() == "- from the laptop\n- a\n- c\n- from the desktop\n"
        assert laptop.versions() == [*before, laptop.read()]


@pytest.mark.parametrize(("system", "power_cut"), [("", False), ("", True), (PORTABLE, True)], ids=range(3))
def test_a_crash_at_any_step_of_a_purge_loses_no_other_history(machine, system, power_cut):
    machine.record("- a\n")
    machine.record("- a\n- the zebra\n- b\n")
    machine.record("- a\n- the zebra\n- b\n- c\n")
    ids = [change["id"] for change in machine.json("log")]
    for _ in crashes(machine, [*python_with(QUICK + system), "purge", "the zebra", "--yes"], power_cut):
        again = machine.run("purge", "the zebra", "--yes")
        assert again.exit_code == 0 or "in no note, version or draft" in again.stderr
        assert machine.versions() == ["- a\n", "- a\n- b\n", machine.read()]
        assert [change["id"] for change in machine.json("log")][-3:] == ids
        files = [path for path in machine.home.rglob("*") if path.is_file()]
        assert b"zebra" not in everything_in(machine.repository) + b"".join(p.read_bytes() for p in files)


@both
@pytest.mark.parametrize("most_packs", [16, 0])
def test_a_crash_at_any_step_of_packing(machine, most_packs, power_cut):
    pack = f"import sys, memsyncd.store.upkeep as u; u._MOST_PACKS = {most_packs}; u.pack(sys.argv[1])"
    command = [sys.executable, "-c", pack, machine.repository]
    machine.record("- a\n")
    Run(machine, command, 10**9, None)
    machine.record("- a\n- b\n")
    for _ in crashes(machine, command, power_cut):
        assert Run(machine, command, 10**9, None).status == 0
        machine.record("- a\n- b\n- c\n")
        assert machine.versions() == ["- a\n", "- a\n- b\n", "- a\n- b\n- c\n"]


def test_a_kill_at_any_step_of_merging_a_rival_write_keeps_it_once(machine):
    machine.record("- a\n")
    bad = machine.record("- a\n- bad\n")
    racing = """
from memsyncd.disk.replace import Swap
perform, rivals = Swap.perform, ["- first rival\\n", "- second rival\\n"]
def racing(swap):
    with open(swap.path, "a") as file:
        perform(swap)
        file.write(rivals.pop(0) if rivals else "")
Swap.perform = racing"""
    command = [*python_with(QUICK + racing), "revert", bad]
    for run in crashes(machine, command, power_cut=False):
        lines = Counter(machine.read().splitlines())
        assert max(lines.values()) == lines["- a"] == 1
        assert run.reached or set(lines) == {"- a", "- first rival", "- second rival"}
        assert "- first rival" in lines or "- second rival" not in lines


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EACCES, errno.EIO], ids=errno.errorcode.get)
def test_an_error_at_any_step_of_a_replace_is_explained_and_loses_nothing(machine, error):
    machine.record("- a\n")
    bad = machine.record("- a\n- bad\n")
    for run in at_each_step(machine, ["revert", bad], lambda: error, error):
        assert "Traceback" not in run.errors
        assert "Hint: " in run.errors if run.status else machine.read() == "- a\n"
        machine.assert_whole()
        assert machine.versions() == ["- a\n", "- a\n- bad\n", *["- a\n"] * (machine.read() == "- a\n")]


@pytest.mark.parametrize("how", ["append", "rewrite", "rename"])
def test_a_rival_write_at_any_step_of_a_replace_is_kept(machine, how):
    machine.record("- a\n")
    bad = machine.record("- a\n- bad\n")

    def rival():
        if how == "append":
            with machine.memory.open("a") as file:
                file.write("- rival\n")
        else:
            target = write(
                machine.home / "new" if how == "rename" else machine.memory, machine.read() + "- rival\n"
            )
            os.rename(target, machine.memory)

    for run in at_each_step(machine, ["revert", bad], rival, how):
        assert run.status == 0, run.errors
        machine.assert_whole()
        assert Counter(machine.read().splitlines()) == Counter(["- a", *["- rival"] * run.reached])
        assert machine.versions()[-1] == machine.read()
