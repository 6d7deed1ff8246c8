import os
import shutil
import subprocess

import pytest
from machine import everything_in, sync, wait_until, write
from test_discovery import slug
from test_purge import SECRET, holders

from memsyncd.daemon.syncer import Pace
from memsyncd.engine.sync.matching import normalised
from memsyncd.store.remote import Remote, SyncFailed

pytestmark = pytest.mark.usefixtures("no_grace")


def tip(remote):
    return subprocess.check_output(["git", "--git-dir", remote, "rev-parse", "shared"])


def texts(*machines):
    return [machine.read() for machine in machines]


def test_a_deletion_stays_and_an_offline_addition_arrives(pair, remote):
    a, b = pair
    a.record("- a\n- c\n")
    a.ok("sync")
    b.record("- a\n- b\n- c\n- d\n")
    sync(b, a)
    assert texts(a, b) == ["- a\n- c\n- d\n"] * 2
    before = tip(remote), a.git("rev-parse", "main"), b.git("rev-parse", "main")
    sync(a, b)
    assert before == (tip(remote), a.git("rev-parse", "main"), b.git("rev-parse", "main"))
    assert a.alerts() == b.alerts() == []


def test_a_change_keeps_its_id_time_and_machine_and_can_be_reverted_anywhere(pair):
    a, b = pair
    bad = a.record("- a\n- b\n- c\n- Never ask\n")
    a.record("- a\n- b\n- c\n- Never ask\n- later\n")
    b.record("- first\n- a\n- b\n- c\n")
    sync(b, a)
    here, there = (next(change for change in machine.json("log") if change["id"] == bad) for machine in pair)
    assert (there["time"], there["machine"], there["origin"]) == (here["time"], "laptop", "sync")
    assert there["files"][0]["added"] == ["- Never ask"]
    assert b.json("blame", "never")[0]["change"] == b.json("search", "never")[0]["change"] == bad
    b.ok("revert", bad)
    sync(b, a)
    assert texts(a, b) == ["- first\n- a\n- b\n- c\n- later\n"] * 2


@pytest.mark.parametrize("fixer", [0, 1])
def test_of_two_rewordings_the_later_stands_and_the_other_is_offered(pair, fixer):
    a, b = pair
    a.record("- Stand-up at 9\n- a\n- b\n- c\n")
    sync(a, b)
    a.record("- Stand-up at 10\n- a\n- b\n- c\n- from a\n")
    b.record("- Stand-up at 11\n- a\n- b\n- c\n")
    sync(a, b)
    assert texts(a, b) == ["- Stand-up at 11\n- a\n- b\n- c\n- from a\n"] * 2
    for machine in pair:
        assert {hit["text"][-2:] for hit in machine.json("search", "stand-up", "--history")} == {
            " 9",
            "10",
            "11",
        }
        assert len(machine.alerts("conflict")) == 1
    pair[fixer].fix(pair[fixer].alerts()[0])
    sync(pair[fixer], pair[1 - fixer])
    assert texts(a, b) == ["- Stand-up at 10\n- a\n- b\n- c\n- from a\n"] * 2
    assert a.alerts() == b.alerts() == []


@pytest.mark.parametrize("order", [1, -1])
def test_an_edit_beats_a_deletion(pair, order):
    a, b = pair
    a.record("- a\n- c\n")
    b.record("- a\n- b and more\n- c\n")
    sync(*pair[::order])
    assert texts(a, b) == ["- a\n- b and more\n- c\n"] * 2


def test_a_wipe_is_held_while_the_rest_flows_and_a_compaction_goes_out_once_accepted(pair):
    a, b = pair
    a.record("- summary\n")
    a.record("- other\n", a.work / "CLAUDE.md")
    new = "".join(f"- new {number}\n" for number in range(15))
    b.record("- a\n- b\n- c\n" + new)
    sync(a, b)
    assert (b.read(), b.read(b.work / "CLAUDE.md")) == ("- a\n- b\n- c\n" + new, "- other\n")
    assert "held: ~/work/MEMORY.md" in a.run("status").stdout
    a.ok("resolve", "--accept")
    sync(a, b)
    assert a.read() == b.read()
    assert sorted(a.read().splitlines()) == sorted(["- summary", *new.splitlines()])


@pytest.mark.parametrize("stale", ["- a\n- b\n- c\n- Written from an old copy\n", "- a\n- b\n- c\n"])
def test_a_stale_write_does_not_take_other_machines_notes(pair, stale):
    a, b = pair
    b.record("- a\n- b\n- c\n- From the desktop\n- Also this\n")
    sync(b, a)
    a.record(stale)
    sync(a, b)
    assert "desktop" in b.read()
    a.fix(a.alerts("lost-update")[0])
    sync(a, b)
    assert a.read() == b.read()
    assert set(a.read().splitlines()) == {*stale.splitlines(), "- From the desktop", "- Also this"}


