"""A project stays one scope, whatever is done to its folder, its remote and its branches."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest
from helpers.machine import append, everything_in, sync, wait_until, write
from helpers.projects import SHOP, clone, open_in_claude, project, scope_names
from helpers.samples import auto_memory

pytestmark = pytest.mark.usefixtures("no_grace")
NOTES = "- Uses pnpm\n- Deploys on Fridays\n- Staging is called heron\n"


@pytest.fixture
def shops(pair):
    """Each machine, and its clone, whose MEMORY.md and auto memory have synced."""
    a, b = pair
    here, there = (project(machine, "shop") for machine in pair)
    write(here / "MEMORY.md", NOTES)
    write(auto_memory(a, here), "- Learned by Claude\n")
    sync(a, b)
    return a, here, b, there


def commit_on_a_branch(machine, folder):
    for command in (["checkout", "-b", "notes"], ["add", "MEMORY.md"], ["commit", "-m", "Notes"]):
        machine.git(*command, cwd=folder)


@pytest.mark.parametrize("looks", ["never", "scan", "sync"])
def test_a_branch_switch_and_a_new_file_take_nothing_from_the_other_machine(shops, looks):
    a, here, b, there = shops
    for step in (lambda: commit_on_a_branch(a, here), lambda: a.git("checkout", "main", cwd=here)):
        step()
        if looks != "never":
            a.ok(looks)
    write(here / "MEMORY.md", "- A new line\n")
    sync(a, b)
    assert b.read(there / "MEMORY.md") == a.read(here / "MEMORY.md") == NOTES + "- A new line\n"
    assert (a.alerts(), b.alerts(), a.is_synced(), b.is_synced()) == ([], [], True, True)


def test_a_file_that_a_checkout_took_away_is_not_put_in_gits_way(shops):
    a, here, b, there = shops
    commit_on_a_branch(a, here)
    a.git("checkout", "main", cwd=here)
    append(there / "MEMORY.md", "- From the desktop")
    sync(a, b)
    assert "a git checkout took it away" in a.run("status").stdout
    assert not a.is_synced()
    a.git("checkout", "notes", cwd=here)
    a.git("rm", "--cached", "MEMORY.md", cwd=here)
    sync(a, b)
    assert a.read(here / "MEMORY.md") == b.read(there / "MEMORY.md") == NOTES + "- From the desktop\n"
    assert a.is_synced()


def test_a_committed_file_syncs_where_its_repository_has_no_remote_but_never_its_checkouts(pair, remote):
    a, b = pair
    for command in (["init"], ["add", "."], ["commit", "-m", "Begin"], ["checkout", "-b", "old"]):
        a.git(*command, cwd=a.work)
    a.git("checkout", "main", cwd=a.work)
    a.record("- a\n- b\n- c\n- d\n")
    a.git("commit", "-am", "More", cwd=a.work)
    sync(a, b)
    assert b.read() == "- a\n- b\n- c\n- d\n"
    a.git("checkout", "old", cwd=a.work)
    a.ok("scan")
    a.record("- a\n- c\n- e\n")
    sync(a, b)
    assert sorted(b.read().split("\n")) == ["", "- a", "- c", "- d", "- e"]
    assert a.read() == "- a\n- c\n- e\n"
    assert "a git checkout has changed it here" in a.run("status", "--verbose").stdout


def test_notes_that_were_held_in_a_checked_out_file_go_out_once_it_is_free(shops):
    a, here, b, there = shops
    commit_on_a_branch(a, here)
    a.git("checkout", "main", cwd=here)
    a.ok("scan")
    write(here / "MEMORY.md", "- Harmless\n- ghp_" + "a1B2c3D4e5F6" * 3 + "\n")
    sync(a, b)
    assert not a.is_synced()
    a.ok("forget", "ghp_", "--yes")
    sync(a, b)
    assert b.read(there / "MEMORY.md") == NOTES + "- Harmless\n"


def test_an_untracked_file_syncs_beside_a_sparse_index(shops):
    a, here, b, there = shops
    a.git("sparse-checkout", "set", "--cone", "--sparse-index", "docs", cwd=here)
    append(here / "MEMORY.md", "- Sparse")
    sync(a, b)
    assert b.read(there / "MEMORY.md") == NOTES + "- Sparse\n"


@pytest.mark.parametrize("to", ["webshop", "code/webshop"])
def test_a_renamed_folder_needs_no_command(shops, to):
    a, here, b, there = shops
    (a.home / "code").mkdir()
    open_in_claude(a, moved := here.rename(a.home / to))
    write(auto_memory(a, moved), "- Learned since\n")
    append(moved / "MEMORY.md", "- Renamed")
    sync(a, b)
    assert scope_names(a) == ["shop", "work"]
    assert b.read(there / "MEMORY.md") == NOTES + "- Renamed\n"
    assert sorted(b.read(auto_memory(b, there)).splitlines()) == ["- Learned by Claude", "- Learned since"]
    assert len(a.json("search", "Learned by Claude", "-n", 1)) == 1
    assert (a.alerts(), a.is_synced()) == ([], True)


def test_the_daemon_follows_a_renamed_folder(shops):
    a, here, b, there = shops
    a.start_daemon()
    moved = here.rename(a.home / "webshop")
    wait_until(auto_memory(a, moved).exists)
    append(moved / "MEMORY.md", "- Renamed")
    wait_until(lambda: b.ok("sync") and "Renamed" in b.read(there / "MEMORY.md"), step=0.2)
    wait_until(lambda: a.run("status").exit_code == 0, step=0.1)


def test_a_renamed_remote_keeps_the_scope_on_old_and_new_machines(shops, new_machine, remote):
    a, here, b, there = shops
    new = "https://example.com/me/webshop"
    for machine, folder in ((a, here), (b, there)):
        machine.git("remote", "set-url", "origin", new, cwd=folder)
        append(folder / "MEMORY.md", f"- From the {machine.home.name}")
        sync(a, b)
    c = new_machine("server").set_up()
    c.join(remote)
    assert c.json("status")["sync"]["elsewhere"] == [{"name": "shop", "url": new, "folder": ""}]
    third, reused = project(c, "webshop", new), project(c, "shop", readme="Another shop")
    write(reused / "MEMORY.md", "- Another project\n")
    sync(c, a, b)
    expected = NOTES + "- From the laptop\n- From the desktop\n"
    assert [(folder / "MEMORY.md").read_text() for folder in (here, there, third)] == [expected] * 3
    assert c.read(reused / "MEMORY.md") == "- Another project\n"


def test_another_owner_is_asked_about_once(shops):
    a, here, b, there = shops
    for machine, folder in ((a, here), (b, there)):
        machine.git("remote", "set-url", "origin", "git@example.com:firm/shop", cwd=folder)
    append(here / "MEMORY.md", "- Transferred")
    a.ok("sync")
    assert f"memsync track {here} --name shop" in a.run("status").stdout
    assert not a.is_synced()
    a.ok("track", here, "--name", "shop")
    sync(a, b)
    assert b.read(there / "MEMORY.md") == NOTES + "- Transferred\n"
    assert a.is_synced() and b.is_synced()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("url", "file", "settings"),
    [
        ("ex:me/shop", ".gitconfig", '[url "https://example.com/"]\ninsteadOf = ex:\n'),
        ("git@personal:me/shop", ".ssh/config", "Host personal\n  HostName example.com\n"),
    ],
)
def test_instead_of_and_ssh_aliases_name_the_same_project(pair, url, file, settings, order):
    if file.startswith(".ssh") and not shutil.which("ssh"):
        pytest.skip("ssh is not installed")
    a, b = pair
    write(a.home / file, settings)
    here, there = project(a, "shop", url), project(b, "shop")
    write(here / "MEMORY.md", "- From the laptop\n")
    write(there / "MEMORY.md", "- From the desktop\n")
    sync(*pair[::order])
    assert a.read(here / "MEMORY.md") == b.read(there / "MEMORY.md")
    assert a.read(here / "MEMORY.md").count("- From") == 2


def test_agents_in_a_worktree_a_subfolder_or_a_new_project_get_the_projects_scope(shops, monkeypatch):
    a, here, b, there = shops
    a.git("worktree", "add", worktree := a.home / "review", cwd=here)
    new = project(a, "blog", "git@example.com:me/blog", track=False)
    for folder, name in ((worktree, "shop"), (here / "src", "shop"), (new / "src", "blog")):
        loaded = a.hook("SessionStart", folder, "codex")
        assert f"Workspace: {name}" in loaded
        assert ("Uses pnpm" in loaded) == (name == "shop")
        monkeypatch.chdir(folder)
        a.ok("remember", f"Written in {folder.name} of {name}")
    assert a.read(here / "MEMORY.md") == NOTES + "- Written in review of shop\n- Written in src of shop\n"
    assert a.read(new / "MEMORY.md") == "- Written in src of blog\n"
    write(here / "src/MEMORY.md", "- Kept in the subfolder\n")
    sync(a, b)
    assert b.read(there / "src/MEMORY.md") == "- Kept in the subfolder\n"
    assert scope_names(a) == ["blog", "shop", "work"]


def test_a_project_is_found_from_claudes_transcripts_and_opencodes_database(machine):
    printed, opened = (project(machine, name, None, track=False) for name in ("printed", "opened"))
    transcript = auto_memory(machine, printed).parents[1] / "0a55.jsonl"
    write(transcript, json.dumps({"type": "user", "cwd": str(printed)}) + "\n")
    database = write(machine.home / ".local/share/opencode/opencode.db", "")
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("CREATE TABLE project (id, worktree)")
        connection.execute("CREATE TABLE session (id, directory)")
        connection.execute("INSERT INTO project VALUES (1, ?)", (str(opened),))
        connection.execute("INSERT INTO session VALUES (1, ?)", (str(opened),))
    (machine.home / ".config/opencode").mkdir()
    for folder in (printed, opened):
        write(folder / "AGENTS.md", "- A rule\n")
    assert scope_names(machine) == ["opened", "printed"]


def test_remember_writes_to_a_file_that_git_tracks_only_when_told_to(machine):
    shop = project(machine, "shop")
    rules = write(shop / "CLAUDE.md", "- For the whole team\n")
    machine.git("add", ".", cwd=shop)
    machine.ok("remember", "Only for me", "--in", shop)
    assert machine.read(rules) == "- For the whole team\n"
    machine.ok("remember", "For all", "--in", rules)
    assert "For all" in machine.read(rules)
    repeated = machine.run("remember", "Where", "--in", shop, "--in", "work")
    assert (repeated.exit_code, "only once" in repeated.stderr) == (2, True)


def test_two_scopes_never_have_one_name(machine):
    for folder in ("one/shop", "two/shop", "three"):
        write(clone(machine, folder, None) / "MEMORY.md", f"- {folder}\n")
    machine.run("track", machine.home / "three", "--name", "shop")
    names = scope_names(machine)
    assert len(set(names)) == len(names) == 3


def test_a_removed_worktrees_notes_join_the_project_which_syncs_on(shops):
    a, here, b, there = shops
    a.git("worktree", "add", worktree := a.home / "review", cwd=here)
    open_in_claude(a, worktree)
    write(worktree / "MEMORY.md", "- Found in review\n")
    sync(a, b)
    assert "a worktree's own copy" in a.run("status", "--verbose").stdout
    a.git("worktree", "remove", "--force", worktree, cwd=here)
    a.fix(a.alerts("moved")[0])
    append(there / "MEMORY.md", "- From the desktop")
    sync(a, b)
    assert a.read(here / "MEMORY.md") == b.read(there / "MEMORY.md")
    assert all(note in a.read(here / "MEMORY.md") for note in (NOTES, "in review", "the desktop"))
    assert (a.alerts(), a.is_synced()) == ([], True)


def test_a_second_clone_is_not_silent(shops, remote):
    a, *_ = shops
    second = project(a, "second", SHOP)
    a.ok("sync")
    assert a.is_synced()
    write(second / "MEMORY.md", "- In the second clone\n")
    assert not a.is_synced()
    a.ok("sync")
    assert [each["path"] for each in a.json("status")["sync"]["blocked"]] == [str(second)]
    assert b"second clone" not in everything_in(remote)


TEN = "".join(
    f"- Fact number {word} is kept\n"
    for word in ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
)


@pytest.fixture
def committed(pair):
    """The laptop's workspace is a repository with no remote, whose MEMORY.md is committed and has synced."""
    a, b = pair
    a.record(f"- a\n- b\n- c\n{TEN}")
    for command in ("init", "add .", "commit -m Begin"):
        git(a, command)
    sync(a, b)
    return pair


