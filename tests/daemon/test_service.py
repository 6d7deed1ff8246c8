import plistlib
import sys
from pathlib import Path

from helpers.machine import write

from memsyncd.daemon.service import Launchd, Systemd


def test_without_a_service_manager_init_starts_the_daemon_and_says_what_that_means(bare):
    memory = write(bare.home / ".claude/CLAUDE.md", "- a\n")
    try:
        assert "will not outlast a reboot" in bare.process("init").stdout
        first = bare.json("status")["daemon"]
        assert bare.process("init").returncode == 0
        assert bare.json("status")["daemon"] == first
        write(memory, "- a\n- b\n")
        bare.wait_for("- a\n- b\n", "claude/CLAUDE.md")
        assert bare.run("status").exit_code == 0
    finally:
        bare.ok("service", "stop")
    assert bare.run("status").exit_code == 1
    assert "stopped" in bare.ok("service", "logs")


def test_the_installed_unit_is_the_shipped_one_with_this_installation(bare, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", '/a "b"/100%')
    shipped = (Path(__file__).parents[2] / "systemd/memsyncd.service").read_text().splitlines()
    unit = Systemd(bare.places).unit().splitlines()
    assert [line for line in shipped if line not in unit] == ["ExecStart=%h/.local/bin/memsync daemon"]
    assert f'ExecStart="{sys.executable}" "-P" "-m" "memsyncd" "daemon"' in unit
    assert r'Environment="XDG_DATA_HOME=/a \"b\"/100%%"' in unit
    assert "Type=notify" in unit


def test_the_launchd_job_runs_at_login_and_is_kept_alive(bare):
    job = plistlib.loads(Launchd(bare.places).plist())
    assert (job["RunAtLoad"], job["KeepAlive"], job["ProgramArguments"][0]) == (True, True, sys.executable)
