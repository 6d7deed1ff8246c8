"""Three machines do what agents do to memory, in any order, and must end with the same notes, each once."""

import os
import random
import re
import shutil
import signal
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count

import pytest
from helpers import outlines
from helpers.machine import KEY, LONG, decrypted, everything_in, sync, tip, write
from helpers.outlines import LAYOUTS, Part
from helpers.samples import auto_memory

from memsyncd.sync.transport import Remote, SyncFailed

LISTS = ("MEMORY.md", "memory/rules.md")
LOG, INDEX = "memory/log.md", "@MEMORY.md"
REPEATED = "Tests pass."
COPY = "The copy of this note stands twice."


def name_of(part):
    """A note is known by its second word, which no rewording changes."""
    return part.text.split()[1] if part.kind in ("item", "row") else part.text or part.kind


class NothingToEdit(Exception):
    pass


class World:
    """Keeps track of what must stand in the end."""

    def __init__(self, machines, seed, monkeypatch):
        self.machines, self.random, self.patch = machines, random.Random(seed), monkeypatch
        self.versions = count()
        self.sentences, self.parents = {REPEATED, COPY}, defaultdict(set)
        self.deleted, self.changed, self.maybe_lost = set(), set(), set()
        self.additions, self.backups = {}, {}
        self.touched = {machine: set() for machine in machines}
        self.layouts = defaultdict(outlines.Layout)

    def path(self, machine, name):
        return (
            auto_memory(machine, machine.work).with_name(name[1:]) if name[0] == "@" else machine.work / name
        )

    def contents(self, machine):
        topics = (f"@{path.name}" for path in self.path(machine, INDEX).parent.glob("*.md"))
        return {name: machine.read(self.path(machine, name)) for name in (*LISTS, LOG, *sorted(topics))}

    def read(self, machine, name):
        return outlines.read(machine.read(self.path(machine, name)))

    def save(self, machine, files, *notes):
        self.touched[machine].update(map(name_of, notes))
        for name, root in files.items():
            write(self.path(machine, name), outlines.render(root, self.layouts[machine, name]))
        return next((change["id"] for change in machine.json("scan")), None)

    def new_note(self, parent, kind="item"):
        said = [outlines.sentence(self.random) for _ in range(1 if kind == "row" else 2)]
        self.sentences.update(said)
        return self.put(Part(kind, " ".join(said)), parent)

    def put(self, part, parent):
        self.parents[name_of(part)].add(name_of(parent))
        parent.parts.insert(
            self.random.choice([len(parent.parts), self.random.randint(0, len(parent.parts))]), part
        )
        return part

    def begin(self, machine):
        never, always, hosts, git = (
            Part("heading", f"## {name}") for name in ("Never", "Always", "Hosts", "Git")
        )
        hosts.parts.append(table := Part("table"))
        for parent in (never, always, git) * 4:
            outer = self.new_note(parent)
        for parent, kind in [(outer, "item"), (table, "row")] * 2:
            self.new_note(parent, kind)
        for parent in (always, git):
            parent.parts.append(Part("item", COPY))
        main = Part("file", parts=[Part("heading", "# Memory", [never, always, hosts])])
        rules = Part("file", "---\npaths: src/**\n---\n", [git])
        files = {LISTS[0]: main, LISTS[1]: rules, LOG: Part("file", parts=[Part("heading", "# Log")])}
        self.save(machine, files | {INDEX: Part("file", parts=[Part("heading", "# Index")])})
        for _ in range(2):
            self.add_entry(machine)
            self.add_topic(machine)

    def some_note(self, machine, kinds=("item", "row")):
        """A file's name and outline, a note of it with nothing nested, and its parent."""
        root = self.read(machine, name := self.random.choice(LISTS))
        found = [(p, above) for p, above in root.walk() if p.kind in kinds and not p.parts and p.text != COPY]
        if not found:
            raise NothingToEdit
        return name, root, *self.random.choice(found)

    def add(self, machine):
        name, root, near, parent = self.some_note(machine)
        is_nested = parent.kind == "heading" and self.random.random() < 0.2
        if is_nested:
            self.changed.add(name_of(near))
        self.changed.add(name_of(parent))
        note = self.new_note(near if is_nested else parent, near.kind)
        self.additions[name_of(note)] = self.save(machine, {name: root}, note)

    def add_entry(self, machine):
        root, done = self.read(machine, LOG), Part("heading", "### Done")
        note = self.new_note(done)
        done.parts.append(Part("item", REPEATED))
        root.parts[0].parts.append(Part("heading", "## Session", [done]))
        self.save(machine, {LOG: root}, note)

    def add_topic(self, machine):
        name, index = outlines.word(self.random), self.read(machine, INDEX)
        topic = Part("file", f"---\nname: {name}\n---\n", [body := Part("heading", "## Topic")])
        note = self.new_note(body)
        index.parts[0].parts.append(Part("item", f"[{name}]({name}.md)"))
        self.save(machine, {f"@{name}.md": topic, INDEX: index}, note)

    def some_topic(self, machine):
        names = [name for name in self.contents(machine) if name[0] == "@" and name != INDEX]
        return self.random.choice(names) if names else None

    def extend_topic(self, machine):
        if name := self.some_topic(machine):
            root = self.read(machine, name)
            self.save(machine, {name: root}, self.new_note(root.parts[0]))

    def forget_in_topic(self, machine):
        if name := self.some_topic(machine):
            self.remove_by(machine, self.read(machine, name).parts[0].parts[0], "forget", "--yes")

    def reword(self, machine):
        name, root, note, _ = self.some_note(machine)
        old = self.random.choice(outlines.sentences(note.text))
        self.sentences.add(new := re.sub(r"\w+\.$", outlines.word(self.random) + ".", old))
        note.text = note.text.replace(old, new)
        self.changed.add(name_of(note))
        self.save(machine, {name: root}, note)

    def delete(self, machine):
        name, root, note, parent = self.some_note(machine)
        parent.parts.remove(note)
        self.deleted.add(name_of(note))
        self.save(machine, {name: root}, note)

    def remove_by(self, machine, note, *command):
        if machine.run(*command, f"the {name_of(note)} ").exit_code == 0:
            self.deleted.add(name_of(note))
            self.touched[machine].add(name_of(note))

    def revert(self, machine):
        note = self.some_note(machine)[2]
        change = self.additions.get(name_of(note))
        self.remove_by(machine, note, "revert", *([change, "--force"] if change else []), "--note")

    def restyle(self, machine):
        name = self.random.choice([*LISTS, LOG])
        self.layouts[machine, name] = self.random.choice(LAYOUTS)
        self.save(machine, {name: self.read(machine, name)})

    def reorder(self, machine):
        root = self.read(machine, name := self.random.choice(LISTS))
        self.random.shuffle(self.random.choice([parent for _, parent in root.walk()]).parts)
        self.save(machine, {name: root})

    def move(self, machine):
        """In one write, or in two that come in either order."""
        name, root, note, parent = self.some_note(machine, ("item",))
        target = self.read(machine, other := LISTS[name == LISTS[0]])
        parent.parts.remove(note)
        self.put(
            note,
            self.random.choice(
                [p for p, _ in target.walk() if p.text in ("## Never", "## Always", "## Git")]
            ),
        )
        writes = self.random.sample([{name: root}, {other: target}], 2)
        for files in self.random.choice([writes, [writes[0] | writes[1]]]):
            self.save(machine, files, note)

    def remove_copy(self, machine):
        copies = [
            (name, root, *pair)
            for name in LISTS
            for root in [self.read(machine, name)]
            for pair in root.walk()
            if pair[0].text == COPY
        ]
        if len(copies) == 2:
            name, root, note, parent = self.random.choice(copies)
            parent.parts.remove(note)
            self.save(machine, {name: root})

    def deliver_by_copy(self, machine):
        other = self.random.choice([each for each in self.machines if each is not machine])
        for each in (machine, other, machine):
            each.ok("resolve", "--accept")
            self.sync(each)
        for action in (self.add, self.reword):
            action(machine)
        for name in LISTS:
            shutil.copy(machine.work / name, other.work / name)
        self.touched[other] |= self.touched[machine]
        for each in self.random.sample([machine, other], 2):
            self.sync(each)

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


