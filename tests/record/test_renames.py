"""History itself says where a file went."""

import json
from pathlib import Path

import pytest
from helpers.machine import sync, write

pytestmark = pytest.mark.usefixtures("no_grace")
NOTES = "".join(f"- The {name} service logs to /var/log/{name}\n" for name in ("cart", "mail", "tax", "web"))


def trailers(machine):
    return machine.git("log", "--format=%(trailers:key=Renamed,valueonly)").decode().split()


def test_a_rename_is_recorded_once(machine):
    machine.record(NOTES, old := machine.work / "memory/old.md")
    old.rename(old.with_name("new.md"))
    machine.ok("scan")
    assert trailers(machine) == ["work/memory/old.md", "work/memory/new.md"]
    assert "memory/new.md" in machine.ok("log", old)
    assert machine.alerts() == []


def hand_over(machine):
    machine.record(NOTES, inner := machine.work / "api/CLAUDE.md")
    machine.ok("track", inner.parent, "--name", "api")
    return inner


def test_a_file_that_passed_to_another_scope_needs_no_cache(machine):
    inner = hand_over(machine)
    assert trailers(machine) == ["work/api/CLAUDE.md", "api/CLAUDE.md"]
    write(inner, "- Something else\n" + NOTES)
    changes = machine.json("log")
    Path(machine.places.file("atlas.json")).unlink()
    inner.unlink()
    assert [change["scope"] for change in machine.json("log")[: -len(changes)]] == ["api"]
    assert [alert["path"] for alert in machine.alerts()] == [str(inner)]


def test_its_notes_are_found_once_and_the_handover_is_not_reverted(machine):
    inner = hand_over(machine)
    assert [hit["path"] for hit in machine.json("search", "cart")] == [str(inner)]
    (change,) = (each["id"] for each in machine.json("log") if each["action"] == "handover")
    machine.refused("revert", change)
    assert machine.read(inner) == NOTES


def test_a_handover_that_format_1_kept_in_its_cache_enters_history(machine):
    machine.record(NOTES, gone := machine.work / "api/CLAUDE.md")
    gone.unlink()
    atlas = [[], [], [], ["work/api/CLAUDE.md"], {}, {}, 1, 1, [], ""]
    write(Path(machine.places.file("atlas.json")), json.dumps(atlas))
    assert machine.json("log")[0]["action"] == "handover"
    assert machine.alerts() == []


def test_a_handover_deletes_nothing_on_another_machine(pair):
    laptop, desktop = pair
    (desktop.work / "api").mkdir()
    laptop.record(NOTES, laptop.work / "api/CLAUDE.md")
    sync(laptop, desktop)
    laptop.ok("track", laptop.work / "api", "--name", "api")
    sync(laptop, desktop)
    assert desktop.read(desktop.work / "api/CLAUDE.md") == NOTES


def test_a_copy_that_was_overwritten_is_no_rename(machine):
    machine.record("- a\n- b\n")
    for text in ("- a\n- b\n", "- x\n- y\n"):
        machine.record(text, machine.work / "CLAUDE.md")
    machine.memory.unlink()
    assert "renamed_to" not in machine.json("scan")[0]["files"][0]
