"""Nothing is published that the user did not choose."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers.machine import append, decrypted, everything_in, sync, write
from helpers.projects import SHOP, open_in_claude, project
from helpers.samples import SECRET, auto_memory, holders

pytestmark = pytest.mark.usefixtures("no_grace")
CLIENT = "git@example.com:client/portal"


def test_the_preview_covers_the_owners_that_it_lists_and_a_later_one_waits(machine, new_machine, remote):
    write(project(machine, "shop") / "MEMORY.md", "- Shop\n")
    assert "example.com/me" in machine.refused("sync", "--remote", remote)
    machine.join(remote)
    write(project(machine, "blog", "https://example.com/me/blog", readme="Blog") / "MEMORY.md", "- Blog\n")
    portal = project(machine, "portal", CLIENT, readme="Portal")
    write(portal / "CLAUDE.md", "- For the whole team\n")
    machine.git("add", ".", cwd=portal)
    machine.ok("sync")
    assert machine.is_synced()
    write(auto_memory(machine, portal), "- Marmalade\n")
    machine.join(remote)
    assert b"- Blog" in everything_in(remote)
    assert b"Marmalade" not in everything_in(remote) and b"portal" not in everything_in(remote)
    (line,) = (line for line in machine.run("status").stdout.splitlines() if "portal" in line)
    assert f"memsync track {portal} --local" in line
    machine.ok(*shlex.split(re.search(r"memsync (sync --add .*?);", line)[1]))
    assert b"Marmalade" in everything_in(remote)
    other = new_machine("desktop").set_up()
    other.join(remote)
    there = project(other, "portal", CLIENT, readme="Portal")
    write(project(other, "named", "git@example.org:x/y", readme="Y") / "MEMORY.md", "- Named\n")
    other.ok("track", other.home / "named", "--name", "mine")
    other.ok("sync")
    assert other.read(auto_memory(other, there)) == "- Marmalade\n"
    assert b"- Named" in everything_in(remote)


def test_a_remote_that_only_the_config_names_covers_the_owners_that_it_has(pair, new_machine, remote):
    a, _ = pair
    write(project(a, "shop") / "MEMORY.md", "- Shop\n")
    a.ok("sync")
    c = new_machine("server").set_up()
    project(c, "shop")
    write(project(c, "blog", "git@example.com:me/blog", readme="Blog") / "MEMORY.md", "- Blog\n")
    write(project(c, "portal", CLIENT, readme="Portal") / "MEMORY.md", "- Marmalade\n")
    c.config.write_text(f'remote = "{remote}"\n{c.config.read_text()}')
    c.ok("sync")
    assert b"- Blog" in everything_in(remote) and b"Marmalade" not in everything_in(remote)


@pytest.mark.parametrize("url", [SHOP, "https://example.com/me/shop", "git@example.com:me/fork", "path"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_local_covers_every_clone_and_worktree(pair, remote, url, is_deleted):
    a, _ = pair
    first = project(a, "shop", track=False)
    a.ok("track", first, "--local")
    second = project(a, "review", str(first) if url == "path" else url, track=False)
    a.git("worktree", "add", worktree := a.home / "tree", cwd=second)
    if is_deleted:
        shutil.rmtree(first)
    for folder in (second, worktree):
        open_in_claude(a, folder)
        write(folder / "MEMORY.md", "- Marmalade\n")
    write(auto_memory(a, second), "- Marmalade\n")
    a.ok("track", second, "--name", "named")
    a.ok("sync")
    assert "--local" in a.refused("sync", "--add", second)
    assert b"Marmalade" not in everything_in(remote)
    assert a.is_synced()


@pytest.mark.parametrize("spelling", ["{home}/acme", "~/acme/src/main.py", "`$HOME/acme`."])
def test_a_file_with_the_path_of_a_local_folder_is_held(pair, remote, spelling):
    a, _ = pair
    a.ok("track", project(a, "acme"), "--local")
    rules = write(a.home / ".codex/AGENTS.md", "- ~/acme-docs is public\n")
    a.ok("sync")
    append(rules, f"- Marmalade is in {spelling.format(home=a.home)}")
    assert "path of a --local folder" in a.ok("sync")
    assert b"is public" in everything_in(remote) and b"Marmalade" not in everything_in(remote)
    a.ok("sync", "--add", rules)
    assert b"Marmalade" in everything_in(remote)
    write(rules, a.read(rules).replace("Marmalade", "Pickle"))
    a.ok("sync")
    assert b"Pickle" not in everything_in(remote)


def test_a_machine_that_lost_its_mirror_holds_the_file_that_a_tombstone_names(pair, new_machine, remote):
    a, b = pair
    for name in ("MEMORY.md", "CLAUDE.md"):
        append(a.work / name, f"- The cat in {name} is {SECRET}")
    sync(a, b)
    a.ok("purge", SECRET, "--remote", "--yes")
    a.git("--git-dir", remote, "gc", "-q", "--prune=now")
    shutil.rmtree(b.places.mirror)
    append(b.memory, "- From b")
    assert b.ok("sync").count("has purged a text") == 2
    (b.work / "CLAUDE.md").rename(b.work / "AGENTS.md")
    b.ok("sync")
    assert SECRET.encode() not in everything_in(remote)
    b.ok("purge", SECRET, "--yes")
    sync(b, a)
    assert "From b" in a.read() and b.is_synced()
    c = new_machine("server").set_up()
    c.record("- From c\n")
    c.join(remote)
    shutil.rmtree(c.places.mirror)
    append(c.memory, "- More from c")
    c.ok("sync")
    assert b"More from c" in everything_in(remote)


def test_where_the_host_forbids_the_force_push_it_still_purges_here(pair, remote):
    a, b = pair
    append(a.memory, f"- The cat is {SECRET}")
    sync(a, b)
    a.git("--git-dir", remote, "config", "receive.denyNonFastForwards", "true")
    said = a.refused("purge", SECRET, "--remote", "--yes")
    assert "purged on this machine" in said and "allow force-pushes" in said
    assert holders(a) == []
    sync(a, b)
    assert SECRET not in a.read() + b.read()
    a.git("--git-dir", remote, "config", "receive.denyNonFastForwards", "false")
    a.fix(a.alerts("secret")[0])
    a.git("--git-dir", remote, "gc", "-q", "--prune=now")
    assert SECRET.encode() not in everything_in(remote)
    assert a.alerts() == []
    assert not Path(a.places.mirror).exists()


def test_local_outlasts_untrack_and_its_undo(pair, remote):
    a, _ = pair
    shop = project(a, "shop")
    write(shop / "MEMORY.md", "- Marmalade\n")
    for command in (["track", shop, "--local"], ["untrack", shop], ["sync"], ["track", shop], ["sync"]):
        a.ok(*command)
    assert "shop/MEMORY.md" in a.recorded() and b"Marmalade" not in everything_in(remote)


@pytest.mark.parametrize(
    ("mine", "later", "goes_out"),
    [
        ("git@ssh.example.com:v3/me/p/one", "git@ssh.example.com:v3/client/p/two", False),
        ("https://example.com/scm/me/one.git", "https://example.com/scm/client/two.git", False),
        ("git@gitlab.example.com:me/a/one", "git@gitlab.example.com:me/b/two", True),
    ],
)
def test_the_account_is_not_a_prefix_that_all_of_a_hosts_projects_share(
    machine, remote, mine, later, goes_out
):
    project(machine, "one", mine)
    machine.join(remote)
    write(project(machine, "two", later, readme="Two") / "MEMORY.md", "- Marmalade\n")
    machine.ok("sync")
    assert (b"Marmalade" in everything_in(remote)) == goes_out


def test_a_purge_that_cannot_tell_what_the_remote_has_is_refused(pair, remote):
    a, _ = pair
    append(a.memory, "- Marmalade")
    a.ok("sync")
    shutil.rmtree(a.places.mirror)
    remote.rename(remote.with_name("away"))
    assert "cannot be told" in a.refused("purge", "marmalade", "--remote", "--yes")


def test_a_move_leaves_out_a_local_files_old_names_and_what_the_host_would_not_purge(pair, remote, tmp_path):
    a, b = pair
    health = write(a.work / "memory/health.md", "- Allergic to marmalade\n")
    append(a.memory, f"- The cat is {SECRET}")
    write(project(a, "shop") / "MEMORY.md", "- Sells hats\n")
    there = project(b, "shop")
    sync(a, b)
    medical = health.rename(health.with_name("medical.md"))
    a.ok("sync")
    a.git("--git-dir", remote, "config", "receive.denyNonFastForwards", "true")
    a.refused("purge", SECRET, "--remote", "--yes")
    for path in (medical, a.home / "shop"):
        a.ok("track", path, "--local")
    a.git("init", "--bare", new := tmp_path / "new.git", cwd=tmp_path)
    a.ok("sync", "--move-to", new, "--yes")
    b.key = a.ok("sync", "--show-key").strip()
    published = everything_in(decrypted(new, b.key))
    assert [
        word for word in ("marmalade", "health", "medical", "hats", SECRET) if word.encode() in published
    ] == []
    assert a.alerts() == []
    b.join(new)
    b.ok("sync", "--add", there)
    published = everything_in(decrypted(new, b.key))
    assert b"Sells hats" in published and SECRET.encode() not in published
