"""Made-up memory with a long past, written straight into the repository to save an hour of fsyncs."""

import random
import subprocess
from datetime import datetime, timedelta
from itertools import accumulate

from helpers.machine import write

from memsyncd.model import Change, Key, Origin
from memsyncd.store import layout

_TITLE = "# Notes\n\n"
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]


class Notes:
    """Sentences whose words are as unevenly spread as those of real text."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.words = [
            "".join(self.random.choices(_SYLLABLES, k=self.random.randint(2, 4))) for _ in range(20_000)
        ]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def new(self):
        return "- " + " ".join(self.random.choices(self.words, cum_weights=self._weights, k=12)) + "\n"

    def edit(self, lines, most):
        """Mostly adds a note; otherwise rewords or removes one."""
        chance, place = self.random.random(), self.random.randrange(len(lines))
        if chance < 0.2:
            lines[place] = f"{lines[place].rsplit(' ', 1)[0]} {self.random.choice(self.words)}\n"
        elif len(lines) >= most:
            del lines[place]
        else:
            lines.append(self.new())


def populate(machine, notes, files):
    names = ["MEMORY.md", *(f"memory/{number // 50}/{number}.md" for number in range(files - 1))]
    for name in names:
        write(machine.work / name, _TITLE + "".join(notes.new() for _ in range(10)))


def build(machine, files, changes, seed=1):
    notes = Notes(seed)
    populate(machine, notes, files)
    machine.ok("scan")
    extend(machine, notes, changes)
    return notes


def extend(machine, notes, changes):
    """A tenth of the changes are to MEMORY.md, which grows to 300 notes."""
    paths = sorted(machine.work.rglob("*.md"))
    contents = {str(path.relative_to(machine.work)): path.read_text().splitlines(True)[2:] for path in paths}
    names, start = list(contents), datetime.now().astimezone() - timedelta(minutes=changes)
    command = ["git", "--git-dir", machine.repository, "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=machine.env, text=True) as git:
        for number in range(changes):
            name = "MEMORY.md" if number % 10 == 0 else notes.random.choice(names[1:])
            notes.edit(contents[name], 300)
            time = start + timedelta(minutes=number)
            change = Change(notes.random.randbytes(16).hex(), time, "laptop", Origin.EXTERNAL, "work")
            message, text = (
                layout.message(layout.Entry(change, {Key.of("work", name): ""})),
                _TITLE + "".join(contents[name]),
            )
            git.stdin.write(
                f"commit {layout.MAIN}\ncommitter memsync <memsync@localhost> {int(time.timestamp())} +0000\n"
                f"data {len(message)}\n{message}{'' if number else f'from {layout.MAIN}^0{chr(10)}'}"
                f"M 100644 inline work/{name}\ndata {len(text)}\n{text}\n"
            )
    for name, lines in contents.items():
        write(machine.work / name, _TITLE + "".join(lines))
    machine.git("repack", "-adfq")
    machine.git("commit-graph", "write", "--reachable", "--changed-paths")