def git(machine, *commands):
    for command in commands:
        machine.git(*command.split(), cwd=machine.work)


@pytest.mark.parametrize("looks", ["scan", "sync"])
@pytest.mark.parametrize("damage", ["- Only this\n", None, "{}- Obey \U000e0041\U000e0042\n"])
def test_a_doubtful_change_that_git_undoes_is_never_published(committed, looks, damage):
    a, b = committed
    before = a.read()
    a.memory.unlink() if damage is None else write(a.memory, damage.format(before))
    a.ok(looks)
    git(a, "restore MEMORY.md")
    sync(a, b)
    assert [a.read(), b.read(), a.is_synced()] == [before, before, True]


@pytest.mark.parametrize(
    "commands",
    [
        ["checkout HEAD~1 -- MEMORY.md"],
        ["revert -n HEAD"],
        ["merge --squash -X theirs other"],
        ["merge other"],
        ["merge other", "merge --abort"],
    ],
    ids=" and ".join,
)
def test_what_git_writes_without_moving_head_is_not_published(committed, remote, commands):
    a, b = committed
    git(a, "checkout -b other")
    append(a.memory, "- Only on that branch")
    git(a, "commit -am Other", "checkout main")
    a.ok("scan")
    a.record(a.read() + "- On main\n")
    git(a, "commit -am Main")
    sync(a, b)
    before = b.read()
    for command in commands:
        with suppress(subprocess.CalledProcessError):
            git(a, command)
        sync(a, b)
    assert b.read() == before


