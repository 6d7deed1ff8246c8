"""Tidying on one side never changes which words a merge or a revert leaves."""

import copy
import json
import random
import re
from collections import Counter

import pytest
from helpers import outlines
from helpers.outlines import LAYOUTS, Part
from helpers.samples import entry
from hypothesis import given
from hypothesis import strategies as st

from memsyncd.model import Key
from memsyncd.notes.formats import FORMATS
from memsyncd.notes.merge import merge
from memsyncd.notes.policy import Policy

FILES = Key("scope/MEMORY.md"), Key("scope/topic.md")


def note(chance, kind="item"):
    return Part(kind, " ".join(outlines.sentence(chance) for _ in range(1 if kind == "row" else 2)))


def memory(chance, has_structure):
    """Two files. Where the format has them, with headings, nested notes and a table."""
    if not has_structure:
        return [Part("file", parts=[note(chance) for _ in range(4)]) for _ in FILES]
    files = []
    for name in ("Never", "Git"):
        nested = Part("item", note(chance).text, [note(chance), note(chance)])
        table = Part("table", parts=[note(chance, "row"), note(chance, "row")])
        sections = [[note(chance), nested, note(chance)], [note(chance), note(chance)], [table]]
        headings = [Part("heading", f"## {name} {n}", parts) for n, parts in enumerate(sections)]
        files.append(Part("file", f"---\nname: {name}\n---\n", headings))
    return files


def leaves(files):
    found = [pair for file in files for pair in file.walk()]
    return [(part, parent) for part, parent in found if part.kind in ("item", "row") and not part.parts]


def edited(files, chance):
    files = copy.deepcopy(files)
    for part, parent in chance.sample(leaves(files), 3):
        match chance.choice(["add", "delete", "reword"]):
            case "add":
                parent.parts.insert(chance.randint(0, len(parent.parts)), note(chance, part.kind))
            case "delete":
                parent.parts.remove(part)
            case "reword":
                part.text = re.sub(r"\w+\.$", outlines.word(chance) + ".", part.text)
    return files


def tidied(files, chance):
    files = copy.deepcopy(files)
    for part in [*files, *(part for file in files for part, _ in file.walk())]:
        if chance.random() < 0.4:
            chance.shuffle(part.parts)
    for _ in range(chance.randint(0, 2)):
        source, target = chance.sample(files, 2)
        target.parts.append(source.parts.pop(chance.randrange(len(source.parts))))
    return files


def markdown(file, layout):
    return outlines.render(file, layout)


def aiclaw(file, layout):
    dated = [Part("item", f"(2027-01-01) {part.text}") for part in file.parts]
    return outlines.render(Part("file", parts=dated), layout)


def hermes(file, layout):
    return "\n§\n".join(part.text.replace(". ", ".\n" if layout.is_padded else ". ") for part in file.parts)


def browso(file, layout):
    records = [entry(part.text.split()[1], content=part.text) for part in file.parts]
    return json.dumps({"version": 2, "contexts": {"c": records}}, indent=layout.is_padded or None)


WRITERS = {"markdown": markdown, "aiclaw": aiclaw, "hermes": hermes, "browso-memory": browso}


def places(name, contents):
    """Each note's words, with those of its parent."""
    found = Counter()
    for content in contents.values():
        notes = FORMATS[name].notes(content)
        found.update(
            (n.words, notes[n.parent].words if n.parent >= 0 else "") for n in notes if not n.is_frame
        )
    return found


@pytest.mark.parametrize("name", WRITERS)
@given(seed=st.integers(0, 2**32), role=st.sampled_from(["ours", "theirs", "revert"]))
def test_tidying_changes_no_words_of_a_merge_or_a_revert(name, seed, role):
    chance = random.Random(seed)

    def written(files, layout):
        return {key: WRITERS[name](file, layout).encode() for key, file in zip(FILES, files, strict=True)}

    start, layout = memory(chance, name == "markdown"), chance.choice(LAYOUTS)
    base, changed = written(start, layout), written(edited(start, chance), layout)
    tidy = written(tidied(start, chance), chance.choice(LAYOUTS))
    sides = (changed, tidy) if role == "ours" else (tidy, changed)
    files, conflicts = merge(lambda _: FORMATS[name], base, *sides, Policy(undo=role == "revert"))
    assert places(name, files) == places(name, changed)
    assert not conflicts
