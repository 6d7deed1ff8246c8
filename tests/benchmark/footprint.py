"""What the daemon costs while it waits and after long work, and the first scan."""

import json
import os
import shutil
import statistics
import time
from pathlib import Path

from helpers.machine import Machine, wait_until, write

from benchmark import histories
from benchmark.commands import append
from benchmark.timing import MEMSYNC, heading, row, run
from memsyncd.store import upkeep

_IDLE_SECONDS = 300


def _status(machine, field):
    lines = Path(f"/proc/{machine.daemon.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def _cpu_seconds(machine):
    tasks = Path(f"/proc/{machine.daemon.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def populate(machine, notes):
    """Fifty projects that Claude Code knows. One has 100,000 other files, most of them ignored."""
    projects = [machine.home / f"code/project{number}" for number in range(50)]
    for project in projects:
        slug = str(project).replace("/", "-").replace("_", "-")
        for path in (
            project / "CLAUDE.md",
            project / "memory/a.md",
            machine.home / f".claude/projects/{slug}/memory/MEMORY.md",
        ):
            write(path, "".join(notes.new() for _ in range(20)))
    write(projects[0] / ".gitignore", "build/\n")
    for number in range(100_000):
        write(
            projects[0]
            / ("build" if number % 5 else "src")
            / f"{number // 2500}/{number // 100}/{number}.js",
            "",
        )
    write(machine.home / ".claude.json", json.dumps({"projects": {str(project): {} for project in projects}}))


def daemon(machine, changes=20_000, idle=_IDLE_SECONDS):
    notes = histories.Notes(4)
    populate(machine, notes)
    machine.record(notes.new())
    machine.start_daemon()
    append(machine, notes.new())
    time.sleep(25)
    heading("The daemon, with 50 workspaces, one of which has 100,000 other files")
    before = _cpu_seconds(machine)
    time.sleep(idle)
    links = [os.readlink(path) for path in Path(f"/proc/{machine.daemon.pid}/fd").iterdir()]
    row("idle: processes", len(machine.processes()), unit="")
    row("idle: inotify instances", links.count("anon_inode:inotify"), unit="")
    row("idle: resident memory", _status(machine, "VmRSS") / 1024, unit="MiB")
    row("idle: processor time in each 1,000 s", (_cpu_seconds(machine) - before) / idle * 1000, unit="s")
    files, ref = sorted(machine.home.glob("code/*/CLAUDE.md")), machine.repository / "refs/heads/main"
    for _ in range(changes):
        lines, tip = (path := notes.random.choice(files)).read_text().splitlines(True), ref.read_bytes()
        before = list(lines)
        while lines == before:
            notes.edit(lines, 60)
        path.write_text("".join(lines))
        wait_until(lambda tip=tip: ref.read_bytes() != tip, step=0.001)
    wait_until(
        lambda: not upkeep.needs_packing(machine.places.repository) and len(machine.processes()) == 1, 900, 1
    )
    time.sleep(2)
    row(f"after {changes:,} changes: resident memory", _status(machine, "VmRSS") / 1024, unit="MiB")
    size = sum(path.stat().st_blocks * 512 for path in machine.repository.rglob("*") if path.is_file())
    row("after packing: history for each change", size / changes, unit="bytes")


def first_scan(machine):
    heading("The first scan")
    histories.populate(machine, histories.Notes(5), 5000)
    ours, theirs = [], []
    for number in range(5):
        fresh = Machine(machine.home.parent / f"fresh{number}")
        write(fresh.config, machine.read(machine.config))
        shutil.copytree(machine.work, fresh.work, dirs_exist_ok=True)
        os.sync()
        ours.append(run(fresh, [MEMSYNC, "scan"]))
        git = f"git --git-dir={fresh.home}/peer.git --work-tree=. -c user.name=a -c user.email=a@example.com"
        git += " -c gc.auto=0 -c core.fsync=objects,reference -c core.fsyncMethod=batch"
        theirs.append(run(fresh, ["sh", "-c", f"{git} init -q && {git} add -A && {git} commit -qm start"]))
    row("5,000 files", statistics.median(ours), "`git add -A && git commit`", statistics.median(theirs))
