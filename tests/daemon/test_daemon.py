import json
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest
from helpers.machine import MEMSYNC, python_with, wait_until, write

NO_LEASES = python_with("import memsyncd.disk.read as read; read.LEASES = False")
NO_TIMER = "import memsyncd.daemon.loop as loop; loop._RESCAN_SECONDS = (900, 900)"


@pytest.fixture
def watched(machine):
    """With the timer off, so that only events can explain a commit."""
    machine.record("- a\n")
    machine.start_daemon(python_with(NO_TIMER))
    return machine


def test_fifty_versions_are_fifty_commits(watched):
    versions = [f"- version {number}\n" for number in range(50)]
    ref = watched.repository / "refs/heads/main"
    for version in versions:
        before = ref.read_text()
        write(watched.memory, version)
        wait_until(lambda: ref.read_text() != before)  # noqa: B023
    assert watched.versions() == ["- a\n", *versions]
    assert watched.json("log")[0]["origin"] == "external"
    assert "version" not in watched.daemon_log()


@pytest.mark.parametrize("pause", [0.3, 3])
@pytest.mark.parametrize("keeps_it_open", [True, False])
def test_a_slow_rewrite_is_one_change(watched, pause, keeps_it_open):
    start = time.monotonic()
    with watched.memory.open("w") as file:
        if keeps_it_open:
            file.write("- a\n- half")
            file.flush()
        else:
            file.close()
        write(watched.work / "CLAUDE.md", "- other\n")
        watched.wait_for("- other\n", "work/CLAUDE.md")
        time.sleep(max(0, start + pause - time.monotonic()))
        write(watched.memory, "- a\n- whole\n")
    watched.wait_for("- a\n- whole\n")
    assert watched.versions() == ["- a\n", "- a\n- whole\n"]
    assert watched.alerts() == []


def test_without_leases_a_slow_rewrite_is_still_one_change(machine):
    machine.record("- a\n- b\n")
    machine.start_daemon(NO_LEASES)
    with machine.memory.open("w") as file:
        for piece in ("", "- a\n", "- b\n- c\n"):
            file.write(piece)
            file.flush()
            time.sleep(0.7)
    machine.wait_for("- a\n- b\n- c\n")
    assert len(machine.versions()) == 2


@pytest.mark.parametrize("rename_away", [False, True])
def test_a_save_through_another_file_is_one_change(watched, rename_away):
    temporary = write(watched.work / "MEMORY.md.tmp.42", "- a\n- b\n")
    if rename_away:
        watched.memory.rename(watched.work / "MEMORY.md~")
    time.sleep(0.2)
    temporary.rename(watched.memory)
    watched.wait_for("- a\n- b\n")
    assert watched.versions() == ["- a\n", "- a\n- b\n"]
    assert watched.recorded() == {"work/MEMORY.md"}


def test_emptying_and_deleting_are_recorded(watched):
    write(watched.memory, "")
    watched.wait_for("")
    watched.memory.unlink()
    watched.wait_for(None)


def test_a_folder_that_is_deleted_and_made_again_is_still_watched(watched):
    for number in range(3):
        shutil.rmtree(watched.work)
        write(watched.memory, f"- round {number}\n")
        watched.wait_for(f"- round {number}\n")
        write(watched.memory, f"- round {number} again\n")
        watched.wait_for(f"- round {number} again\n")
    assert None not in watched.versions()


def test_the_last_of_a_burst_is_recorded(watched):
    for number in range(300):
        write(watched.memory, f"- {number}\n")
    watched.wait_for("- 299\n")
    assert "" not in watched.versions()


def test_origins(watched):
    assert watched.stop_daemon() == 0
    write(watched.memory, "- a\n- b\n")
    watched.start_daemon()
    write(watched.memory, "- a\n- b\n- c\n")
    watched.wait_for("- a\n- b\n- c\n")
    watched.ok("revert", "--note", "b")
    watched.stop_daemon()
    assert [change["origin"] for change in watched.json("log")] == [
        "memsync",
        "external",
        "offline",
        "offline",
    ]


