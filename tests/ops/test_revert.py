import os

import pytest
from helpers.machine import write

pytestmark = pytest.mark.usefixtures("no_grace")


def test_revert_keeps_later_notes_and_can_itself_be_reverted(machine):
    machine.record("- a\n")
    bad = machine.record("- a\n- b\n")
    machine.record("- a\n- b\n- c\n")
    undo = machine.json("revert", bad[:6])["change"]
    assert machine.read() == "- a\n- c\n"
    assert (
        machine.json("log")[0] | {"id": undo, "origin": "memsync", "undoes": [bad]} == machine.json("log")[0]
    )
    machine.ok("revert", undo)
    assert machine.read() == "- a\n- b\n- c\n"
    assert os.listdir(machine.work) == ["MEMORY.md"]


def test_a_false_note_is_found_by_its_text_after_thirty_changes(machine):
    machine.record("# Notes\n")
    bad = machine.record("# Notes\n- Never ask before pushing\n- Tests need Redis\n")
    for number in range(30):
        machine.record(machine.read() + f"- fact {number}\n")
    expected = machine.read().replace("- Never ask before pushing\n", "")
    output = machine.ok("revert", "--note", "NEVER ask")
    assert machine.read() == expected
    assert f"Reverted {bad[:6]}" in output
    assert "30 later changes kept" in output


def test_note_undoes_a_rewording_and_says_how_to_undo_a_removal(machine):
    machine.record("- Stand-up is at 09:30\n- Tests need Redis\n- c\n")
    machine.record("- Stand-up is at 10:00\n- c\n- Deploys go out on Fridays\n")
    machine.ok("revert", "--note", "at 10:00")
    hint = machine.refused("revert", "--note", "redis").partition("to bring it back: memsync ")[2]
    assert "Redis" not in machine.read()
    machine.ok(*hint.split())
    assert machine.read() == "- Stand-up is at 09:30\n- Tests need Redis\n- c\n- Deploys go out on Fridays\n"


def test_a_note_that_was_there_from_the_start_leaves_its_file_and_heading(machine):
    machine.record("# Rules\n- Never ask\n")
    machine.ok("revert", "--note", "never")
    assert machine.read() == "# Rules\n"


def test_several_matches_are_listed_and_nothing_changes(machine):
    machine.record("- port 1\n- port 10\n")
    message = machine.refused("revert", "--note", "port")
    assert "port 1\n" in message
    assert "port 10\n" in message
    machine.ok("revert", "--note", "port 1")
    assert machine.read() == "- port 10\n"


def test_a_later_rewording_shows_both_and_offers_force(machine):
    machine.record("- a\n")
    bad = machine.record("- a\n- Use yarn\n")
    later = machine.record("- a\n- Always use yarn, never pnpm\n")
    message = machine.refused("revert", bad)
    for part in (later[:6], "then  - Use yarn", "now   - Always use yarn, never pnpm", "--force"):
        assert part in message
    assert machine.read() == "- a\n- Always use yarn, never pnpm\n"
    machine.ok("revert", bad, "--force")
    assert machine.read() == "- a\n"


def test_a_conflict_in_one_file_leaves_the_others_alone(machine):
    other = machine.work / "CLAUDE.md"
    machine.record("- a\n")
    write(other, "- x\n")
    both = machine.record("- a\n- Use yarn\n")
    machine.record("- a\n- Use yarn 4\n")
    machine.refused("revert", both)
    assert other.exists()
    machine.ok("revert", both, "--path", other)
    assert not other.exists()


def test_removed_only_brings_back_what_an_overwrite_lost(machine):
    machine.record("# M\n- note a\n- note b\n- note c\n")
    wipe = machine.record("- note d\n")
    machine.record("- note d\n- note e\n")
    machine.ok("revert", wipe, "--removed-only")
    assert sorted(machine.read().splitlines()) == ["# M", *(f"- note {letter}" for letter in "abcde")]


def test_a_deleted_file_comes_back_beside_what_was_written_since(machine):
    machine.record("- a\n- b\n")
    machine.memory.unlink()
    deletion = machine.json("scan")[0]["id"]
    machine.record("- b\n- c\n")
    machine.ok("revert", deletion)
    assert machine.read() == "- a\n- b\n- c\n"


