import json
import shutil

import pytest
from helpers.machine import python_with, wait_until, write
from helpers.samples import auto_memory

pytestmark = pytest.mark.usefixtures("no_grace")


def only(machine, kind):
    (alert,) = machine.alerts()
    assert alert["kind"] == kind
    return alert


def test_an_overwrite_is_a_wipe_that_one_command_undoes(machine):
    machine.record("- a\n- b\n- c\n")
    wipe = machine.record("- d\n")
    machine.record("- d\n- e\n")
    alert = only(machine, "wipe")
    assert machine.read() == "- d\n- e\n"
    assert alert["hint"] in machine.ok("log")
    assert alert["hint"] in machine.run("status").stdout
    assert [change["id"] for change in machine.json("log") if change["alerts"]] == [wipe]
    machine.fix(alert)
    assert (machine.read(), machine.alerts()) == ("- a\n- b\n- c\n- d\n- e\n", [])


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_text("# Template\n\nFill me in.\n")]
)
def test_many_files_lost_together_are_one_alert(machine, damage):
    files = {write(machine.work / f"memory/{n}.md", f"Fact {'xyz'[n % 3] * n}.\n") for n in range(23)}
    before = {path: path.read_text() for path in files}
    machine.start_daemon()
    for path in files:
        damage(path)
    wait_until(lambda: "23 files" in json.dumps(machine.alerts()))
    machine.fix(only(machine, "wipe"))
    assert all(text in path.read_text() for path, text in before.items())
    assert machine.alerts() == []


@pytest.mark.parametrize("target_first", [True, False])
def test_notes_that_move_to_other_files_are_no_wipe(machine, target_first):
    machine.record("- a\n- b\n- c\n- d\n")
    steps = [("* a\n* b\n* c\n", machine.work / "memory/topic.md"), ("- d\n", machine.memory)]
    for step in steps if target_first else steps[::-1]:
        machine.record(*step)
    assert machine.alerts() == []


@pytest.mark.parametrize(
    ("more", "after", "alerts"),
    [
        ("", "---\ntype: user\n---\n\nAll is open again.\n", 0),
        ("", None, 0),
        ("", "", 1),
        ("- x\n- y\n", None, 1),
    ],
)
def test_a_topic_file_is_one_memory(machine, more, after, alerts):
    topic = auto_memory(machine, machine.work).with_name("freeze.md")
    text = (
        "---\ntype: project\n---\n\nMerges are frozen.\n\n**Why:** a release.\n\n**How to apply:** wait.\n\n"
    )
    machine.record(text + more, topic)
    topic.unlink() if after is None else write(topic, after)
    assert len(machine.alerts("wipe")) == alerts


def test_a_compaction_can_be_accepted_and_that_outlasts_the_index(machine):
    machine.record("- a\n- b\n- c\n- d\n")
    machine.record("- summary\n")
    alert = only(machine, "wipe")
    machine.ok("resolve", alert["id"][:3], "--accept")
    write(machine.repository.with_name("index.db"), "")
    assert (machine.read(), machine.alerts()) == ("- summary\n", [])
    machine.ok("resolve", alert["id"], "--reopen")
    assert alert["hint"] in machine.ok("resolve")


def test_a_stale_write_is_a_lost_update(machine):
    machine.record("- m\n")
    machine.record("- m\n- Tests need Redis\n")
    machine.record("- m\n- Deploy on Fridays\n")
    machine.fix(only(machine, "lost-update"))
    assert (machine.read(), machine.alerts()) == ("- m\n- Tests need Redis\n- Deploy on Fridays\n", [])


def test_ordinary_edits_raise_nothing(machine):
    for text in (
        "- m\n- n\n",
        "- m\n- n\n- Use yarn\n",
        "- m\n- n\n- Use yarn 4\n",
        "- m\n- n\n",
        "- n\n- Other\n",
    ):
        machine.record(text)
        assert machine.alerts() == []


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_removed_note_that_is_written_again_has_returned(machine, by_hand):
    note = "- It's `$(rm)` \x1b[1m time\n"
    machine.record(f"- m\n{note}")
    machine.record("- m\n") if by_hand else machine.ok("forget", "time", "--yes")
    machine.record(f"- m\n{note}- new\n")
    machine.fix(only(machine, "returned"))
    assert (machine.read(), machine.alerts()) == ("- m\n- new\n", [])