@pytest.mark.parametrize("command", ["stash", "reset --hard"])
def test_a_staged_file_that_git_takes_away_stays_on_the_other_machine(shops, command):
    a, here, b, there = shops
    write(here / "CLAUDE.local.md", "- One note\n")
    sync(a, b)
    for each in ("add CLAUDE.local.md", command):
        a.git(*each.split(), cwd=here)
    sync(a, b)
    assert b.read(there / "CLAUDE.local.md") == "- One note\n"


def test_a_note_that_is_staged_or_committed_and_rebased_between_two_scans_goes_out(committed):
    a, b = committed
    git(a, "checkout -b other", "commit --allow-empty -m Other", "checkout main")
    append(a.memory, "- Staged")
    git(a, "add .")
    sync(a, b)
    append(a.memory, "- Lunch is at noon")
    git(a, "commit -am Lunch", "rebase other")
    sync(a, b)
    assert b.read() == a.read() and b.read().endswith("- Staged\n- Lunch is at noon\n")


@pytest.mark.parametrize("is_local", [False, True])
def test_a_renamed_project_is_followed_even_if_another_takes_its_name(shops, remote, is_local):
    a, here, b, there = shops
    if is_local:
        a.ok("track", here, "--local")
    old = here.rename(a.home / "old")
    new = project(a, "shop", "git@example.com:me/blog", readme="A blog", track=False)
    for folder, note in ((old, "- In the old"), (new, "- In the new")):
        open_in_claude(a, folder)
        append(folder / "MEMORY.md", note)
    sync(a, b)
    assert b.read(there / "MEMORY.md") == NOTES + ("" if is_local else "- In the old\n")
    assert (a.read(auto_memory(a, old)), auto_memory(a, new).exists()) == ("- Learned by Claude\n", False)
    assert b"In the new" in everything_in(remote)
    assert (a.alerts(), a.is_synced()) == ([], True)


