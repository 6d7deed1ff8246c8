"""Three machines do anything in any order, and must end with the same notes, each once."""

import os
import random
import shutil
import signal
from datetime import datetime, timedelta
from itertools import count

import pytest
from helpers.machine import LONG, sync, tip

from memsyncd.sync.transport import Remote, SyncFailed

FILES = ("MEMORY.md", "memory/log.md")


class World:
    """A note is a random word with a version, so that the model can tell what must stand in the end."""

    def __init__(self, machines, seed, monkeypatch):
        self.machines, self.random, self.patch = machines, random.Random(seed), monkeypatch
        self.versions = count()
        self.written, self.deleted, self.reworded, self.maybe_lost = set(), set(), set(), set()
        self.additions, self.backups = {}, {}
        self.touched = {machine: set() for machine in machines}

    def lines(self, machine, name):
        path = machine.work / name
        return path.read_text().splitlines() if path.exists() else []

    def save(self, machine, name, lines, note):
        self.touched[machine].add(note)
        return machine.record("".join(f"{line}\n" for line in lines), machine.work / name)

    def add(self, machine):
        name, note = self.random.choice(FILES), self.random.randbytes(12).hex()
        lines = self.lines(machine, name)
        lines.insert(self.random.choice([len(lines), self.random.randint(0, len(lines))]), f"- {note} v")
        self.additions[note] = self.save(machine, name, lines, note)
        self.written.add(note)

    def change_one(self, machine, fates, replacement):
        name = self.random.choice(FILES)
        if lines := self.lines(machine, name):
            place = self.random.randrange(len(lines))
            note = lines[place].split()[1]
            lines[place : place + 1] = replacement(note)
            self.save(machine, name, lines, note)
            fates.add(note)

    def reword(self, machine):
        self.change_one(machine, self.reworded, lambda note: [f"- {note} v{next(self.versions)}"])

    def delete(self, machine):
        self.change_one(machine, self.deleted, lambda _: [])

    def revert(self, machine):
        here = [line.split()[1] for name in FILES for line in self.lines(machine, name)]
        if here and machine.run("revert", self.additions[note := self.random.choice(here)]).exit_code == 0:
            self.deleted.add(note)
            self.touched[machine].add(note)

    def sync(self, machine):
        machine.ok("sync")
        if not machine.json("status")["sync"]["held"]:
            self.touched[machine].clear()

    def sync_failing(self, machine, call, after):
        def failing(*arguments):
            if after:
                real(*arguments)
            raise SyncFailed("no answer", "try again")

        real = getattr(Remote, call)
        with self.patch.context() as patch:
            patch.setattr(Remote, call, failing)
            machine.run("sync")

    def offline(self, machine):
        self.sync_failing(machine, self.random.choice(["tip", "fetch", "push"]), after=False)

    def lose_reply(self, machine):
        self.sync_failing(machine, "push", after=True)

    def crash(self, machine):
        steps = iter(range(self.random.randrange(16)))
        if pid := os.fork():
            os.waitpid(pid, 0)
            return

        def fatal(call):
            return lambda *a, **k: (
                call(*a, **k) if next(steps, None) is not None else os.kill(os.getpid(), signal.SIGKILL)
            )

        try:
            os.rename, os.unlink, os.utime = map(fatal, (os.rename, os.unlink, os.utime))
            machine.run("sync")
        finally:
            os._exit(0)

    def back_up(self, machine):
        self.backups[machine] = shutil.copytree(machine.home, f"{machine.home}-{next(self.versions)}")

    def restore(self, machine):
        if machine in self.backups:
            self.maybe_lost |= self.touched[machine]
            shutil.rmtree(machine.home)
            shutil.copytree(self.backups[machine], machine.home)

    def skew_clock(self, _):
        skew = timedelta(days=self.random.randint(-400, 400))

        class Skewed(datetime):
            @classmethod
            def now(cls):
                return datetime.now() + skew

        self.patch.setattr("memsyncd.model.datetime", Skewed)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.usefixtures("no_grace")
@pytest.mark.parametrize("seed", range(150) if LONG else (0, 1, 2, 23, 35, 82, 83, 84))
def test_three_machines_converge(new_machine, remote, monkeypatch, seed):
    machines = [new_machine(name).set_up() for name in "abc"]
    for machine in machines:
        machine.ok("sync", "--remote", remote, "--yes")
    world = World(machines, seed, monkeypatch)
    weights = {"add": 8, "reword": 4, "delete": 3, "revert": 1, "sync": 8, "offline": 1, "lose_reply": 2}
    weights |= {"crash": 3, "back_up": 1, "restore": 1, "skew_clock": 1}
    for action in world.random.choices(list(weights), list(weights.values()), k=70):
        machine = world.random.choice(machines)
        print(
            action,
            machine.home.name,
            {name: [x[2:6] + x[27:] for x in world.lines(machine, name)] for name in FILES},
        )
        getattr(world, action)(machine)
    sync(*machines)
    for machine in machines:
        assert [alert for alert in machine.alerts() if alert["kind"] != "conflict"] == []
    ends = [[world.lines(machine, name) for name in FILES] for machine in machines]
    assert ends[0] == ends[1] == ends[2]
    notes = [line.split()[1] for lines in ends[0] for line in lines]
    assert len(notes) == len(set(notes)), "doubled"
    assert world.written - world.deleted - world.maybe_lost <= set(notes), "lost"
    assert set(notes).isdisjoint(world.deleted - world.reworded - world.maybe_lost), "revived"
    before = [tip(remote), *(machine.git("rev-parse", "main") for machine in machines)]
    sync(*machines)
    assert before == [tip(remote), *(machine.git("rev-parse", "main") for machine in machines)]