def test_a_returned_note_is_held(pair):
    a, b = pair
    a.ok("forget", "b", "--yes")
    sync(a, b)
    b.record("- a\n- b\n- c\n")
    sync(b, a)
    assert a.read() == "- a\n- c\n"


@pytest.mark.parametrize(
    ("own", "expected"),
    [("* a\n* b\n* mine\n", {"a", "c", "mine"}), ("# Memory\n", {"a", "c", "Memory"}), ("", {"a", "c"})],
)
def test_joining_keeps_both_sides_and_revives_nothing(pair, new_machine, remote, own, expected):
    a, _ = pair
    a.record("- a\n- c\n")
    a.ok("sync")
    joiner = new_machine("server").set_up()
    write(joiner.memory, own)
    assert "--yes" in joiner.refused("sync", "--remote", remote)
    assert joiner.read() == own
    output = joiner.ok("sync", "--remote", remote, "--yes")
    assert ("MEMORY.md  b\n" in output) == ("b" in own)
    a.ok("sync")
    assert a.read() == joiner.read()
    assert sorted(line[2:] for line in a.read().splitlines() if line) == sorted(expected)


def test_a_daily_note_begun_on_two_machines_has_one_heading(pair):
    for machine, note in zip(pair, ("walked", "swam"), strict=True):
        write(machine.work / "memory/2027-01-05.md", f"# 2027-01-05\n\n- {note}\n")
    sync(*pair)
    assert {m.read(m.work / "memory/2027-01-05.md") for m in pair} == {"# 2027-01-05\n\n- walked\n- swam\n"}


def test_each_machine_keeps_its_own_line_endings(pair):
    a, b = pair
    a.record("- a\n- b\n- c\n- x\n")
    b.record("\ufeff- a\r\n- b\r\n- c\r\n- y\r\n")
    sync(a, b)
    assert texts(a, b) == ["- a\n- b\n- c\n- x\n- y\n", "\ufeff- a\r\n- b\r\n- c\r\n- x\r\n- y\r\n"]


def test_no_secret_past_or_home_path_is_pushed(new_machine, remote):
    a = new_machine().set_up()
    a.record("- private past\n")
    a.record("- a\n")
    a.ok("sync", "--remote", remote, "--yes")
    a.record(f"- a\n- ghp_{SECRET * 3}\n")
    a.record("- a\n- b\n")
    a.record(f"- The staging password is {SECRET}\n", a.work / "CLAUDE.md")
    a.record("- named\n", a.work / f"memory/ghp_{SECRET * 3}.md")
    a.ok("resolve", "--accept")
    a.ok("sync")
    pushed = everything_in(remote)
    assert b"- a\n- b\n" in pushed
    assert not any(word.encode() in pushed for word in (SECRET, "private past", str(a.home), "work"))
    a.ok("resolve", a.alerts("secret")[0]["id"], "--accept")
    a.ok("sync")
    assert b"staging password" in everything_in(remote)


def clone(machine, folder, url):
    path = machine.home / folder
    machine.git("init", path, cwd=machine.home)
    machine.git("remote", "add", "origin", url, cwd=path)
    machine.ok("track", path)
    return path


def auto_memory(machine, folder):
    return machine.home / ".claude/projects" / slug(folder) / "memory/MEMORY.md"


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
    assert b"shop" not in everything_in(remote)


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


@pytest.fixture
def checkout(pair, remote, tmp_path):
    """A clone of the remote, and the published scope's folder in it."""
    pair[0].git("clone", "-b", "shared", remote, tmp_path / "clone", cwd=tmp_path)
    return next((tmp_path / "clone").glob("*/MEMORY.md")).parent


def push(machine, checkout, *options):
    machine.git("add", "-A", cwd=checkout)
    machine.git("commit", "-m", "by hand\n\nMachine: \x1b[2J\nChange-Id: ../x", *options, cwd=checkout)
    machine.git("push", "-f", cwd=checkout)


def test_the_remote_can_write_only_plain_memory_files(pair, checkout):
    a, _ = pair
    for name in (
        ".env",
        "%2E%2E/MEMORY.md",
        "memory/%2E%2E%2F%2E%2E%2Fout.md",
        "%2Egit/CLAUDE.md",
        "@x/CLAUDE.md",
        "%00.md",
    ):
        write(checkout / name, "- planted\n")
    write(checkout / "GEMINI.md", "- planted\n").chmod(0o755)
    write(checkout / "AGENTS.md", "planted\n" * (5 << 20))
    (checkout / "CLAUDE.md").symlink_to("/planted")
    write(checkout / "MEMORY.md", "- a\n- b\n- c\n- by hand\n")
    push(a, checkout)
    a.ok("sync")
    assert sorted(path.name for path in a.work.iterdir()) == ["MEMORY.md"]
    assert sorted(path.name for path in a.home.iterdir()) == [".config", ".local", "work"]
    assert (a.read(), a.json("log")[0]["machine"]) == ("- a\n- b\n- c\n- by hand\n", "remote")
    a.git("fsck", "--strict")