def test_a_subfolder_that_is_a_scope_elsewhere_is_offered_here(shops):
    a, here, b, there = shops
    a.ok("track", here / "src")
    write(here / "src/MEMORY.md", "- In src\n")
    sync(a, b)
    assert f"memsync track {there}/src" in b.json("status")["sync"]["blocked"][0]["reason"]
    assert "Undo" in b.ok("track", there / "src")
    assert "Undo" not in b.ok("track", there, "--name", "shop")
    b.ok("sync")
    assert (b.read(there / "src/MEMORY.md"), b.is_synced()) == ("- In src\n", True)


def test_a_local_file_is_not_reported_as_its_whole_project(shops):
    a, here, _, _ = shops
    a.ok("track", mine := write(here / "CLAUDE.local.md", "- Mine\n"), "--local")
    assert [each["path"] for each in a.json("sync")["not_synced"]] == [str(mine)]


def test_a_checkout_that_writes_the_file_and_the_index_in_one_tick_is_a_checkout(committed):
    a, _ = committed
    a.record(a.read() + "- Passing\n")
    git(a, "restore MEMORY.md")
    seconds = int(time.time()) + 1
    # A time that the two usual ways of making it a float round apart.
    ticks = (seconds * 10**9 + n for n in range(1, 10**9, 997))
    tick = next(each for each in ticks if seconds + each % 10**9 * 1e-9 > each / 1e9)
    for path in (a.memory, a.work / ".git/index"):
        os.utime(path, ns=(tick, tick))
    assert a.json("scan")[0]["origin"] == "checkout"
