"""Times whole processes in turn, so that each ratio is of two things measured side by side."""

import statistics
import subprocess
import sys
import time

MEMSYNC = sys.executable.rpartition("/")[0] + "/memsync"
CLICK = ("import click", [sys.executable, "-c", "import click"])
PYGIT2 = ("import click, pygit2", [sys.executable, "-c", "import click, pygit2"])


def run(machine, command, given=b""):
    start = time.perf_counter()
    result = subprocess.run(
        list(map(str, command)), env=machine.env, cwd=machine.work, input=given, capture_output=True
    )
    elapsed = time.perf_counter() - start
    assert result.returncode == 0 or (result.returncode == 1 and not result.stderr), result.stderr
    return elapsed * 1000


def row(work, ours, reference="", theirs=None, unit="ms"):
    beside = f"{reference} | {theirs:,.1f} {unit} | {ours / theirs:.2f}" if theirs else " | | "
    print(f"| {work} | {ours:,.{0 if isinstance(ours, int) else 1}f} {unit} | {beside} |", flush=True)


def heading(title):
    print(f"\n### {title}\n\n| Work | memsync | Beside | | Ratio |\n|---|--:|---|--:|--:|", flush=True)


def compare(machine, work, arguments, reference, runs=21, given=b"", grace=0):
    """`arguments` is a list, or a function that prepares one run and returns its list."""
    ours, theirs = [], []
    for _ in range(runs):
        words = arguments() if callable(arguments) else arguments
        ours.append(run(machine, [MEMSYNC, *words], given) - grace)
        theirs.append(run(machine, reference[1]))
    row(
        f"`{work}`" + f", less its {grace} ms of grace" * bool(grace),
        statistics.median(ours),
        f"`{reference[0]}`",
        statistics.median(theirs),
    )
