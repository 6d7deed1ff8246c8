"""The same work at ten times the size. Start-up is in both, so a ratio under 10 is linear or better."""

import sys

from helpers.machine import Machine, write

from benchmark import histories
from benchmark.timing import MEMSYNC

_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def _cost(machine, *arguments):
    """Seconds and peak MiB. A child's peak starts from its parent's size, so the parent is a small one."""
    result = machine.process(MEMSYNC, *arguments, command=[sys.executable, "-c", _LAUNCHER])
    assert result.returncode == 0, result.stderr
    return tuple(map(float, result.stdout.split()))


def _one_file(machine, lines):
    middle = len(lines) // 2
    write(machine.memory, "".join(lines))
    yield "record and index it", _cost(machine, "log", "-n", 1)
    write(machine.memory, "".join([*lines[:middle], "- a zebra\n", *lines[middle:]]))
    yield "record and index a note in it", _cost(machine, "log", "-n", 1)
    write(machine.memory, "".join(["- first\n", *lines[:middle], "- a zebra\n", *lines[middle:-1]]))
    machine.process("log", "-n", 1)
    yield "revert that note", _cost(machine, "revert", "--note", "a zebra")
    yield "`remember`", _cost(machine, "remember", "a new note", "--in", "work")
    yield "`blame`", _cost(machine, "blame", machine.memory)


def _distinct(machine, size):
    notes = histories.Notes(6)
    return _one_file(machine, [notes.new() for _ in range(size // 90)])


def _alike(machine, size):
    return _one_file(
        machine, [f"- heartbeat: all checks passed, queue depth {n % 7}\n" for n in range(size // 46)]
    )


def _files(machine, files):
    histories.populate(machine, histories.Notes(7), files)
    yield "record and index them", _cost(machine, "log", "-n", 1)
    yield "`scan`, with nothing new", _cost(machine, "scan")


def _history(machine, changes):
    notes = histories.build(machine, changes // 20, changes)
    yield "build the index", _cost(machine, "log", "-n", 1)
    yield "`purge`", _cost(machine, "purge", notes.words[50], "--yes")


_KINDS = {
    "a file of 1 and 10 MB": (_distinct, 10**6),
    "near-identical lines, 1 and 10 MB": (_alike, 10**6),
    "1,000 and 10,000 files": (_files, 1000),
    "3,000 and 30,000 changes": (_history, 3000),
}


def measure(first):
    print("\n### Ten times the size\n\n| Input | Work | Small | Large | Time | Memory |")
    print("|---|---|--:|--:|--:|--:|")
    for number, (kind, (work, size)) in enumerate(_KINDS.items()):
        machines = (Machine(first.home.parent / f"growth{number}-{n}").set_up() for n in range(2))
        small, large = (dict(work(machine, size * 10**n)) for n, machine in enumerate(machines))
        for name in small:
            (time_a, memory_a), (time_b, memory_b) = small[name], large[name]
            sizes = f"{time_a:.2f} s, {memory_a:.0f} MiB | {time_b:.1f} s, {memory_b:.0f} MiB"
            print(
                f"| {kind} | {name} | {sizes} | {time_b / time_a:.1f} | {memory_b / memory_a:.1f} |",
                flush=True,
            )
            kind = ""
