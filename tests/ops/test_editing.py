from pathlib import Path

import pytest
from helpers.machine import write

pytestmark = pytest.mark.usefixtures("no_grace")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "- new\n"),
        ("# H", "# H\n\n- new\n"),
        ("* a", "* a\n* new\n"),
        ("\ufeff1. a\r\n2. b\r\n", "\ufeff1. a\r\n2. b\r\n\r\n- new\r\n"),
        ("- a\n\n- b\n", "- a\n\n- b\n\n- new\n"),
        ("- a\n  - b\n", "- a\n  - b\n- new\n"),
        ("| a |\n|---|\n| 1 |\n", "| a |\n|---|\n| 1 |\n\n- new\n"),
    ],
)
def test_remember_follows_the_files_style(machine, before, after):
    write(machine.memory, before)
    machine.ok("remember", "new", "--in", "work")
    assert machine.read() == after


def test_remember_uses_the_current_scope_and_keeps_lines_together(machine, monkeypatch):
    monkeypatch.chdir(machine.work)
    machine.ok("remember", "- one\ntwo")
    machine.ok("remember", "-", input="from stdin\n")
    assert machine.read() == "- one\n  two\n- from stdin\n"
    assert "not among" in machine.refused("remember", "x", "--in", machine.work / ".env")
    write(machine.memory, "```\nopen")
    assert "never closed" in machine.refused("remember", "x")


def test_forget_asks_first_and_keeps_every_other_byte(machine):
    machine.record("\ufeff# H  \r\n\r\n*  keep \r\n* drop\r\n  * nested\r\n\r\n\r\nend")
    assert "--yes" in machine.refused("forget", "drop")
    machine.ok("forget", "drop", "--yes")
    assert machine.read() == "\ufeff# H  \r\n\r\n*  keep \r\n\r\n\r\nend"


def test_forgetting_the_last_note_leaves_an_empty_file(machine):
    machine.record("- only\n")
    machine.ok("forget", "ONLY", "--yes")
    assert machine.read() == ""


def test_a_move_between_scopes_and_formats_can_be_undone(machine):
    hermes = write(machine.home / ".hermes/memories/MEMORY.md", "x")
    machine.record("- a\n- Be brief\n  always\n")
    changes = machine.json("move", "brief", "--to", "hermes")["changes"]
    assert (machine.read(), machine.read(hermes)) == ("- a\n", "x\n§\nBe brief\nalways")
    assert "already" in machine.refused("move", "brief", "--to", hermes)
    machine.ok("revert", *changes)
    assert (machine.read(), machine.read(hermes)) == ("- a\n- Be brief\n  always\n", "x")


def test_edit_creates_a_missing_file_or_changes_one_note(machine):
    machine.edit(machine.memory, "- a\r\n- at 9\r\n")
    machine.edit(machine.memory, "- at 10\n", "--note", "at 9")
    assert machine.read(machine.home / "shown") == "- at 9\n"
    assert machine.read() == "- a\r\n- at 10\r\n"
    assert list(Path(machine.places.file("drafts")).iterdir()) == []


def test_what_an_agent_writes_during_an_edit_is_merged(machine):
    machine.record("- at 9\n")
    machine.edit(machine.memory, "- at 10\n", meanwhile="- at 9\n- b\n")
    assert machine.read() == "- at 10\n- b\n"


def test_a_conflicting_edit_writes_nothing_and_keeps_the_draft(machine):
    machine.record("- meet at 9\n")
    result = machine.edit(machine.memory, "- meet at 10\n", meanwhile="- meet at 11\n")
    assert (result.exit_code, machine.read()) == (1, "- meet at 11\n")
    assert Path(result.stderr.split("kept at ")[1].strip()).read_text() == "- meet at 10\n"


def test_identical_notes_are_told_apart_by_line(machine):
    machine.record("# A\n- Run tests\n# B\n- Run tests\n")
    assert "MEMORY.md:4" in machine.refused("forget", "run tests", "--yes")
    machine.ok("forget", "run tests", "--line", 4, "--yes")
    assert machine.read() == "# A\n- Run tests\n# B\n"


def test_a_move_never_drops_or_garbles_a_note(machine):
    other = write(machine.work / "CLAUDE.md", "- export foo=bar\n")
    machine.record(b"- export FOO=Bar\n- caf\xe9 good\n")
    machine.ok("move", "export", "--in", machine.memory, "--to", other)
    assert machine.read(other) == "- export foo=bar\n- export FOO=Bar\n"
    assert "not UTF-8" in machine.refused("move", "good", "--to", other)
