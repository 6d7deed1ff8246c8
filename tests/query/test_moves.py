"""How log, diff and blame tell of notes that moved, and of the names by which they call files."""

import re

import pytest
from helpers.machine import write
from helpers.samples import SECRET, auto_memory, write_topic

pytestmark = pytest.mark.usefixtures("no_grace")


def lists(change):
    names = "added", "removed", "edited", "moved"
    return {
        name: found for name in names if (found := [each for file in change["files"] for each in file[name]])
    }


@pytest.mark.parametrize("is_one_change", [True, False])
def test_a_move_is_shown_as_a_move(machine, is_one_change):
    first = machine.record("- a\n- Use yarn\n")
    write(machine.memory, "- a\n") if is_one_change else machine.record("- a\n")
    last = machine.record("## Tools\n* Use\n  yarn\n", machine.work / "CLAUDE.md")
    moved = [{"text": "* Use\n  yarn", "from": str(machine.memory), "from_section": "", "section": "Tools"}]
    shown = [*machine.json("log")[:-1], machine.json("diff"), machine.json("diff", first, last)]
    assert [found for found in map(lists, shown) if found] == [{"moved": moved}] * 3
    assert "> Use yarn  (from MEMORY.md)" in machine.ok("log")
    assert "> 1 note moved to CLAUDE.md" in machine.ok("log")
    assert [step["what"] for step in machine.json("blame", "yarn")[0]["history"]] == ["added", "moved"]
    assert len(machine.json("search", "yarn", "--history")) == 1


def test_a_note_that_changes_its_heading_has_moved_and_one_that_changes_its_order_has_not(machine):
    machine.record("## Never\n- Push\n- Skip\n- Rush\n## Always\n- Tag\n")
    machine.record("## Never\n- Rush\n- Skip\n## Always\n- Tag\n- Push\n")
    assert [each["text"] for each in lists(machine.json("diff"))["moved"]] == ["- Push"]
    assert '> Push  (from "Never" to "Always")' in machine.ok("diff")


def test_a_changed_heading_is_shown(machine):
    machine.record("## Never do\n- Push to main\n")
    change = machine.record("## Always do\n- Push to main\n")
    assert lists(machine.json("log")[0]) == {"edited": [{"before": "## Never do", "after": "## Always do"}]}
    assert all("## [Never -> Always] do" in machine.ok(command) for command in ("log", "diff"))
    assert "## [Always -> Never] do" in machine.ok("revert", change, "--dry-run")


def test_front_matter_is_not_something_learned(machine):
    created, _ = write_topic(machine)
    assert not any("name: deploy" in text for text in lists(machine.json("diff", created))["added"])
    assert "name: deploy" not in machine.ok("log", "-p")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- User prefers dark mode\n", "- User prefers short answers\n"),
        ("- [Deploy notes](deploy.md) — how we work\n", "- [Test notes](test.md) — how we work\n"),
        (
            "- Project alpha has tests\n- Project beta has tests\n- z\n",
            "- Project alpha has tests\n- z\n- Project gamma has tests\n",
        ),
    ],
)
def test_in_a_templated_line_the_words_that_differ_are_the_fact(machine, before, after):
    machine.record("- a\n" + before)
    machine.record("- a\n" + after)
    assert lists(machine.json("diff")).keys() == {"added", "removed"}


def test_note_ids_outlast_a_rebuild_and_a_purge_of_other_notes(machine):
    machine.record(f"- {SECRET}\n- Use yarn\n- Use yarn\n")
    machine.record(f"- {SECRET}\n- Use yarn\n- Use yarn 4\n- Tests need Redis\n")
    ids = [story["note"] for story in machine.json("blame", machine.memory)]
    assert len(set(ids)) == 4
    write(machine.repository.with_name("index.db"), "")
    assert [story["note"] for story in machine.json("blame", machine.memory)] == ids
    machine.ok("purge", SECRET, "--yes")
    assert [story["note"] for story in machine.json("blame", machine.memory)] == ids[1:]


def test_any_name_that_is_printed_for_a_file_can_be_given_back(machine):
    write_topic(machine)
    machine.record("- a\n")
    topic = auto_memory(machine, machine.work).with_name("deploy.md")
    title = re.match(r"\S+ \S+", machine.ok("blame", "deploying"))[0]
    assert title == "work @claude/memory/deploy.md:7"
    for name in (title, title[:-2], title[5:-2], f"work/{title[5:-2]}", "deploy.md", f"{topic}:7"):
        assert machine.json("show", name)["path"] == str(topic)
        assert len(machine.json("log", name)) == 1
    machine.ok("remember", "Tag it", "--in", title[5:-2])
    assert "Tag it" in machine.read(topic)
    machine.record("- b\n", machine.home / ".openclaw/workspace/MEMORY.md")
    assert "~/work/MEMORY.md" in machine.refused("log", "MEMORY.md")
