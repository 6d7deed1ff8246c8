import os
import shutil

import pytest
from helpers.machine import everything_in, sync, texts, write
from helpers.projects import clone
from helpers.samples import SECRET, auto_memory

from memsyncd.sync.identity import normalised

pytestmark = pytest.mark.usefixtures("no_grace")


def test_no_secret_past_or_home_path_is_pushed(new_machine, remote):
    a = new_machine().set_up()
    a.record("- private past\n")
    a.record("- a\n")
    a.join(remote)
    a.record(f"- a\n- ghp_{SECRET * 3}\n")
    a.record("- a\n- b\n")
    a.record(f"- The staging password is {SECRET}\n", a.work / "CLAUDE.md")
    a.record("- named\n", a.work / f"memory/ghp_{SECRET * 3}.md")
    a.ok("resolve", "--accept")
    a.ok("sync")
    pushed = everything_in(remote)
    assert b"- a\n- b\n" in pushed
    assert not any(word.encode() in pushed for word in (SECRET, "private past", str(a.home)))
    (alert,) = (each for each in a.alerts("secret") if each["path"].endswith("CLAUDE.md"))
    a.ok("resolve", alert["id"], "--accept")
    a.ok("sync")
    assert b"staging password" in everything_in(remote)


def test_a_project_is_one_scope_wherever_and_whenever_it_is_cloned(pair, remote):
    a, b = pair
    here = clone(a, "code/shop", "git@Example.com:me/shop.git")
    write(auto_memory(a, here), "- learned\n")
    write(a.home / ".openclaw-job/workspace/MEMORY.md", "- claw\n")
    write(a.home / ".codex/AGENTS.md", "- global\n")
    sync(a, b)
    assert b.json("status")["sync"]["scopes_elsewhere"] == 3
    there = clone(b, "src/other-name", "https://me:hunter2@example.com/me/shop")
    (b.home / ".openclaw-job/workspace").mkdir(parents=True)
    (b.home / ".codex").mkdir()
    b.ok("sync")
    assert b.read(auto_memory(b, there)) == "- learned\n"
    assert b.read(b.home / ".openclaw-job/workspace/MEMORY.md") == "- claw\n"
    assert b.read(b.home / ".codex/AGENTS.md") == "- global\n"
    assert b"hunter2" not in everything_in(remote)


def test_remote_urls_are_normalised():
    urls = ["git@h.io:a/b.git", "ssh://git@h.io:22/a/b", "https://u:p@H.io/a/b.git/", "http://h.io/a/b"]
    assert set(map(normalised, urls)) == {"h.io/a/b"}


def test_two_clones_and_a_shared_slug_are_never_synced_on_a_guess(pair, remote):
    a, _ = pair
    for folder in ("one", "two"):
        write(clone(a, folder, "git@example.com:me/shop") / "MEMORY.md", f"- guess {folder}\n")
    write(auto_memory(a, clone(a, "x_y", "git@example.com:me/first")), "- guess slug\n")
    clone(a, "x-y", "git@example.com:me/second")
    output = a.ok("sync")
    assert "same project" in output
    assert "same slug" in output
    assert b"guess" not in everything_in(remote)


def test_local_scopes_and_files_in_the_projects_git_are_neither_sent_nor_written(pair, remote):
    a, b = pair
    a.git("init", cwd=a.work)
    a.git("remote", "add", "origin", "git@example.com:me/work", cwd=a.work)
    a.git("add", ".", cwd=a.work)
    a.record("- a\n- b\n- c\n- in git\n")
    write(a.home / ".codex/AGENTS.md", "- stays here\n")
    a.ok("track", a.home / ".codex", "--local")
    b.record("- from b\n- a\n- b\n- c\n")
    sync(a, b)
    assert "from b" not in a.read()
    assert b"in git" not in everything_in(remote)
    assert b"stays here" not in everything_in(remote)
    assert {left["path"] for left in a.json("status")["sync"]["not_synced"]} == {
        str(a.memory),
        str(a.home / ".codex"),
    }
    a.config.write_text(a.config.read_text().replace('name = "work"', 'name = "work"\nsync_git_files = true'))
    sync(a, b)
    assert texts(a, b) == ["- from b\n- a\n- b\n- c\n- in git\n"] * 2