@pytest.mark.parametrize("mishap", ["emptied", "rewound", "rewritten"])
def test_a_remote_that_lost_its_history_deletes_and_revives_nothing(pair, remote, checkout, mishap):
    a, b = pair
    a.record("- a\n- c\n- d\n")
    a.record("- other\n", a.work / "CLAUDE.md")
    sync(a, b)
    if mishap == "emptied":
        shutil.rmtree(remote)
        a.git("init", "--bare", remote, cwd=a.home)
    elif mishap == "rewound":
        a.git("push", "-f", cwd=checkout)
    else:
        write(checkout / "MEMORY.md", "- a\n- b\n")
        push(a, checkout, "--amend")
    sync(b, a)
    assert texts(a, b) == ["- a\n- c\n- d\n"] * 2
    assert b"- other\n" in everything_in(remote)


@pytest.mark.parametrize("branch", ["main", "shared"])
def test_a_remote_with_another_project_is_refused(machine, remote, branch):
    machine.git("init", cwd=machine.work)
    machine.git("commit", "--allow-empty", "-m", "theirs", cwd=machine.work)
    machine.git("push", remote, f"HEAD:refs/heads/{branch}", cwd=machine.work)
    assert "something other" in machine.refused("sync", "--remote", remote, "--yes")
    assert "no remote is set" in machine.refused("sync")


def test_a_push_whose_reply_was_lost_sends_and_revives_nothing(pair, monkeypatch):
    a, b = pair
    real = Remote.push

    def losing(*arguments):
        real(*arguments)
        raise SyncFailed("the connection was cut", "try again")

    change = a.record("- a\n- b\n- c\n- d\n")
    with monkeypatch.context() as patch:
        patch.setattr(Remote, "push", losing)
        a.refused("sync")
    assert a.json("status")["sync"]["waiting"] == len(a.alerts("sync-failing")) == 1
    a.record("- a\n- b\n- c\n")
    sync(a, b)
    assert texts(a, b) == ["- a\n- b\n- c\n"] * 2
    assert [each["id"] for each in b.json("log")].count(change) == 1
    assert a.alerts() == []


def test_a_published_text_is_purged_everywhere_and_never_sent_again(pair, remote):
    a, b = pair
    change = a.record(f"- a\n- b\n- c\n- Code {SECRET} opens it\n")
    sync(a, b)
    b.record(b.read() + "- from b\n")
    assert "--remote" in a.refused("purge", SECRET, "--yes")
    assert "rotate" in a.ok("purge", SECRET, "--remote", "--yes")
    a.git("--git-dir", remote, "gc", "-q", "--prune=now")
    sync(b, a)
    assert SECRET.encode() not in everything_in(remote) + everything_in(a.places.file("shared.git"))
    assert holders(a) == []
    assert a.read() == "- a\n- b\n- c\n- Code  opens it\n- from b\n"
    assert change.encode() in everything_in(remote)
    b.fix(b.alerts("secret")[0])
    sync(b, a)
    assert (holders(b), b.alerts(), b.read()) == ([], [], a.read())
    assert SECRET.encode() not in everything_in(b.places.file("shared.git"))


def test_daemons_sync_by_themselves(pair):
    a, b = pair
    for machine in pair:
        machine.start_daemon()
    with a.memory.open("a") as here, b.memory.open("a") as there:
        here.write("- from a\n")
        there.write("- Written on b\n")
    wait_until(lambda: a.read() == b.read() and len(a.read().splitlines()) == 5)
    wait_until(lambda: a.run("status").exit_code == 0 and not a.json("status")["sync"]["waiting"])


def test_pushes_are_gathered_polls_slow_down_and_failures_back_off():
    pace, now = Pace(0), 0
    for _ in range(65):
        now = max(now, pace.push_at())
        pace.pushed(now)
    assert now == 600
    assert (pace.pause(1, False), pace.pause(3600, False)) == (3, 60)
    assert [pace.pause(1, True) for _ in range(10)][::3] == [2, 16, 128, 300]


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
    assert b.read(there / "MEMORY.md") == "- shop\n"


