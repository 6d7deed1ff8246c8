import shutil

import pytest
from helpers.machine import both_transports, decrypted, everything_in, sync, texts, write
from helpers.samples import SECRET, holders

from memsyncd.daemon.syncer import Pace
from memsyncd.sync.transport import Remote, SyncFailed

pytestmark = pytest.mark.usefixtures("no_grace")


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


@both_transports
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


@both_transports
def test_a_published_text_is_purged_everywhere_and_never_sent_again(pair, remote, key):
    a, b = pair
    change = a.record(f"- a\n- b\n- c\n- Code {SECRET} opens it\n")
    sync(a, b)
    b.record(b.read() + "- from b\n")
    assert "--remote" in a.refused("purge", SECRET, "--yes")
    assert "rotate" in a.ok("purge", SECRET, "--remote", "--yes")
    a.git("--git-dir", remote, "gc", "-q", "--prune=now")
    sync(b, a)
    assert SECRET.encode() not in everything_in(decrypted(remote, key)) + everything_in(
        a.places.file("shared.git")
    )
    assert holders(a) == []
    assert a.read() == "- a\n- b\n- c\n- Code  opens it\n- from b\n"
    assert change.encode() in everything_in(decrypted(remote, key))
    b.fix(b.alerts("secret")[0])
    sync(b, a)
    assert (holders(b), b.alerts(), b.read()) == ([], [], a.read())
    assert SECRET.encode() not in everything_in(b.places.file("shared.git"))


def test_pushes_are_gathered_polls_slow_down_and_failures_back_off():
    pace, now = Pace(0), 0
    for _ in range(65):
        now = max(now, pace.push_at())
        pace.pushed(now)
    assert now == 600
    assert (pace.pause(1, False), pace.pause(3600, False)) == (3, 60)
    assert [pace.pause(1, True) for _ in range(10)][::3] == [2, 16, 128, 300]


def test_a_commit_by_hand_that_empties_the_remote_deletes_nothing(pair, checkout):
    a, b = pair
    (checkout / "MEMORY.md").unlink()
    push(a, checkout)
    sync(a, b)
    assert texts(a, b) == ["- a\n- b\n- c\n"] * 2