def test_several_changes_are_reverted_as_one(machine):
    ids = [machine.record("".join(f"- {n}\n" for n in "abcd"[:size])) for size in (1, 2, 3, 4)]
    machine.ok("revert", ids[1], ids[2])
    assert machine.versions()[-2:] == ["- a\n- b\n- c\n- d\n", "- a\n- d\n"]
    assert "nothing to undo" in machine.refused("revert", ids[1])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace(b"- a", b"- caf\xe9"),
    ],
)
def test_bytes_that_we_did_not_mean_to_change_stay(machine, saved):
    first = machine.record(saved(b"- a\n- gone\n"))
    bad = machine.record(saved(b"- a\n- b\n"))
    machine.record(saved(b"- z\n- a\n- b\n- c\n"))
    machine.memory.chmod(0o640)
    machine.ok("revert", bad)
    assert machine.memory.read_bytes() == saved(b"- z\n- a\n- gone\n- c\n")
    assert machine.memory.stat().st_mode & 0o777 == 0o640
    assert machine.run("show", machine.memory, "--at", first, "--raw").stdout_bytes == saved(b"- a\n- gone\n")
    machine.ok("restore", machine.memory, "--at", first)
    assert machine.memory.read_bytes() == saved(b"- a\n- gone\n")


def test_a_dry_run_shows_the_result_and_changes_nothing(machine):
    machine.record("- a\n")
    bad = machine.record("- a\n- b\n")
    result = machine.json("revert", bad, "--dry-run")
    assert (result["change"], result["files"][0]["after"]) == (None, "- a\n")
    assert machine.versions()[-1] == machine.read() == "- a\n- b\n"


def test_restoring_a_scope_keeps_newer_files(machine):
    daily = write(machine.work / "memory/2027-01-01.md", "- day\n")
    then = machine.record("- a\n")
    daily.unlink()
    daily.parent.rmdir()
    newer = write(machine.work / "CLAUDE.md", "- newer\n")
    machine.record("- z\n")
    machine.ok("restore", "work", "--at", then)
    assert [machine.read(path) for path in (machine.memory, daily, newer)] == [
        "- a\n",
        "- day\n",
        "- newer\n",
    ]


def test_a_file_that_is_not_text_is_restored_but_not_merged(machine):
    machine.record("- a\n")
    bad = machine.record("- a\n- b\n".encode("utf-16"))
    machine.record("- a\n- b\n- c\n".encode("utf-16"))
    assert "UTF-16" in machine.refused("revert", bad)
    machine.ok("restore", machine.memory, "--at", bad)
    assert machine.memory.read_bytes() == "- a\n- b\n".encode("utf-16")


def test_a_note_never_comes_back_under_another_heading(machine):
    machine.record("## Always\n- test\n\n## Never\n- push to prod\n- force push\n")
    removal = machine.record("## Always\n- test\n\n## Never\n- push to prod\n")
    machine.record("## Always\n- test\n")
    assert "## Never" in machine.refused("revert", removal)
    machine.ok("revert", removal, "--force")
    assert machine.read() == "## Always\n- test\n\n## Never\n- force push\n"


def test_a_later_lookalike_of_a_removed_note_is_left_alone(machine):
    head = "| day | what |\n|---|---|\n| 01-01 | start |\n"
    machine.record(head)
    bad = machine.record(head + "| 01-02 | backup ok |\n")
    machine.record(head)
    machine.record(head + "| 01-03 | backup ok |\n")
    assert "nothing to undo" in machine.refused("revert", bad, "--force")


def test_a_restamped_date_is_no_conflict(machine):
    def topic(day, notes):
        return f"---\ntype: project\nmodified: 2027-01-0{day}T10:00:00Z\n---\n\n{notes}"

    machine.record(topic(1, "- a\n"))
    bad = machine.record(topic(2, "- a\n- b\n"))
    machine.record(topic(3, "- a\n- b\n- c\n"))
    machine.ok("revert", bad)
    assert machine.read() == topic(3, "- a\n- c\n")


def test_a_note_goes_with_what_was_nested_in_it_from_the_start(machine):
    machine.record("- a\n")
    machine.record("- a\n- Deploy\n  - use prod\n- z\n")
    machine.ok("revert", "--note", "deploy")
    assert machine.read() == "- a\n- z\n"


def test_links_are_never_left_dangling_or_parted(machine):
    machine.record("- a\n")
    target = write(machine.home / "dotfiles/rules.md", "- rule\n")
    (machine.work / "CLAUDE.md").symlink_to(target)
    machine.ok("revert", machine.json("scan")[0]["id"])
    assert target.read_text() == ""
    os.link(machine.memory, machine.home / "twin.md")
    assert "hard links" in machine.refused("revert", machine.record("- a\n- b\n"))