def test_a_scope_that_has_moved_goes_on_syncing(pair):
    a, b = pair
    here, there = (clone(machine, "shop", "git@example.com:me/shop") for machine in pair)
    write(here / "MEMORY.md", "- shop\n")
    sync(a, b)
    a.ok("track", moved := here.rename(a.home / "moved"), "--name", "shop")
    write(moved / "MEMORY.md", "- shop\n- more\n")
    sync(a, b)
    assert b.read(there / "MEMORY.md") == "- shop\n- more\n"


def test_files_begun_on_two_machines_keep_their_entries_whole_and_one_front_matter(pair):
    entries = [
        f"## Session {time}\n\n### Done\n- {note}\n- tests pass\n"
        for time, note in (("09:00", "login"), ("14:00", "docs"))
    ]
    for machine, entry in zip(pair, entries, strict=True):
        write(machine.work / "memory/log.md", f"---\nname: {machine.home.name}\n---\n\n{entry}")
    sync(*pair)
    assert {m.read(m.work / "memory/log.md") for m in pair} == {
        "---\nname: laptop\n---\n\n" + "\n".join(entries)
    }


@pytest.mark.parametrize("order", [1, -1])
def test_changes_follow_a_file_that_was_renamed_meanwhile(pair, order):
    a, b = pair
    a.memory.rename(a.work / "CLAUDE.md")
    b.record("- a\n- c\n")
    b.record("- a\n- c and more\n- new\n")
    sync(*pair[::order])
    assert [m.read(m.work / "CLAUDE.md") for m in pair] == ["- a\n- c and more\n- new\n"] * 2
    assert not a.memory.exists()
    assert not b.memory.exists()
    assert a.alerts() == b.alerts() == []


def test_a_deleted_note_that_a_move_brings_back_is_reported(pair):
    a, b = pair
    write(a.work / "CLAUDE.md", "- b\n")
    a.record("- a\n- c\n")
    b.record("- a\n- c\n")
    sync(a, b)
    b.fix(b.alerts("returned")[0])
    sync(b, a)
    assert not (a.work / "CLAUDE.md").exists()


def test_notes_that_move_into_a_held_file_stay_on_other_machines(pair):
    a, b = pair
    a.memory.unlink()
    write(a.work / "CLAUDE.md", f"- a\n- b\n- c\n- The password is {SECRET}\n")
    sync(a, b)
    assert b.read() == "- a\n- b\n- c\n"


def test_a_vanished_auto_memory_folder_deletes_nothing_elsewhere(pair):
    a, b = pair
    write(auto_memory(a, a.work), "- learned\n")
    sync(a, b)
    shutil.rmtree(a.home / ".claude/projects")
    write(auto_memory(b, b.work).with_name("topic.md"), "- new\n")
    sync(b, a, a, b)
    assert b.read(auto_memory(b, b.work)) == "- learned\n"


def test_a_commit_by_hand_that_empties_the_remote_deletes_nothing(pair, checkout):
    a, b = pair
    (checkout / "MEMORY.md").unlink()
    push(a, checkout)
    sync(a, b)
    assert texts(a, b) == ["- a\n- b\n- c\n"] * 2


def test_a_file_that_came_and_went_here_is_no_deletion_of_anothers(pair):
    a, b = pair
    path = a.work / "CLAUDE.md"
    a.ok("revert", a.record("- mistake\n", path))
    a.record("- from a\n", path)
    b.record("- Meet at 9\n", b.work / "CLAUDE.md")
    b.ok("sync")
    a.ok("sync")
    b.record("- Meet at 10\n", b.work / "CLAUDE.md")
    sync(b, a)
    assert a.read(path) == "- Meet at 10\n- from a\n"


def test_two_rewordings_that_both_outlive_a_deletion_are_one_note(pair, new_machine, remote):
    a, b = pair
    a.record("- a\n- b\n- c\n- Stand-up is at 9\n")
    sync(a, b)
    c = new_machine("server").set_up()
    c.ok("sync", "--remote", remote, "--yes")
    for machine, last in ((a, ""), (b, "- Stand-up is at 10\n"), (c, "- Stand-up is at 11\n")):
        machine.record("- a\n- b\n- c\n" + last)
    sync(a, b, c)
    assert texts(a, b, c) == ["- a\n- b\n- c\n- Stand-up is at 11\n"] * 3
    assert "at 10" in c.alerts("conflict")[0]["message"]


def test_two_rewordings_that_are_unlike_each_other_are_a_conflict_too(pair):
    laptop, desktop = pair
    laptop.record("- a\n- Be brief\n- c\n")
    sync(laptop, desktop)
    laptop.record("- a\n- Be brief please\n- c\n")
    desktop.record("- a\n- Be very brief\n- c\n")
    sync(laptop, desktop)
    assert len(laptop.alerts("conflict")) == 1
    desktop.fix(desktop.alerts("conflict")[0])
    assert desktop.read() == "- a\n- Be brief please\n- c\n"
