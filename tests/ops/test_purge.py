from pathlib import Path

import pytest
from helpers.machine import everything_in, write
from helpers.samples import SECRET, entry, holders, store

pytestmark = pytest.mark.usefixtures("no_grace")


@pytest.mark.parametrize("running", [False, True])
def test_purge_leaves_no_trace_and_changes_keep_their_ids(machine, running):
    machine.record("- a\n")
    machine.record(f"- a\n- {SECRET}\n")
    machine.git("gc", "-q")
    machine.record(f"- a\n- {SECRET}\n- The password is {SECRET.upper()} now\r\n")
    machine.record(f"x\n§\n{SECRET}\n§\ny", hermes := machine.home / ".hermes/memories/MEMORY.md")
    machine.record(
        store(entry("k"), entry("s", content=SECRET)),
        browso := machine.home / ".config/Browso/memory-store.json",
    )
    write(Path(machine.places.file("drafts/old.md")), f"draft {SECRET}")
    ids = [change["id"] for change in machine.json("log")]
    if running:
        machine.start_daemon()
    assert "work MEMORY.md: 2 versions, and the file itself" in machine.refused("purge", input=SECRET)
    assert SECRET not in machine.ok("purge", "--yes", input=f"{SECRET}\n")
    assert [change["id"] for change in machine.json("log")][-len(ids) :] == ids
    assert holders(machine) == []
    assert machine.read() == "- a\n- The password is  now\r\n"
    assert (machine.read(hermes), machine.read(browso)) == ("x\n§\ny", store(entry("k")))
    machine.git("fsck", "--strict")
    write(machine.memory, "- later\n")
    machine.ok("scan")
    machine.wait_for("- later\n")


def test_a_secret_alert_does_not_repeat_the_secret_and_its_command_purges_it(machine):
    machine.record(f"- a\n- The staging password is {SECRET}\n")
    (alert,) = machine.alerts()
    assert alert["kind"] == "secret"
    assert SECRET not in str(alert)
    machine.ok("resolve", "--accept")
    machine.fix(machine.alerts()[0])
    assert holders(machine) == machine.alerts() == []


def test_a_dry_run_and_a_short_text_change_nothing(machine):
    machine.record(f"- {SECRET}\n")
    machine.ok("purge", SECRET, "--dry-run")
    assert "too much" in machine.refused("purge", "zq9", "--yes")
    assert machine.versions() == [f"- {SECRET}\n"]


def test_an_alerts_purge_takes_no_ordinary_word_and_the_preview_shows_the_lines(machine):
    machine.record("- The wifi password is swordfish\n- Swordfish and swordfishes are on the menu\n")
    assert "  - ████ and ████es are on the menu" in machine.ok("purge", "swordfish", "--dry-run")
    machine.fix(machine.alerts("secret")[0])
    assert machine.read() == "- The wifi password is \n- Swordfish and swordfishes are on the menu\n"


def test_a_stores_structure_survives_a_purge(machine):
    browso = machine.home / ".config/Browso/memory-store.json"
    machine.record(store(entry("a", content="PIN 1748 here", createdAt=1748010000000)), browso)
    assert "It stays in the ids, dates or structure" in machine.ok("purge", "1748", "--yes")
    assert machine.read(browso) == store(entry("a", content="PIN  here", createdAt=1748010000000))


def test_purge_sees_through_wrapping_and_accents_and_says_where_it_cannot_reach(machine):
    machine.record("> has a rare\n> cafe\u0301 habit\n")
    machine.record("- rare café\n", other := machine.work / "CLAUDE.md")
    machine.ok("untrack", other)
    assert "CLAUDE.md, which is no longer tracked" in machine.ok("purge", "RARE CAFÉ", "--yes")
    assert machine.read() == "> has a  habit\n"
    assert "It stays in the name of" in machine.refused("purge", "MEMORY.md", "--yes")


def test_the_users_git_config_changes_nothing_that_a_purge_stores(machine):
    write(machine.home / ".gitconfig", "[core]\n\tignorecase = true\n")
    write(machine.work / "memory.md", "- lower\n")
    machine.record(f"- upper\n- {SECRET}\n")
    machine.record(f"- upper\n- {SECRET}\n- more\n")
    machine.ok("purge", SECRET, "--yes")
    assert machine.versions() == ["- upper\n", "- upper\n- more\n"]
    assert machine.versions("work/memory.md") == ["- lower\n"]


TOKEN = "q7Rk2Zp9Lm4Xv8Bn3Ty6"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"- Set API_BEARER_TOKEN={TOKEN} first\n", "- Set API_BEARER_TOKEN= first\n"),
        (f"- GET /v1?api_key={TOKEN}&limit=5\n", "- GET /v1?api_key=&limit=5\n"),
        (
            "- The password is p@ss/W0rd+77\n- https://x.io/?next=a%3Dp%40ss%2fW0rd%2B77&y=1\n",
            "- The password is \n- https://x.io/?next=a%3D&y=1\n",
        ),
        ("- mysql -u root -pXy7kLm92Qw\n", "- mysql -u root -p\n"),
        ("- db://me:p%40ssW0rd77@host/x\n- Try p@ssW0rd77 too\n", "- db://me:@host/x\n- Try  too\n"),
    ],
)
def test_exactly_the_secret_goes(machine, before, after):
    machine.record(before)
    assert "Purged" in machine.fix(machine.alerts("secret")[0])
    assert (machine.read(), machine.versions(), machine.alerts()) == (after, [after], [])


@pytest.mark.parametrize("index_is_rebuilt", [False, True])
def test_a_secret_stays_on_offer_while_history_has_it(machine, index_is_rebuilt):
    machine.record("- a\n")
    machine.record(f"- a\n- The token is {TOKEN}\n")
    (alert,) = machine.alerts()
    machine.record("- a\n")
    if index_is_rebuilt:
        Path(machine.places.file("index.db")).unlink()
    (later,) = machine.alerts()
    assert (later["id"], "its history does" in later["message"]) == (alert["id"], True)
    machine.fix(later)
    assert TOKEN.encode() not in everything_in(machine.repository)
    assert machine.alerts() == []


def test_purge_refuses_an_empty_plan_and_looks_again_before_it_says_so(machine, monkeypatch):
    machine.record(f"- {SECRET}\n")
    assert "nothing was purged" in machine.refused("purge", "marmalade", "--yes")
    monkeypatch.setattr("memsyncd.ops.purge._purge_history", lambda *_: None)
    said = machine.refused("purge", SECRET, "--yes")
    assert "history.git" in said and "index.db" in said