def test_names_that_differ_only_in_case_never_overwrite_each_other(pair, monkeypatch):
    a, b = pair
    a.record("- lower\n", a.work / "memory.md")
    a.ok("sync")
    with monkeypatch.context() as patch:
        # Such a disk finds a file under any case of its name, and lists it under one.
        lexists = os.path.lexists
        patch.setattr(
            os.path, "lexists", lambda path: lexists(path) or str(path).lower() == str(b.memory).lower()
        )
        assert "takes its name for that of another" in b.ok("sync")
    assert b.read() == "- a\n- b\n- c\n"
    sync(b, a)
    assert [m.read(m.work / "memory.md") for m in pair] == ["- lower\n"] * 2


def test_a_file_that_becomes_a_folder_arrives_as_one(pair):
    a, b = pair
    rules = write(a.work / ".clinerules", "- x\n- y\n")
    sync(a, b)
    rules.unlink()
    write(rules / "default.md", "- x\n- y\n")
    sync(a, b)
    assert a.read(rules / "default.md") == b.read(b.work / ".clinerules/default.md") == "- x\n- y\n"


def test_one_path_that_cannot_be_written_stops_no_other(pair):
    a, b = pair
    write(b.work / "memory", "a file, not a folder")
    write(a.work / "memory/note.md", "- x\n")
    a.record("- a\n- b\n- c\n- d\n")
    a.ok("sync")
    assert "not a folder that can be written to" in b.ok("sync")
    assert b.read() == a.read()


@pytest.mark.parametrize("syncs_meanwhile", [True, False])
def test_what_a_scope_recorded_while_local_never_goes_out(pair, remote, syncs_meanwhile):
    a, _ = pair
    a.ok("track", a.work, "--local")
    write(auto_memory(a, clone(a, "work/inner", "git@example.com:me/inner")), "- private inner\n")
    a.record("- a\n- b\n- c\n- private\n")
    if syncs_meanwhile:
        a.ok("sync")
    a.record("- a\n- b\n- c\n")
    auto_memory(a, a.work / "inner").unlink()
    a.config.write_text(a.config.read_text().replace("local = true", ""))
    a.ok("sync")
    assert b"private" not in everything_in(remote)


def test_another_project_at_the_same_path_is_another_scope(pair):
    a, b = pair
    here, there = (clone(machine, "shop", "git@example.com:me/shop") for machine in pair)
    write(here / "MEMORY.md", "- shop\n")
    sync(a, b)
    shutil.rmtree(here)
    write(clone(a, "shop", "git@example.com:me/other") / "MEMORY.md", "- Something else\n")
    sync(a, b)
    assert "sync --add" in a.json("status")["sync"]["blocked"][0]["reason"]
    a.ok("sync", "--add", here)
    b.ok("sync")
    assert b.read(there / "MEMORY.md") == "- shop\n"
    assert a.is_synced()
    assert b.ok("show", "shop-2/MEMORY.md", "--raw") == "- Something else\n"


def test_a_scope_that_has_moved_goes_on_syncing(pair):
    a, b = pair
    here, there = (clone(machine, "shop", "git@example.com:me/shop") for machine in pair)
    write(here / "MEMORY.md", "- shop\n")
    sync(a, b)
    a.ok("track", moved := here.rename(a.home / "moved"), "--name", "shop")
    write(moved / "MEMORY.md", "- shop\n- more\n")
    sync(a, b)
    assert b.read(there / "MEMORY.md") == "- shop\n- more\n"


def test_a_vanished_auto_memory_folder_deletes_nothing_elsewhere(pair):
    a, b = pair
    write(auto_memory(a, a.work), "- learned\n")
    sync(a, b)
    shutil.rmtree(a.home / ".claude/projects")
    write(auto_memory(b, b.work).with_name("topic.md"), "- new\n")
    sync(b, a, a, b)
    assert b.read(auto_memory(b, b.work)) == "- learned\n"
