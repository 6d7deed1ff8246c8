"""A new machine, or one that is thrown away after a day, is a full replacement."""

from datetime import datetime, timedelta

import pytest
from helpers.machine import append, sync, texts, write
from helpers.projects import SHOP, project
from helpers.samples import SECRET, auto_memory

pytestmark = pytest.mark.usefixtures("no_grace")
START = datetime(2026, 3, 1, 12)


@pytest.fixture
def long_used(machine, remote, monkeypatch):
    """It has published 60 versions, one a day. Returns them."""
    versions = []

    class Then(datetime):
        @classmethod
        def now(cls):
            return START + timedelta(days=len(versions) - 1)

    with monkeypatch.context() as patch:
        patch.setattr("memsyncd.model.datetime", Then)
        for day in range(60):
            versions.append("".join(f"- Day {n} went by\n" for n in range(day + 1)))
            machine.record(versions[-1])
            if not day:
                machine.join(remote)
    machine.ok("sync")
    return versions


@pytest.mark.parametrize("own", [None, "- Its own note\n"])
def test_every_published_version_is_there_by_the_time_it_was_written(long_used, new_machine, remote, own):
    b = new_machine("desktop").set_up()
    if own:
        b.record(own)
    b.join(remote)
    assert b.read() == long_used[-1] + (own or "")
    assert set(long_used) <= set(b.versions())
    assert b.alerts() == []
    for day in (0, 7, 59):
        assert b.ok("show", b.memory, "--raw", "--at", (START + timedelta(day)).isoformat()) == long_used[day]
    since = b.json("diff", "--since", (START + timedelta(58, 60)).isoformat())
    assert since["files"][0]["added"] == ["- Day 59 went by", *(own or "").splitlines()]
    assert "no recorded file then" in b.refused("restore", "work", "--at", "2026-02-01")
    b.ok("restore", "work", "--at", (START + timedelta(2)).isoformat())
    assert b.read() == long_used[2]


def test_a_stale_save_just_after_joining_is_mended(long_used, machine, new_machine, remote):
    b = new_machine("desktop").set_up()
    b.record("- Its own note\n")
    b.join(remote)
    write(b.memory, "- Its own note\n- And another\n")
    sync(b, machine)
    assert texts(b, machine) == [long_used[-1] + "- Its own note\n- And another\n"] * 2


def test_a_join_keeps_a_note_under_another_heading_and_tells_of_what_it_leaves_out(pair, new_machine, remote):
    a, _ = pair
    for text in (
        "## shop\n- Uses npm\n- Uses Redis\n- Has a cart\n- Sells hats\n",
        "## shop\n- Has a cart\n- Sells hats\n",
    ):
        a.record(text)
        a.ok("resolve", "--accept")
        a.ok("sync")
    c = new_machine("server").set_up()
    c.record("## shop\n- Uses Redis\n\n## blog\n- Uses npm\n- Uses Redis\n")
    c.join(remote)
    assert "## blog\n- Uses npm\n" in c.read()
    assert c.read().count("Redis") == 1
    (alert,) = c.alerts()
    assert (alert["kind"], "Uses Redis" in alert["message"]) == ("left-out", True)
    c.fix(alert)
    sync(c, a)
    assert a.read().count("Uses Redis") == 2
    assert c.alerts() == []


def test_scopes_with_no_folder_here_are_listed_and_can_be_read(pair):
    a, b = pair
    shop = project(a, "shop")
    write(auto_memory(a, shop), "- Learned about carts\n")
    for text in ("- Uses npm\n- Sells hats\n", "- Sells hats\n"):
        write(shop / "MEMORY.md", text)
        sync(a, b)
    for command in ("status", "show"):
        assert f"a clone of {SHOP}" in b.run(command).stdout
    assert "@claude/memory/MEMORY.md" in b.ok("show", "shop")
    assert b.ok("show", "shop/MEMORY.md", "--raw") == "- Sells hats\n"
    assert [change["id"] for change in b.json("log", "shop", "-n", 1)] == [a.json("log", "shop")[0]["id"]]
    assert "Sells hats" in b.ok("show", "shop MEMORY.md")
    assert [hit["path"] for hit in b.json("search", "carts")] == ["shop/@claude/memory/MEMORY.md"]
    assert b.json("search", "npm", "--history", "--in", "shop")[0]["state"] == "removed"
    assert "Uses npm" in b.ok("diff", a.json("log", "shop")[0]["id"])
    write(a.home / ".codex/AGENTS.md", "- For Codex\n")
    sync(a, b)
    assert "AGENTS.md" in b.ok("show", "codex")
    (b.home / ".codex").mkdir()
    assert b.is_synced()
    project(b, "shop")
    b.ok("sync")
    assert b.json("status")["sync"]["elsewhere"] == []
    assert len(b.json("search", "carts")) == 1


def test_a_purge_reaches_what_was_read_of_a_scope_with_no_folder(pair):
    a, b = pair
    write(project(a, "shop") / "MEMORY.md", f"- Sells hats\n- The cat is {SECRET}\n")
    sync(a, b)
    assert b.json("search", "hats")
    b.ok("purge", SECRET, "--remote", "--yes")
    assert not any(SECRET.encode() in path.read_bytes() for path in b.home.rglob("*") if path.is_file())


def test_a_container_needs_two_lines_and_no_daemon(pair, new_machine, remote):
    a, _ = pair
    here = project(a, "shop")
    write(auto_memory(a, here), "- Learned on the laptop\n")
    a.ok("sync")
    box = new_machine("container")
    there = project(box, "workspace", track=False)
    box.ok("init", "--no-service")
    box.join(remote)
    box.ok("agent", "connect", "claude", "--yes")
    assert '"Stop"' in (box.home / ".claude/settings.json").read_text()
    assert "Learned on the laptop" in box.hook("SessionStart", there)
    append(auto_memory(box, there), "- Learned in the container")
    assert box.hook("Stop", there) == ""
    a.ok("sync")
    assert a.read(auto_memory(a, here)) == "- Learned on the laptop\n- Learned in the container\n"