@pytest.mark.parametrize("running", [True, False])
def test_a_branch_switch_is_a_checkout_and_a_commit_is_not(machine, running):
    def git(*arguments):
        machine.git(*arguments, cwd=machine.work)

    def origin_of(content):
        if running:
            machine.wait_for(content)
        return machine.json("log")[0]["origin"]

    git("init")
    git("commit", "--allow-empty", "-m", "empty")
    git("branch", "without")
    machine.record("- a\n")
    git("add", ".")
    git("commit", "-m", "a")
    git("checkout", "-b", "other")
    if running:
        machine.start_daemon()
    write(machine.memory, "- b\n")
    git("commit", "-am", "b")
    assert origin_of("- b\n") != "checkout"
    for branch, content in (("main", "- a\n"), ("without", None), ("other", "- b\n")):
        git("checkout", branch)
        assert origin_of(content) == "checkout"
    assert machine.alerts() == []


def test_what_appears_later_is_picked_up(watched):
    home = watched.home
    write(watched.work / "memory/deep/new.md", "- new\n")
    watched.wait_for("- new\n", "work/memory/deep/new.md")
    write(home / ".codex/AGENTS.md", "- codex\n")
    watched.wait_for("- codex\n", "codex/AGENTS.md")
    write(home / "code/shop/CLAUDE.md", "- shop\n")
    write(home / ".claude.json", json.dumps({"projects": {str(home / "code/shop"): {}}}))
    watched.wait_for("- shop\n", "shop/CLAUDE.md")
    write(home / "by-hand/MEMORY.md", "- hand\n")
    watched.config.write_text(watched.config.read_text() + '[[track]]\npath = "~/by-hand"\n')
    watched.wait_for("- hand\n", "by-hand/MEMORY.md")


def test_track_and_untrack_need_no_restart(watched):
    other = write(watched.home / "other/MEMORY.md", "- 1\n")
    watched.ok("untrack", watched.work)
    watched.ok("track", other.parent)
    write(watched.memory, "- private\n")
    write(other, "- 2\n")
    watched.wait_for("- 2\n", "other/MEMORY.md")
    assert watched.versions() == ["- a\n"]


def test_the_target_of_a_link_is_watched(watched):
    real = write(watched.home / "dotfiles/rules.md", "- 1\n")
    (watched.work / "CLAUDE.md").symlink_to(real)
    watched.wait_for("- 1\n", "work/CLAUDE.md")
    write(real.with_suffix(".tmp"), "- 2\n").rename(real)
    watched.wait_for("- 2\n", "work/CLAUDE.md")


def test_the_timer_finds_what_no_watch_covers(machine):
    (machine.work / "src/api").mkdir(parents=True)
    machine.start_daemon(python_with(NO_TIMER.replace("900", "0.2")))
    write(machine.work / "src/api/CLAUDE.md", "- nested\n")
    machine.wait_for("- nested\n", "work/src/api/CLAUDE.md")


