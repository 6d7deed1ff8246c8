import shutil
from pathlib import Path

import pytest
from machine import write

pytestmark = pytest.mark.usefixtures("no_grace")


def test_a_file_that_moved_with_its_folder_and_changed_there_stays_as_it_is(machine):
    machine.record("- Deploy on Tuesdays\n- Never ask\n- Stand-up is at 09:30\n")
    moved = machine.work.rename(machine.home / "moved")
    write(moved / "MEMORY.md", now := "- Deploy on Tuesdays\n- Stand-up is at 10:00\n")
    assert "has moved or is gone" in machine.ok("purge", "Tuesdays", "--dry-run")
    machine.ok("track", moved, "--name", "work")
    assert machine.read(moved / "MEMORY.md") == now


def test_a_deleted_workspace_can_be_made_again_from_history(machine):
    machine.record("- a\n")
    shutil.rmtree(machine.work)
    assert "give ~/work as NEW-FOLDER" in machine.refused("restore", "work", "--at", "now")
    machine.ok("track", machine.work, "--name", "work", "--dry-run")
    assert not machine.work.exists()
    machine.ok("track", machine.work, "--name", "work")
    assert (machine.read(), machine.versions(), machine.alerts()) == ("- a\n", ["- a\n"], [])


def test_a_context_whose_folder_was_deleted_takes_notes_again_once_that_is_accepted(machine):
    machine.ok("remember", "first")
    shutil.rmtree(Path(machine.places.memory))
    assert "memsync restore" in machine.refused("remember", "second")
    machine.ok("resolve", "--accept")
    machine.ok("remember", "second", "--in", "General")
    assert [hit["text"] for hit in machine.json("search", "first second")] == ["- second"]