def test_line_201_of_claudes_index_is_named_with_a_warning_before(machine):
    index = auto_memory(machine, machine.work)
    lines = [f"- topic {number}\n" for number in range(1, 202)]
    machine.record("".join(lines[:200]), index)
    assert machine.alerts() == []
    assert "200 of Claude Code's 200 lines" in machine.json("status")["warnings"][0]["message"]
    machine.ok("remember", "topic 201", "--in", index)
    assert only(machine, "over-limit")["message"].endswith('not loaded: "topic 201"')
    assert [note["text"] for note in machine.json("show", index)["notes"] if not note["loaded"]] == [
        "- topic 201"
    ]
    machine.ok("forget", "topic 7", "--yes")
    assert machine.alerts() == []


def test_only_the_copy_of_a_note_that_is_past_the_limit_is_not_loaded(machine):
    machine.record("- same\n" * 201, index := auto_memory(machine, machine.work))
    assert [note["line"] for note in machine.json("show", index)["notes"] if not note["loaded"]] == [201]


def test_openclaw_loses_the_middle(machine):
    notes = ["- " + "a" * 14_000, "- middle " + "😀" * 1500, "- " + "z" * 4_000]
    machine.record("\n".join(notes), machine.home / ".openclaw/workspace/MEMORY.md")
    assert only(machine, "over-limit")["message"].count('"middle') == 1
    assert "aaa" not in machine.alerts()[0]["message"]
    write(machine.home / ".openclaw/openclaw.json", "{agents: {defaults: {bootstrapMaxChars: 50000}}}")
    assert machine.alerts() == []


def test_codexs_limit_is_shared_and_matters_only_where_it_is_installed(machine):
    write(machine.work / "AGENTS.md", "- " + "a" * 20_000)
    write(machine.work / "api/AGENTS.md", f"- {'b' * 12_000}\n- late {'c' * 1000}\n")
    assert machine.alerts() == []
    (machine.home / ".codex").mkdir()
    assert '"late' in only(machine, "over-limit")["message"]


def test_a_renamed_project_is_no_deletion_and_one_command_carries_its_memory(machine):
    write(auto_memory(machine, machine.work), "- learned\n")
    machine.record("- a\n")
    renamed = machine.work.rename(machine.home / "renamed")
    machine.fix(only(machine, "moved"))
    assert machine.read(auto_memory(machine, renamed)) == "- learned\n"
    assert machine.versions() == ["- a\n"]
    assert machine.versions("work/@claude/memory/MEMORY.md") == ["- learned\n"]
    assert machine.alerts() == []


def test_the_memory_of_a_removed_worktree_joins_that_of_its_new_place(machine):
    main = write(machine.home / "main/MEMORY.md", "- shared\n- main only\n")
    write(machine.work / "memory/topic.md", "- topic\n")
    machine.record("- shared\n- worktree only\n")
    shutil.rmtree(machine.work)
    assert "NEW-FOLDER" in only(machine, "moved")["hint"]
    machine.ok("track", main.parent, "--name", "work")
    assert machine.read(main) == "- shared\n- main only\n- worktree only\n"
    assert machine.read(main.parent / "memory/topic.md") == "- topic\n"
    assert machine.alerts() == []


def test_an_alert_reaches_the_desktop_without_any_notes_text(machine):
    heard = machine.home / "heard"
    write(machine.home / "bin/notify-send", f'#!/bin/sh\necho "$@" >> {heard}\n').chmod(0o755)
    machine.env["PATH"] = f"{machine.home}/bin:{machine.env['PATH']}"
    machine.record("- private a\n- private b\n- private c\n")
    machine.start_daemon(python_with("import memsyncd.daemon.housekeeper as h; h._ANNOUNCE_SECONDS = 0.05"))
    write(machine.memory, "- d\n")
    wait_until(lambda: heard.exists() and "wipe: '~/work/MEMORY.md'" in heard.read_text())
    assert "private" not in heard.read_text()


def test_putting_a_wiped_file_back_by_hand_is_no_second_wipe(machine):
    for text in ("- a\n- b\n- c\n", "- x\n- y\n- z\n", "- a\n- b\n- c\n"):
        machine.record(text)
    assert machine.alerts() == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- User likes tea\n- User lives in Paris\n- User has a dog\n", "- User has a cat\n"),
        ("# Deploy\n" + "One more line of the one long paragraph.\n" * 4, ""),
    ],
)
def test_a_lookalike_or_a_single_paragraph_hides_no_wipe(machine, before, after):
    machine.record(before)
    machine.record(after)
    machine.fix(only(machine, "wipe"))
    assert machine.read() == before + after
