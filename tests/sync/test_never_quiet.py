"""One file never stops the others, one direction never stops the other, and status tells of both."""

import errno
import os
import subprocess

import pytest
from helpers.machine import append, everything_in, sync, texts, wait_until, write

from memsyncd.disk.replace import Swap

pytestmark = pytest.mark.usefixtures("no_grace")
SCANNER = """
while read old new ref; do
    if git log -p "$new" --not --all | grep -q '^+.*FORBIDDEN'; then
        echo "GH013: Push cannot contain the word FORBIDDEN"; exit 1
    fi
done
"""


def hook(remote, script):
    write(remote / "hooks/pre-receive", f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_a_line_that_the_host_refuses_holds_its_own_file_until_it_is_forgotten(pair, remote):
    a, b = pair
    hook(remote, SCANNER)
    others = [write(a.work / f"memory/{number}.md", f"- Note {number}\n") for number in range(5)]
    a.record("- a\n- b\n- c\n- FORBIDDEN thing\n- d\n")
    said = a.ok("sync")
    assert "Push cannot contain the word FORBIDDEN" in said
    assert "connection" not in said
    assert not a.is_synced()
    b.record("- From b\n- a\n- b\n- c\n")
    sync(b, a)
    assert all((b.work / path.relative_to(a.work)).exists() for path in others)
    assert "From b" in a.read()
    a.ok("forget", "FORBIDDEN", "--yes")
    sync(a, b)
    assert texts(a, b) == ["- From b\n- a\n- b\n- c\n- d\n"] * 2
    assert a.is_synced()


def test_a_note_that_moved_into_a_refused_file_is_not_removed_elsewhere(pair, remote):
    a, b = pair
    a.record("- a\n- b\n- c\n- The staging box is called heron\n")
    sync(a, b)
    hook(remote, SCANNER)
    write(a.work / "memory/hosts.md", "- The staging box is called heron\n- FORBIDDEN\n")
    a.record("- a\n- b\n- c\n")
    sync(a, b)
    assert "heron" in b.read()


def test_while_pushes_fail_the_daemon_still_takes_changes_in(pair, remote):
    a, b = pair
    only_a = 'git log -1 "$(cut -d" " -f2)" | grep -q "Machine: laptop" || exit 0'
    hook(remote, f"{only_a}; echo 'You are not allowed to push code to protected branches'; exit 1")
    a.record("- a\n- b\n- c\n- From a\n")
    assert "lift that rule" in a.refused("sync")
    a.start_daemon()
    b.record("- From b\n- a\n- b\n- c\n")
    b.ok("sync")
    wait_until(lambda: "From b" in a.read())
    assert "protected branches" in a.alerts("sync-failing")[0]["message"]
    hook(remote, "true")
    wait_until(lambda: a.run("status").exit_code == 0, step=0.1)
    assert b"From a" in everything_in(remote)


@pytest.mark.parametrize("obstacle", ["hard link", "held open", "bad disk"])
def test_a_file_that_cannot_take_a_change_in_still_sends_its_own(pair, obstacle, monkeypatch):
    a, b = pair
    b.record("- From b\n- a\n- b\n- c\n")
    write(b.work / "memory/other.md", "- Other\n")
    b.ok("sync")
    a.record("- a\n- b\n- c\n- From a\n")
    stage = Swap.stage

    def failing(swap, content):
        if swap.path == str(a.memory):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return stage(swap, content)

    with monkeypatch.context() as patch, open(a.memory if obstacle == "held open" else os.devnull, "a"):
        if obstacle == "hard link":
            os.link(a.memory, a.home / "copy")
        elif obstacle == "bad disk":
            patch.setattr(Swap, "stage", failing)
        sync(a, b)
        assert b.read() == "- From b\n- a\n- b\n- c\n- From a\n"
        assert a.read(a.work / "memory/other.md") == "- Other\n"
        assert [each["path"] for each in a.json("status")["sync"]["blocked"]] == [str(a.memory)]
    (a.home / "copy").unlink(missing_ok=True)
    sync(a, b)
    assert texts(a, b) == ["- From b\n- a\n- b\n- c\n- From a\n"] * 2
    assert a.is_synced()


def test_a_file_that_cannot_be_written_as_it_joins_still_sends_its_notes(pair, new_machine, remote):
    c = new_machine("server").set_up()
    c.record("- From c\n")
    os.link(c.memory, c.home / "copy")
    c.join(remote)
    sync(*pair)
    assert pair[0].read() == "- a\n- b\n- c\n- From c\n"
    assert not c.is_synced()


def test_status_is_red_for_a_blocked_file_and_gives_those_that_stay_one_line(pair):
    a, b = pair
    for number in range(3):
        a.ok("track", write(a.home / f"own{number}/MEMORY.md", "- Mine\n").parent, "--local")
    a.start_daemon()
    wait_until(lambda: "3 paths" in a.run("status").stdout and a.run("status").exit_code == 0, step=0.1)
    assert a.ok("status").count("stays here") == 1
    assert a.ok("status", "--verbose").count("stays here") == 3
    os.link(a.memory, a.home / "copy")
    append(b.memory, "- From b")
    b.ok("sync")
    wait_until(lambda: "hard links" in a.run("status").stdout, step=0.1)
    assert a.run("status").exit_code == 1


def test_a_sha256_remote_is_named(machine, tmp_path):
    subprocess.run(
        ["git", "init", "-q", "--bare", "--object-format=sha256", tmp_path / "new.git"], check=True
    )
    machine.record("- a\n")
    assert "SHA-1" in machine.refused("sync", "--remote", tmp_path / "new.git", "--yes")


@pytest.mark.parametrize("fault", ["[core\n", "[core]\n\tcompression = much\n"])
def test_a_fault_in_the_users_git_config_is_named_as_theirs_and_recording_goes_on(pair, fault):
    a, _ = pair
    write(a.home / ".gitconfig", fault)
    change = a.record("- a\n- b\n- c\n- d\n")
    assert "your own git config" in a.refused("sync")
    assert "your own git config" in a.run("doctor").stdout
    assert "damaged" not in a.run("doctor").stdout
    a.ok("revert", change)