def check(world, contents):
    found = [pair for name in contents if name != INDEX for pair in outlines.read(contents[name]).walk()]
    notes = [(part, parent) for part, parent in found if part.kind in ("item", "row")]
    counts = Counter(name_of(part) for part, _ in notes if part.text not in (REPEATED, COPY))
    assert [name for name, number in counts.items() if number > 1] == [], "doubled"
    assert world.parents.keys() - world.deleted - world.maybe_lost - counts.keys() == set(), "lost"
    assert (world.deleted - world.changed - world.maybe_lost) & counts.keys() == set(), "revived"
    assert COPY in [part.text for part, _ in notes], "both copies removed"
    for part, parent in notes:
        assert set(outlines.sentences(part.text)) <= world.sentences, "nobody wrote that"
        if name_of(part) in counts and name_of(parent) not in world.parents[name_of(part)]:
            assert world.parents[name_of(part)] & world.deleted, "under another parent"
    entries = [part for part, _ in found if part.text == "### Done"]
    assert all([each.text == REPEATED for each in entry.parts] == [False, True] for entry in entries), (
        contents[LOG]
    )
    topics = {name[1:]: text for name, text in contents.items() if name[0] == "@" and name != INDEX}
    assert sorted(re.findall(r"\((\w+\.md)\)", contents[INDEX])) == sorted(topics)
    assert all(text.startswith("---\n") for text in (contents[LISTS[1]], *topics.values()))
    assert contents[LISTS[0]].startswith("# Memory\n")


