"""Each command, on one history."""

import statistics
import time

from helpers.machine import wait_until

from benchmark import histories, views
from benchmark.timing import CLICK, PYGIT2, compare, heading, row, run


def measure(machine, files, changes):
    notes = histories.build(machine, files, changes)
    heading(f"{changes:,} changes over {files:,} files")
    start = time.perf_counter()
    machine.process("log", "-n", 1)
    row("building the index from nothing", time.perf_counter() - start, unit="s")
    compare(machine, "scan", ["scan"], PYGIT2)
    machine.start_daemon()
    old = machine.json("log", machine.memory, "-n", 50)[-1]["id"]
    for arguments in (["status"], ["log", "-n", 20], ["log", "MEMORY.md", "-n", 20]):
        compare(machine, " ".join(map(str, arguments)), arguments, CLICK)
    week = machine.json("log", "-n", 1, "--until", "7 days ago") or machine.json("log")[-1:]
    compare(machine, "review of a week, at a change a minute", ["review", "--since", week[0]["id"]], CLICK)
    recent = machine.json("log", "-n", 200)[-1]["id"]
    compare(machine, "review of 200 changes", ["review", "--since", recent], CLICK)
    compare(machine, "diff CHANGE", ["diff", old], PYGIT2)
    compare(machine, "show FILE --at CHANGE", ["show", "MEMORY.md", "--at", old], PYGIT2)
    compare(machine, "show", ["show"], PYGIT2)

    def added():
        append(machine, note := notes.new())
        return note[2:].strip()

    def bad_change():
        added()
        return machine.json("log", "-n", 1)[0]["id"]

    def restoring():
        change = bad_change()
        added()
        return ["restore", "MEMORY.md", "--at", change]

    compare(machine, "revert CHANGE", lambda: ["revert", bad_change()], PYGIT2, grace=250)
    compare(machine, "revert --note", lambda: ["revert", "--note", added()], PYGIT2, grace=250)
    compare(machine, "restore FILE", restoring, PYGIT2, grace=250)
    compare(machine, "remember", lambda: ["remember", notes.new()], PYGIT2, grace=250)
    compare(machine, "forget", lambda: ["forget", added(), "--yes"], PYGIT2, grace=250)
    compare(machine, "move", lambda: ["move", added(), "--to", "CLAUDE.md"], PYGIT2, grace=250)
    git = ["git", "--git-dir", machine.repository]
    blame = ("git blame", [*git, "blame", "main", "--", "work/MEMORY.md"])
    compare(machine, f"blame, {changes // 10:,} versions", ["blame", "MEMORY.md"], blame, runs=3)
    word = notes.words[2000]
    compare(
        machine,
        "search --history",
        ["search", word, "--history"],
        ("git log -S", [*git, "log", f"-S{word}"]),
        runs=1,
    )
    compare(machine, "blame FILE", ["blame", "MEMORY.md"], CLICK)
    compare(machine, "blame WORD", ["blame", word], CLICK)
    compare(machine, "blame, the commonest word", ["blame", notes.words[0]], CLICK)
    compare(machine, "search, no match", ["search", "zzqx"], CLICK)
    compare(machine, "search, a rare word", ["search", word], CLICK)
    compare(machine, "search, the commonest word", ["search", notes.words[0]], CLICK)
    views.measure(machine, notes)
    fsck = ("git fsck", ["git", "--git-dir", machine.repository, "fsck", "--strict"])
    compare(machine, "doctor", ["doctor"], fsck, runs=1)
    latency(machine, notes)
    compare(machine, "purge", lambda: ["purge", added(), "--yes"], fsck, runs=1)


def append(machine, note):
    """Returns the milliseconds from the write to its commit."""
    ref = machine.repository / "refs/heads/main"
    before, start = ref.read_bytes(), time.perf_counter()
    with machine.memory.open("a") as file:
        file.write(note)
    wait_until(lambda: ref.read_bytes() != before, step=0.0002)
    return (time.perf_counter() - start) * 1000


def latency(machine, notes):
    """Git is timed on the same files, as a watcher would run it, without the watcher's own delay."""
    git = f"git --git-dir={machine.home}/peer.git --work-tree=. -c user.name=a -c user.email=a@example.com"
    git += " -c gc.auto=0"
    run(machine, ["sh", "-c", f"{git} init -q && {git} add -A && {git} commit -qm start"])
    git += " -c core.fsync=objects,reference"

    def race(work):
        ours, theirs = [], []
        for _ in range(30):
            time.sleep(0.1)
            ours.append(append(machine, notes.new()))
            time.sleep(0.1)
            theirs.append(run(machine, ["sh", "-c", f"{git} add -A && {git} commit -qm change"]))
        row(work, statistics.median(ours), "`git add -A && git commit`", statistics.median(theirs))

    race("write to commit")
    machine.git("init", "--bare", remote := machine.home / "remote.git", cwd=machine.home)
    machine.join(remote)
    race("write to commit, with sync on")
    machine.ok("sync", "--stop")