def test_lost_events_lead_to_a_rescan(watched):
    with open("/proc/sys/fs/inotify/max_queued_events") as file:
        limit = int(file.read())
    watched.daemon.send_signal(signal.SIGSTOP)
    try:
        for number in range(limit // 2 + 100):
            (watched.work / f"noise-{number % 2}").write_bytes(b"x")
        write(watched.memory, "- unseen\n")
    finally:
        watched.daemon.send_signal(signal.SIGCONT)
    watched.wait_for("- unseen\n")


def test_with_no_watches_left_it_polls_and_says_so(machine):
    prelude = """
import errno, watchdog.observers.inotify_c as inotify
def refuse(*_): raise OSError(errno.ENOSPC, "inotify watch limit reached")
inotify.InotifyFD.add_callback = refuse"""
    machine.start_daemon(python_with(prelude))
    write(machine.memory, "- a\n")
    machine.wait_for("- a\n")
    assert "max_user_watches" in machine.alerts()[0]["hint"]


def test_the_watcher_for_other_systems_sees_writes_and_new_folders(machine):
    prelude = """
import memsyncd.daemon.watcher as watcher, memsyncd.daemon.watcher.portable as portable
import memsyncd.daemon.loop as loop
watcher.Source, loop._RESCAN_SECONDS = portable.Source, (999, 999)"""
    machine.start_daemon(python_with(prelude))
    for name in ("MEMORY.md", "memory/new/a.md"):
        write(machine.work / name, "- a\n")
        machine.wait_for("- a\n", f"work/{name}")


def test_there_is_one_instance(watched):
    second = watched.process("daemon")
    assert second.returncode == 1
    assert f"already running (process {watched.daemon.pid})" in second.stderr


def test_the_users_git_settings_do_not_matter(machine):
    hook = write(machine.home / "hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    write(
        machine.home / ".gitconfig",
        f"[commit]\ngpgsign=true\n[core]\nautocrlf=true\nhooksPath={hook.parent}\n",
    )
    machine.start_daemon()
    write(machine.memory, "- a\r\n")
    machine.wait_for("- a\r\n")
    assert machine.run("doctor").exit_code == machine.run("status").exit_code == 0


def test_it_packs_when_idle_and_goes_on(machine):
    for number in range(60):
        write(machine.work / f"memory/{number}.md", f"- {number}\n")
    prelude = """
import memsyncd.daemon.housekeeper as housekeeper, memsyncd.store.upkeep as upkeep
housekeeper._IDLE_SECONDS, upkeep._MOST_LOOSE = 0.1, -1"""
    machine.start_daemon(python_with(prelude))
    wait_until(lambda: b"count: 0\n" in machine.git("count-objects", "-v"))
    write(machine.memory, "- after\n")
    machine.wait_for("- after\n")
    machine.git("fsck", "--strict")


def test_systemd_hears_of_readiness_and_a_heartbeat(machine):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0memsync-test-{os.getpid()}")
        manager.settimeout(30)
        machine.env["NOTIFY_SOCKET"] = f"@memsync-test-{os.getpid()}"
        machine.start_daemon(python_with("import memsyncd.daemon.loop as loop; loop.BEAT_SECONDS = 0.1"))
        while manager.recv(99) != b"READY=1":
            pass
        assert [manager.recv(99), manager.recv(99)] == [b"WATCHDOG=1"] * 2


def test_no_version_is_skipped_while_the_projects_git_is_at_work(watched):
    lock = write(watched.work / ".git/index.lock", "")
    for number in range(3):
        write(watched.memory, f"- {number}\n")
        time.sleep(0.3)
    lock.unlink()
    watched.wait_for("- 2\n")
    assert watched.versions() == ["- a\n", "- 0\n", "- 1\n", "- 2\n"]


UNMOUNT = """
set -e
mount -t tmpfs none disk && mount --bind disk work && echo "- a" > work/MEMORY.md
"$@" daemon 2>daemon.log & trap "kill $!" EXIT
until "$@" status >/dev/null; do sleep 0.05; done
umount -l work
until "$@" show --json | grep -q "folder gone"; do sleep 0.05; done
"$@" scan >/dev/null 2>&1
mount --bind disk work && echo "- b" >> work/MEMORY.md
until "$@" log | grep -q "+ b"; do sleep 0.05; done
"""


def test_unmounting_a_workspace_deletes_nothing(machine):
    private = ["unshare", "--mount", "--map-root-user"]
    if subprocess.run([*private, "mount", "-t", "tmpfs", "none", machine.work]).returncode:
        pytest.skip("this user cannot mount in a namespace of its own")
    (machine.home / "disk").mkdir()
    subprocess.run(
        [*private, "sh", "-c", UNMOUNT, "sh", *MEMSYNC], cwd=machine.home, env=machine.env, check=True
    )
    assert machine.versions() == ["- a\n", "- a\n- b\n"]