def check_status(world, machine, remote, has_synced):
    """While sync is green, no note waits to go out and, just after a sync, none waits to come in."""
    if not machine.is_synced():
        return
    remote = decrypted(remote, machine.key)
    here = Counter(re.findall(r"[a-z]+", " ".join(world.contents(machine).values()).lower()))
    assert here.keys() <= set(re.findall(r"[a-z]+", everything_in(remote).decode("latin-1").lower()))
    if has_synced:
        published = machine.git("-C", remote, "grep", "-h", "", "shared", "--", "*.md", cwd=remote)
        assert here == Counter(re.findall(r"[a-z]+", published.decode().lower()))


EDITS = {
    "add": 6,
    "reword": 5,
    "delete": 2,
    "revert": 2,
    "restyle": 4,
    "reorder": 3,
    "move": 4,
    "remove_copy": 1,
}
EDITS |= {"add_entry": 2, "add_topic": 1, "extend_topic": 2, "forget_in_topic": 2, "deliver_by_copy": 1}
FAULTS = {"offline": 1, "lose_reply": 2, "crash": 3, "back_up": 1, "restore": 1, "skew_clock": 1}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.usefixtures("no_grace")
@pytest.mark.parametrize(
    ("seed", "key"),
    [
        pytest.param(seed, key, id=f"{seed}-{'encrypted' if key else 'plain'}")
        for seed in (range(150) if LONG else (*range(7), 45))
        for key in ((None, KEY) if LONG else [KEY if seed % 4 > 1 else None])
    ],
)
def test_three_machines_converge(new_machine, remote, monkeypatch, seed):
    machines = [new_machine(name).set_up() for name in "abc"]
    world = World(machines, seed, monkeypatch)
    world.begin(machines[0])
    for machine in machines:
        machine.join(remote)
    weights = EDITS | {"sync": 9} | (FAULTS if seed % 2 else {})
    for action in world.random.choices(list(weights), list(weights.values()), k=70):
        machine = world.random.choice(machines)
        print(action, machine.home.name)
        with suppress(NothingToEdit):
            getattr(world, action)(machine)
        check_status(world, machine, remote, has_synced=action == "sync")
    for _ in range(2):
        for machine in machines:
            machine.ok("resolve", "--accept")
        sync(*machines)
    ends = list(map(world.contents, machines))
    assert ends[0] == ends[1] == ends[2]
    check(world, ends[0])
    before = [tip(remote), *(machine.git("rev-parse", "main") for machine in machines)]
    sync(*machines)
    assert before == [tip(remote), *(machine.git("rev-parse", "main") for machine in machines)]
