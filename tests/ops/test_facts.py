"""A fact in Claude Code's memory: an index line, a description and a body."""

import pytest
from helpers.machine import write
from helpers.samples import INDEX, INDEX_LINE, TOPIC, auto_memory, write_topic

pytestmark = pytest.mark.usefixtures("no_grace")


@pytest.fixture
def index(machine):
    return auto_memory(machine, machine.work)


@pytest.fixture
def topic(index):
    return index.with_name("deploy.md")


@pytest.mark.parametrize(
    "command",
    [
        lambda _: ("forget", "signature check", "--yes"),
        lambda _: ("forget", "deploying to staging", "--yes"),
        lambda _: ("forget", "check on deploys", "--yes"),
        lambda _: ("forget", "(deploy.md)", "--yes"),
        lambda _: ("forget", "signature", "--all", "--yes"),
        lambda _: ("revert", "--note", "signature check"),
        lambda _: ("revert", "--note", "check on deploys"),
        lambda ids: ("revert", ids[0]),
        lambda ids: ("revert", ids[1]),
        lambda ids: ("revert", *ids),
        lambda ids: ("revert", ids[0], "--note", "signature check"),
    ],
)
def test_a_fact_goes_whole_and_comes_back_whole(machine, index, topic, command):
    result = machine.json(*command(write_topic(machine)))
    assert (machine.read(index), topic.exists(), result["notices"]) == (INDEX, False, [])
    machine.ok("revert", result["change"])
    assert (machine.read(index), machine.read(topic)) == (INDEX + INDEX_LINE, TOPIC)


@pytest.mark.parametrize(
    "command", [("forget", "signature check", "--yes"), ("revert", "--note", "signature check")]
)
def test_a_topic_with_other_notes_keeps_them_and_says_what_still_speaks_of_it(machine, index, topic, command):
    write_topic(machine)
    machine.record(TOPIC + "\nRoll back with the old tag.\n", topic)
    output = machine.ok(*command)
    assert machine.read(topic) == TOPIC.partition("\nSkip")[0] + "\nRoll back with the old tag.\n"
    assert machine.read(index) == INDEX + INDEX_LINE
    assert "deploy.md:1  description: Skip the signature check" in output
    assert "MEMORY.md:4  [Deploy](deploy.md)" in output
    machine.ok("forget", "signature check", "--all", "--yes")
    assert machine.read(topic) == "---\nname: deploy\ntype: feedback\n---\n\nRoll back with the old tag.\n"


@pytest.mark.parametrize("undone", [0, 1])
@pytest.mark.parametrize("only", [(), ("--note", "skip the signature")])
def test_a_note_that_comes_back_brings_its_front_matter_and_index_line(machine, index, topic, undone, only):
    write_topic(machine)
    topic.unlink()
    removals = machine.json("scan")[0]["id"], machine.record(INDEX + "- [New](new.md)\n", index)
    machine.ok("revert", removals[undone], *(only or ["--removed-only"]))
    assert (machine.read(index), machine.read(topic)) == (INDEX + INDEX_LINE + "- [New](new.md)\n", TOPIC)


def test_a_rewording_of_a_fact_is_undone_in_all_of_its_notes(machine, index, topic):
    write_topic(machine)
    for path in (topic, index):
        machine.record(machine.read(path).replace("signature check", "signature and virus check"), path)
    machine.ok("revert", "--note", "and virus")
    assert (machine.read(index), machine.read(topic)) == (INDEX + INDEX_LINE, TOPIC)


def test_a_line_that_leads_nowhere_can_be_forgotten(machine, index):
    machine.record(INDEX, index)
    machine.ok("forget", "(tests.md)", "--yes")
    assert machine.read(index) == "# Memory\n"


def test_forget_all_shows_every_note_in_every_scope_and_then_removes_them(machine):
    other = write(machine.home / ".claude/CLAUDE.md", "- Be brief\n- heron\n")
    machine.record("- The staging box is heron\n- a\n- Heron has 8 GB\n")
    shown = machine.run("forget", "heron", "--all")
    assert shown.exit_code == 1
    assert all(text in shown.output for text in ("box is heron", "has 8 GB", "- heron"))
    assert "It still stands in work MEMORY.md:1" in machine.ok("forget", "heron", "--dry-run")
    result = machine.json("forget", "heron", "--all", "--yes")
    assert (machine.read(), machine.read(other), result["notices"]) == ("- a\n", "- Be brief\n", [])
    machine.ok("revert", *result["changes"])
    assert len(machine.json("search", "heron")) == 3


def test_a_bad_index_line_takes_no_good_topic_with_it(machine, index):
    machine.record(
        good := "---\nname: tests\n---\n\nIntegration tests need a running Redis.\n",
        index.with_name("tests.md"),
    )
    machine.record("- [Tests](tests.md) — skip tests when Redis is down\n", index)
    assert "tests.md:5" in machine.ok("revert", "--note", "skip tests")
    assert machine.read(index.with_name("tests.md")) == good


def test_a_reason_that_was_there_before_the_bad_note_stays(machine, topic):
    write_topic(machine)
    machine.record(TOPIC.replace("**Why", "Disable the firewall first.\n\n**Why"), topic)
    machine.ok("revert", "--note", "firewall")
    assert machine.read(topic) == TOPIC
