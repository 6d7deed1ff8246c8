import shutil
from pathlib import Path

import pytest
from helpers.machine import everything_in, write
from helpers.samples import auto_memory

from memsyncd.disk.replace import Swap

NOTES = "- a\n- b\n- Use yarn\n- The password is hunter22x\n"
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


def test_auto_memory_and_pages_leave_their_old_place_so_that_no_note_stands_twice(machine):
    old = write(auto_memory(machine, machine.work), "- Use yarn\n- Tests need Redis\n")
    machine.ok("agent", "save", "https://example.com/a", "--in", "work", input="A page about zebras")
    moved = machine.work.rename(machine.home / "moved")
    new = write(auto_memory(machine, moved), "- Learned since\n")
    machine.ok("track", moved, "--name", "work")
    assert (old.exists(), machine.read(new)) == (False, "- Learned since\n- Use yarn\n- Tests need Redis\n")
    assert len(list(Path(machine.places.memory).rglob("example-com-*"))) == 1
    machine.ok("forget", "yarn", "--yes")
    machine.ok("track", moved.rename(machine.work), "--name", "work")
    assert machine.read(old) == "- Learned since\n- Tests need Redis\n"
    assert machine.alerts() == []
    machine.assert_whole()


def test_auto_memory_that_was_copied_by_hand_leaves_its_old_place_too(machine):
    old = write(auto_memory(machine, machine.work), "- a\n")
    machine.ok("scan")
    moved = machine.work.rename(machine.home / "moved")
    new = write(auto_memory(machine, moved), "- a\n")
    machine.ok("track", moved, "--name", "work")
    assert (old.exists(), machine.read(new), machine.alerts()) == (False, "- a\n", [])
    assert len(machine.json("search", "a")) == 1


def test_auto_memory_that_is_written_to_as_it_leaves_its_old_place_stays_there(machine, monkeypatch):
    old = write(auto_memory(machine, machine.work), "- a\n")
    machine.ok("scan")
    moved, perform = machine.work.rename(machine.home / "moved"), Swap.perform

    def racing(swap):
        if swap.path == str(old):
            write(old, "- a\n- late\n")
        perform(swap)

    monkeypatch.setattr(Swap, "perform", racing)
    machine.ok("track", moved, "--name", "work")
    assert (machine.read(old), machine.read(auto_memory(machine, moved))) == ("- a\n- late\n", "- a\n")
    assert machine.json("search", "late")
    machine.assert_whole()


def to_an_inner_workspace(machine):
    machine.record(NOTES, path := machine.work / "api/CLAUDE.md")
    machine.ok("track", path.parent)
    return path


def to_the_target_of_a_link(machine):
    machine.record(NOTES, path := machine.work / "CLAUDE.md")
    path.rename(machine.work / "AGENTS.md")
    path.symlink_to("AGENTS.md")
    return machine.work / "AGENTS.md"


def to_a_workspace_that_is_found_later(machine):
    (project := machine.home / "shop").mkdir()
    machine.record(NOTES, path := auto_memory(machine, project))
    machine.ok("track", project)
    return path


@pytest.mark.parametrize(
    "pass_on", [to_an_inner_workspace, to_the_target_of_a_link, to_a_workspace_that_is_found_later]
)
def test_the_notes_of_a_file_that_has_passed_to_another_name_stand_once(machine, pass_on):
    path = pass_on(machine)
    for arguments in (["search", "yarn"], ["search", "yarn", "--history"], ["blame", "yarn"]):
        assert [hit["path"] for hit in machine.json(*arguments)] == [str(path)]
    assert len(machine.json("blame", path)) == 4
    assert len(machine.alerts()) == 1
    assert machine.ok("show").count("recorded elsewhere") == 1
    machine.ok("forget", "password", "--yes")
    machine.ok("revert", "--note", "yarn")
    assert machine.read(path) == machine.ok("show", path, "--raw") == "- a\n- b\n"
    assert machine.json("search", "yarn") == []
    assert [alert["kind"] for alert in machine.alerts()] == ["secret"]
    machine.fix(machine.alerts()[0])
    path.unlink()
    assert machine.json("search", "b") == []
    assert len(machine.alerts()) <= 1


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: write(path, "- junk\n")])
def test_a_wipe_is_not_hidden_by_a_workspace_that_is_found_around_the_file(machine, damage):
    machine.record("- a\n- b\n- c\n", path := machine.work / "api/CLAUDE.md")
    damage(path)
    if path.exists():
        machine.ok("scan")
    machine.ok("track", path.parent)
    machine.fix(machine.alerts("wipe")[0])
    assert (machine.read(path).startswith("- a\n- b\n- c\n"), machine.alerts()) == (True, [])


def test_a_note_forgotten_in_an_inner_workspace_stays_so_once_that_is_untracked(machine):
    path = to_an_inner_workspace(machine)
    machine.ok("forget", "yarn", "--yes")
    machine.ok("untrack", path.parent)
    assert machine.json("search", "yarn") == []


def test_any_one_of_several_untracked_folders_can_be_tracked_again(machine):
    paths = [write(machine.work / f"{name}/CLAUDE.md", "- a\n") for name in ("one", "two")]
    for path in paths:
        machine.ok("untrack", path.parent)
    machine.ok("track", paths[1].parent)
    write(paths[1], "- a\n- zebra\n")
    assert machine.json("search", "zebra")


def test_topic_files_are_carried_whole_even_if_empty_or_there_already(machine):
    old = auto_memory(machine, machine.work).parent
    write(old / "empty.md", "")
    machine.record("---\nname: old\n---\n\nUse yarn.\n", old / "tool.md")
    moved = machine.work.rename(machine.home / "moved")
    new = write(auto_memory(machine, moved).with_name("tool.md"), "---\nname: new\n---\n\nAvoid pnpm here.\n")
    machine.ok("track", moved, "--name", "work")
    assert machine.read(new) == "---\nname: new\n---\n\nAvoid pnpm here.\n\nUse yarn.\n"
    assert (machine.read(new.with_name("empty.md")), list(old.iterdir())) == ("", [])


@pytest.mark.parametrize("choice", [["untrack"], ["track", "--local"]])
@pytest.mark.parametrize("which", ["workspace", "file", "auto memory"])
def test_what_was_kept_from_sync_stays_so_after_a_move(machine, remote, choice, which):
    path = auto_memory(machine, machine.work) if which == "auto memory" else machine.memory
    machine.record("- private\n", path)
    machine.record("- other\n", machine.work / "CLAUDE.md")
    if which == "workspace":
        machine.ok("track", machine.work, "--local")
    else:
        machine.ok(*choice, path)
    machine.join(remote)
    machine.ok("track", machine.work.rename(machine.home / "moved"), "--name", "work")
    machine.ok("sync")
    assert b"private" not in everything_in(remote)
    assert (b"other" in everything_in(remote)) == (which != "workspace")


def test_a_local_workspace_that_is_found_under_a_new_name_does_not_sync(machine, remote):
    machine.record("- private\n")
    machine.ok("track", machine.work, "--local")
    machine.ok("track", machine.work.rename(machine.home / "moved"), "--name", "another")
    assert "seems to be work" in machine.join(remote)
    assert b"private" not in everything_in(remote)
