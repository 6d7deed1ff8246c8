"""Sync with default settings, through a bare repository on the same disk, so without a network's delay."""

import random
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from helpers.machine import Machine, wait_until

from benchmark import histories
from benchmark.timing import MEMSYNC, heading, row, run


def joined(first, count):
    remote = first.home.parent / "remote.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    machines = [first, *(Machine(first.home.parent / f"machine{n}").set_up() for n in range(1, count))]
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
