"""Sync with default settings, through a bare repository on the same disk, so without a network's delay."""

import random
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from helpers.machine import KEY, Machine, everything_in, wait_until

from benchmark import histories
from benchmark.timing import MEMSYNC, heading, row, run


def joined(first, count):
    remote = first.home.parent / "remote.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    machines = [
        first,
        *(Machine(first.home.parent / f"machine{n}", first.key).set_up() for n in range(1, count)),
    ]
    for machine in machines:
        machine.join(remote)
    return machines


def add(machine, note):
    with machine.memory.open("a") as file:
        file.write(note)


def live(first):
    heading("Sync between running daemons")
    notes = histories.Notes(2)
    first.record(notes.new())
    machines = joined(first, 10)
    try:
        for machine in machines[:2]:
            machine.start_daemon()
        times = []
        for _ in range(11):
            time.sleep(random.uniform(2, 6))
            start = time.perf_counter()
            add(first, note := notes.new())
            wait_until(lambda: note in machines[1].read())
            times.append(time.perf_counter() - start)
        row("a note reaches another machine, median of 11", statistics.median(times), unit="s")
        for machine in machines[2:]:
            machine.start_daemon()
        written, start = [[notes.new() for _ in range(5)] for _ in machines], time.perf_counter()
        with ThreadPoolExecutor(len(machines)) as pool:
            list(pool.map(lambda machine, own: [add(machine, note) for note in own], machines, written))
        total = 12 + sum(map(len, written))
        wait_until(
            lambda: len({m.read() for m in machines}) == 1 and first.read().count("\n") == total, 300, 0.1
        )
        assert all(note in first.read() for own in written for note in own)
        row("ten machines, each writing five notes at once, converge", time.perf_counter() - start, unit="s")
    finally:
        for machine in machines:
            machine.stop_daemon()


def cost(first):
    heading("The cost of a sync")
    notes = histories.build(first, files=100, changes=0)
    second = joined(first, 2)[1]

    def one_change():
        add(first, notes.new())
        return sum(run(machine, [MEMSYNC, "sync"]) for machine in (first, second))

    short = statistics.median(one_change() for _ in range(5))
    histories.extend(first, notes, changes=10_000)
    start = time.perf_counter()
    for machine in (first, second):
        machine.ok("sync")
    row("record, send and receive 10,000 changes", time.perf_counter() - start, unit="s")
    assert first.read() == second.read()
    assert len(second.json("log", "-n", 9000)) == 9000
    long = statistics.median(one_change() for _ in range(5))
    row("send and receive one change, after those", long, "the same before them", short)


def encryption(first):
    heading("Encryption")
    sides = []
    for name, key in (("encrypted", KEY), ("plain", None)):
        sender = Machine(first.home.parent / name / "laptop", key).set_up()
        notes = histories.build(sender, files=100, changes=0)
        sides.append((*joined(sender, 2), notes, sender.home.parent / "remote.git"))

    def one_change(sender, receiver, notes, _):
        add(sender, notes.new())
        return sum(run(machine, [MEMSYNC, "sync"]) for machine in (sender, receiver))

    def compare(work, times, unit="ms"):
        ours, theirs = map(statistics.median, zip(*times, strict=True))
        row(work, ours, "with a plain remote", theirs, unit=unit)

    before = [len(everything_in(side[3])) for side in sides]
    compare("send and receive one change", [[one_change(*side) for side in sides] for _ in range(21)])
    growth = [(len(everything_in(side[3])) - size) / 21 for side, size in zip(sides, before, strict=True)]
    compare("what one note adds to the remote, before git compresses it", [growth], "bytes")
    for sender, _, notes, remote in sides:
        histories.extend(sender, notes, changes=10_000)
        with mock.patch("memsyncd.sync.encrypted._MOST_COMMITS", 1):  # As if each had been pushed by itself.
            sender.ok("sync")
        subprocess.run(["git", "--git-dir", remote, "gc", "-q"], check=True)

    def join(number, sender, remote):
        new = Machine(sender.home.parent / f"new{number}").set_up()
        new.env["MEMSYNC_KEY"] = sender.key or ""
        seconds = run(new, [MEMSYNC, "sync", "--remote", remote, "--yes"]) / 1000
        assert new.read() == sender.read()
        return seconds

    compare(
        "join after 10,000 pushes", [[join(n, side[0], side[3]) for side in sides] for n in range(3)], "s"
    )
