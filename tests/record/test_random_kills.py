"""The daemon and a command are killed at random, while an agent appends, sync runs and git packs."""

import random
import subprocess
import sys
import time
from collections import Counter
from itertools import count

import pytest
from helpers.machine import LONG, python_with, sync, wait_until
from helpers.samples import APPENDER

from memsyncd.store import layout

BUSY = """
import memsyncd.store.upkeep as upkeep, memsyncd.daemon.housekeeper as housekeeper
upkeep._MOST_LOOSE, housekeeper._BUSY_SECONDS = 0, 0.1
"""
ROUNDS, KILLS = (20, 50) if LONG else (1, 8)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_random_kills_under_load(pair, seed, monkeypatch):
    monkeypatch.setattr("memsyncd.record.recovery.GRACE", 0.25)
    (laptop, desktop), chance, numbers = pair, random.Random(seed), count()
    stop, promised, written = laptop.home / "stop", [], Counter(["- a", "- b", "- c"])

    def remember():
        note = f"remembered {next(numbers)}"
        command = [*python_with(""), "remember", note, "--in", "work"]
        return f"- {note}", subprocess.Popen(command, env=laptop.env, stdout=subprocess.DEVNULL)

    for kill in range(KILLS):
        stop.unlink(missing_ok=True)
        appender = APPENDER.replace("- line", f"- round {kill} line").replace("0.005", "0.03")
        agent = subprocess.Popen(
            [sys.executable, "-c", appender, laptop.memory, stop], stdout=subprocess.PIPE
        )
        laptop.start_daemon(python_with(BUSY))
        note, command = remember()
        time.sleep(chance.uniform(0, 1))
        recorded = layout.read_ref(laptop.places.repository)
        for process in (laptop.daemon, command):
            process.kill()
            process.wait()
        laptop.daemon = None
        promised += [note] * (command.returncode == 0)
        stop.touch()
        written.update(f"- round {kill} line {n}" for n in range(int(agent.communicate()[0])))
        wait_until(lambda: not laptop.processes())
        laptop.assert_whole()
        laptop.git("merge-base", "--is-ancestor", recorded, "main")
    sync(laptop, desktop)
    lines = Counter(laptop.read().splitlines())
    assert lines >= written + Counter(promised)
    assert max(lines.values()) == 1
    assert desktop.read() == laptop.read()
    assert "bug in memsync" not in laptop.daemon_log()
