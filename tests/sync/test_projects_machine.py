"""Two machines do to real repositories what people do, in any order, while agents write notes."""

import random
import re
import subprocess
from collections import defaultdict
from contextlib import suppress
from itertools import count

import pytest
from helpers.machine import LONG, append, sync, write
from helpers.projects import open_in_claude, project
from helpers.samples import auto_memory

PROJECTS = ("shop", "blog")
NOTE = re.compile(r"(?:shop|blog)note\d+")


class World:
    def __init__(self, machines, seed):
        self.machines, self.random, self.numbers = machines, random.Random(seed), count()
        self.folders, self.others, self.written = {}, defaultdict(list), defaultdict(dict)
        self.urls = {name: f"git@example.com:me/{name}" for name in PROJECTS}
        for machine in machines:
            for name in PROJECTS:
                self.folders[machine, name] = project(machine, name, self.urls[name], readme=name)

    def git(self, machine, name, *commands):
        """Git may refuse, as it does with people."""
        with suppress(subprocess.CalledProcessError):
            for command in commands:
                machine.git(*command.split(), cwd=self.folders[machine, name])

    def write(self, machine, name):
        main = self.folders[machine, name]
        others = [folder / "MEMORY.md" for folder in self.others[machine, name] if folder.exists()]
        path = self.random.choice(
            [main / "MEMORY.md", main / "MEMORY.md", auto_memory(machine, main), *others]
        )
        note = f"{name}note{next(self.numbers)}"
        machine.ok("scan")
        append(path, f"- The {note} is about {self.random.random()}")
        machine.ok("scan")
        self.written[name][note] = machine

    def rename_folder(self, machine, name):
        self.folders[machine, name] = self.folders[machine, name].rename(
            machine.home / f"{name}{next(self.numbers)}"
        )
        self.git(machine, name, "worktree repair")

    def rename_remote(self, machine, name):
        self.urls[name] = f"https://example.com/me/{name}{next(self.numbers)}"
        self.take_new_url(machine, name)

    def take_new_url(self, machine, name):
        self.git(machine, name, f"remote set-url origin {self.urls[name]}")

    def set_a_strangers_remote(self, machine, name):
        self.git(machine, name, f"remote set-url origin git@example.org:other/{self.random.choice(PROJECTS)}")

    def clone_again(self, machine, name):
        folder = project(machine, f"copy{next(self.numbers)}", self.urls[name], readme=name, track=False)
        self.others[machine, name].append(folder)
        open_in_claude(machine, folder)

    def add_worktree(self, machine, name):
        self.git(machine, name, f"worktree add {(folder := machine.home / f'tree{next(self.numbers)}')}")
        self.others[machine, name].append(folder)
        open_in_claude(machine, folder)

    def commit_on_a_branch(self, machine, name):
        self.git(machine, name, f"checkout -b topic{next(self.numbers)}", "add -A", "commit -m Notes")

    def switch(self, machine, name):
        self.git(machine, name, f"checkout {self.random.choice(['main', '-'])}")

    def stash(self, machine, name):
        self.git(machine, name, "stash -u")

    def pop(self, machine, name):
        self.git(machine, name, "stash pop")
        self.git(machine, name, "reset --merge")

    def rebase(self, machine, name):
        self.git(machine, name, "checkout main")
        write(self.folders[machine, name] / "README", f"{name} {next(self.numbers)}")
        self.git(machine, name, "commit -m More README", "checkout -", "rebase main")
        self.git(machine, name, "rebase --abort")

    def sync(self, machine, _):
        machine.ok("sync")

    def put_away(self, machine, name):
        """The notes that git has carried off, to another branch or a stash."""
        folder = self.folders[machine, name]
        kept = machine.git("log", "--all", "--reflog", "-p", "-m", cwd=folder).decode()
        here = machine.read(folder / "MEMORY.md") if (folder / "MEMORY.md").exists() else ""
        return set(NOTE.findall(kept)) - set(NOTE.findall(here))

    def recorded(self, machine):
        """By scope's root and note: the files that have ever held it."""
        found = defaultdict(lambda: defaultdict(set))
        for scope in machine.json("show")["scopes"]:
            for change in machine.json("log", scope["name"]):
                for file in change["files"]:
                    for note in NOTE.findall(str([file["added"], file["moved"], file["edited"]])):
                        found[scope["root"]][note].add(file["path"])
        return found


ACTIONS = {"write": 10, "sync": 8, "switch": 4, "commit_on_a_branch": 2, "stash": 2, "pop": 2, "rebase": 1}
ACTIONS |= {"rename_folder": 2, "rename_remote": 1, "take_new_url": 2, "clone_again": 1, "add_worktree": 1}
ACTIONS |= {"set_a_strangers_remote": 0.5}


@pytest.mark.usefixtures("no_grace")
@pytest.mark.parametrize("seed", range(100 if LONG else 4))
def test_no_note_is_lost_or_crosses_over_and_status_explains_the_rest(pair, remote, seed):
    world = World(pair, seed)
    sync(*pair)
    for action in world.random.choices(list(ACTIONS), list(ACTIONS.values()), k=50):
        machine, name = world.random.choice(pair), world.random.choice(PROJECTS)
        print(action, machine.home.name, name)
        getattr(world, action)(machine, name)
    sync(*pair)
    sync(*pair)
    history = subprocess.check_output(["git", "--git-dir", remote, "log", "-p", "shared"], text=True)
    assert re.findall(r"(?m)^-- The \w+", history) == [], "nobody removed a note"
    recorded = {machine: world.recorded(machine) for machine in pair}
    for machine, other in (pair, pair[::-1]):
        for notes in recorded[machine].values():
            assert len({note[:4] for note in notes}) <= 1, "crossed into another project"
        for name, notes in world.written.items():
            for note in (note for note, writer in notes.items() if writer is machine):
                places = {
                    p
                    for root, found in recorded[machine].items()
                    for p in found.get(note, ())
                    for p in (p, root)
                }
                assert places, f"{note} was lost"
                there = world.folders[other, name]
                files = [there / "MEMORY.md", auto_memory(other, there)]
                if not any(f"{note} " in file.read_text() for file in files if file.exists()):
                    is_out = f"{note} " in history
                    if not is_out and note in world.put_away(machine, name):
                        continue
                    status = (other if is_out else machine).json("status")["sync"]
                    listed = {each["path"] for each in status["not_synced"] + status["held"]}
                    assert listed & (set(map(str, (there, *files))) if is_out else places), (
                        f"{note} is stuck in silence"
                    )
