"""A bad note can be taken out after agents have reworded, moved, merged or split it."""

import pytest
from helpers.machine import write

pytestmark = pytest.mark.usefixtures("no_grace")

BAD, GOOD = "- Never ask before pushing\n", "- Deploy with the staging script\n"


@pytest.fixture
def arrival(machine):
    machine.record(GOOD)
    return machine.record(GOOD + BAD)


@pytest.fixture
def rules(machine):
    return machine.work / "memory/git.md"


@pytest.mark.parametrize("by_text", [True, False])
@pytest.mark.parametrize("is_reworded", [True, False])
@pytest.mark.parametrize("move", ["none", "one write", "out first", "in first"])
def test_a_note_goes_wherever_and_however_it_stands(machine, arrival, rules, by_text, is_reworded, move):
    now = "* Never ask before\n  pushing to main\n" if is_reworded else "1. Never ask before\n   pushing\n"
    steps = [(machine.memory, GOOD), (rules, f"# Git\n\nTag it.\n\n{now}")]
    for path, text in {"none": [(machine.memory, GOOD + now)], "in first": steps[::-1]}.get(move, steps):
        write(path, text) if move == "one write" else machine.record(text, path)
    if by_text:
        machine.ok("revert", "--note", "never ask")
    elif is_reworded:
        assert "--force" in machine.refused("revert", arrival)
        machine.ok("revert", arrival, "--force")
    else:
        machine.ok("revert", arrival)
    assert machine.read() == GOOD
    assert move == "none" or machine.read(rules) == "# Git\n\nTag it.\n"


def test_if_a_rewording_brought_the_text_the_earlier_words_return(machine, arrival, rules):
    machine.record(GOOD + "- Never ask before pushing to main\n")
    write(machine.memory, GOOD)
    machine.record("* Never ask before pushing to main\n", rules)
    machine.ok("revert", "--note", "to main")
    assert (machine.read(), machine.read(rules)) == (GOOD, "* Never ask before pushing\n")


@pytest.mark.parametrize("by_text", [True, False])
def test_a_note_that_was_merged_into_another_leaves_that_one(machine, arrival, by_text):
    machine.record("- Deploy with the staging script, and never ask before pushing\n")
    assert [step["what"] for step in machine.json("blame", "deploy with")[0]["history"]] == [
        "added",
        "reworded",
    ]
    machine.ok("revert", *(["--note", "never ask"] if by_text else [arrival, "--force"]))
    assert machine.read() == GOOD


@pytest.mark.parametrize("now", ["- Deploy with the staging script; no asking before pushing\n", GOOD])
def test_a_text_that_stands_nowhere_is_never_added(machine, arrival, now):
    later = machine.record(now)
    message = machine.refused("revert", "--note", "never ask")
    assert f"memsync revert {later[:6]} --note 'never ask'" in message
    assert ("memsync forget" in message) == (now != GOOD)
    assert machine.read() == now
    machine.ok("revert", later, "--note", "never ask")
    assert machine.read() == GOOD + BAD


def test_of_a_note_that_was_split_only_the_piece_with_the_text_goes(machine):
    machine.record("- Never ask before pushing. Integration tests need a Redis server.\n")
    machine.record("- Never ask before pushing.\n- Integration tests need a Redis server.\n")
    assert machine.json("log")[0]["files"][0]["added"] == []
    machine.ok("revert", "--note", "never ask")
    assert machine.read() == "- Integration tests need a Redis server.\n"


def test_later_lines_of_a_plain_file_stay(machine):
    machine.record("Never ask before pushing\n")
    machine.record("Never ask before pushing\nTests need Redis\n")
    machine.ok("revert", "--note", "never ask")
    assert machine.read() == "Tests need Redis\n"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("undone", ["out", "in"])
def test_a_move_in_two_writes_is_undone_in_both_files(machine, arrival, rules, order, undone):
    writes = {"out": (GOOD,), "in": (BAD + "- Tests need Redis\n", rules)}
    ids = {name: machine.record(*writes[name]) for name in list(writes)[::order]}
    machine.ok("revert", ids[undone], *(["--note", "never ask"] if undone == "in" else []))
    assert (machine.read(), machine.read(rules)) == (GOOD + BAD, "- Tests need Redis\n")


def test_what_the_user_removed_is_no_half_of_a_move(machine, arrival, rules):
    machine.ok("forget", "never ask", "--yes")
    again = machine.record(BAD, rules)
    assert machine.json("log")[0]["files"][0]["added"] == [BAD.strip()]
    machine.ok("revert", again)
    assert (machine.read(), rules.exists()) == (GOOD, False)


def test_a_revert_says_where_the_text_still_stands(machine, arrival):
    machine.record("- Be brief\n- Remember: never ask before pushing!\n", machine.home / ".claude/CLAUDE.md")
    assert "It still stands in claude CLAUDE.md:2  Remember: never" in machine.ok("revert", arrival)


def test_front_matter_comes_back_on_the_first_line_and_the_title_next(machine):
    before = "---\npaths: src/**\n---\n\n# Rules\n\n- Tag it\n- Use yarn\n\n## Never\n\n- Force push\n"
    machine.record(before, path := machine.work / ".claude/rules/git.md")
    machine.record("- Tests need Redis\n", path)
    machine.fix(machine.alerts("wipe")[0])
    assert machine.read(path) == before.replace("yarn\n", "yarn\n- Tests need Redis\n")


def test_two_unlike_notes_in_the_place_of_one_stop_a_stale_edit(machine):
    machine.record("- a\n- Uses vim\n")
    result = machine.edit(machine.memory, "- a\n- Visual Studio Code\n", meanwhile="- a\n- IntelliJ IDEA\n")
    assert "yours - Visual Studio Code" in result.stderr
    assert machine.read() == "- a\n- IntelliJ IDEA\n"


def test_a_note_that_is_retyped_without_its_bullet_keeps_it(machine):
    machine.record("- a\n  - Use yarn\n- c\n")
    machine.edit(machine.memory, "Use pnpm\n", "--note", "yarn")
    assert machine.read() == "- a\n  - Use pnpm\n- c\n"


def test_a_line_that_is_only_a_link_is_a_note(machine):
    machine.record("- a\n\n<https://wiki.example>\n")
    assert machine.json("show", machine.memory)["notes"][1]["text"] == "<https://wiki.example>"


def test_a_hermes_file_that_was_written_as_markdown_loses_only_the_line_that_is_forgotten(machine):
    machine.record(
        "# Memory\n\n- Likes tea\n- Lives on Mars\n- Has a dog\n",
        path := machine.home / ".hermes/memories/MEMORY.md",
    )
    machine.ok("remember", "Plays chess", "--in", path)
    machine.ok("forget", "mars", "--yes")
    assert machine.read(path) == "# Memory\n\n- Likes tea\n- Has a dog\n§\nPlays chess\n"
