import json
import subprocess
from datetime import datetime, timedelta

import pytest
from helpers.machine import MEMSYNC, python_with, write

from memsyncd.cli.main import memsync
from memsyncd.query.times import parse_time


@pytest.fixture
def story(machine):
    machine.ids = [
        machine.record("# Team\n- Stand-up is at 09:30\n- Use yarn\n"),
        machine.record("# Team\n- Stand-up is at 10:00\n- Use yarn\n"),
        machine.record("- Be brief\n", machine.work / "CLAUDE.md"),
    ]
    return machine


def test_log_speaks_in_notes(story):
    lines = story.ok("log").splitlines()
    assert lines[0].startswith(story.ids[2][:6])
    assert lines[0].endswith("work  CLAUDE.md  + Be brief  (while stopped)")
    assert "MEMORY.md  ~ Stand-up is at [09:30 -> 10:00]" in lines[1]
    change = story.json("log", story.memory, "-n", 1)[0]
    assert (change["id"], change["machine"], change["scope"]) == (story.ids[1], "laptop", "work")
    assert change["files"][0]["edited"] == [
        {"before": "- Stand-up is at 09:30", "after": "- Stand-up is at 10:00"}
    ]


def test_log_filters_and_echoes_the_time_it_understood(story):
    result = story.run("log", "--since", "2 days ago", "--json")
    assert len(json.loads(result.stdout)) == 3
    assert f"{datetime.now() - timedelta(2):%Y-%m-%d}" in result.stderr
    assert story.json("log", "--until", "yesterday") == story.json("log", "--origin", "memsync") == []
    assert "no recorded file" in story.refused("log", story.work / "nothing.md")
    assert "month" in story.refused("log", "--since", "01/02/2027")
    assert "not a time" in story.refused("log", "--since", "whenever")


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("yesterday", "01-04 00:00", "01-04 23:59"),
        ("yesterday 18:00", "01-04 18:00", "01-04 18:00"),
        ("2027-01-03", "01-03 00:00", "01-03 23:59"),
        ("2027-01-03T08:15", "01-03 08:15", "01-03 08:15"),
        ("3 hours ago", "01-05 06:30", "01-05 06:30"),
        ("monday", "01-04 00:00", "01-04 23:59"),
    ],
)
def test_times(text, start, end):
    now = datetime(2027, 1, 5, 9, 30).astimezone()
    assert [f"{parse_time(text, now, end_of_day=edge):%m-%d %H:%M}" for edge in (False, True)] == [start, end]


def test_diff_shows_a_change_a_span_or_a_patch(story):
    assert "+ Be brief" in story.ok("diff")
    assert "~ Stand-up is at [09:30 -> 10:00]" in story.ok("diff", story.memory)
    assert len(story.json("diff", story.ids[0], story.ids[2])["files"]) == 2
    assert len(story.json("diff", "--since", "today", story.memory)["files"][0]["added"]) == 2
    assert "-- Stand-up is at 09:30\n+- Stand-up is at 10:00\n" in story.ok("diff", story.ids[1], "--patch")
    assert "no change has the id" in story.refused("diff", "0" * 12)


def test_show_tells_the_states_apart(story):
    assert story.json("show", story.memory, "--at", story.ids[0])["notes"][0] == {
        "text": "- Stand-up is at 09:30",
        "section": "Team",
        "line": 2,
        "loaded": True,
    }
    write(story.memory, "")
    (story.work / "CLAUDE.md").unlink()
    assert [file["state"] for file in story.json("show")["scopes"][0]["files"]] == ["missing", "empty"]
    story.work.rename(story.home / "away")
    assert story.json("show")["scopes"][0]["files"][1]["state"] == "folder gone"


def test_a_dry_scan_records_nothing(story):
    write(story.memory, "- new\n")
    assert f"Would record {story.memory}\n" in story.ok("scan", "--dry-run")
    assert "- new\n" not in story.versions()


def test_a_notes_text_stays_text(machine):
    machine.record("- a\n")
    bad = machine.record("- a\n- \x1b]0;title\x07 \u202eevil\n  Change-Id: 1\n")
    for command in (
        ["log"],
        ["log", "-p"],
        ["diff"],
        ["diff", "--patch"],
        ["show", machine.memory],
        ["revert", bad],
    ):
        assert r"\x1b]0;title\x07 \u202eevil" in machine.ok(*command)
    assert b"evil" not in machine.git("log", "--format=%B")


def test_watch_prints_changes_as_they_come_and_ends_with_its_reader(watched):
    command = [*MEMSYNC, "log", "--watch"]
    with subprocess.Popen(
        command, env=watched.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert b"+ a" in process.stdout.readline()
        write(watched.memory, "- a\n- b\n")
        assert b"+ b" in process.stdout.readline()
        process.stdout.close()
        write(watched.memory, "- a\n- b\n- c\n")
        assert (process.wait(30), process.stderr.read()) == (0, b"")


def test_reading_commands_do_not_load_the_heavy_libraries(watched):
    watched.ok("log")
    forbid = "import sys; sys.modules.update(dict.fromkeys(['pygit2', 'watchdog', 'pyromark', 'rapidfuzz']))"
    for command in ("log", "status"):
        assert watched.process(command, command=python_with(forbid)).returncode == 0


def test_help_fits_one_screen_and_every_command_has_an_example(bare):
    assert len(bare.ok("--help").splitlines()) <= 32
    for name in memsync.list_commands(None):
        assert f"  memsync {name}" in bare.ok(name, "--help")
    assert bare.run("revert").exit_code == 2


def test_the_store_is_private(story):
    assert (story.repository.parent.stat().st_mode | story.config.stat().st_mode) & 0o077 == 0
