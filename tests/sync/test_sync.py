import pytest
from helpers.machine import sync, texts, tip, wait_until, write
from helpers.samples import SECRET

pytestmark = pytest.mark.usefixtures("no_grace")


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


def test_daemons_sync_by_themselves(pair):
    a, b = pair
    for machine in pair:
        machine.start_daemon()
    with a.memory.open("a") as here, b.memory.open("a") as there:
        here.write("- from a\n")
        there.write("- Written on b\n")
    wait_until(lambda: a.read() == b.read() and len(a.read().splitlines()) == 5)
    wait_until(lambda: a.run("status").exit_code == 0 and not a.json("status")["sync"]["waiting"])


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


def test_a_deleted_note_stays_deleted_though_it_was_moved(pair):
    a, b = pair
    write(a.work / "CLAUDE.md", "- b\n")
    a.record("- a\n- c\n")
    b.record("- a\n- c\n")
    sync(a, b)
    assert [machine.read() + machine.read(machine.work / "CLAUDE.md") for machine in pair] == [
        "- a\n- c\n"
    ] * 2
    assert a.alerts() == b.alerts() == []


def test_notes_that_move_into_a_held_file_stay_on_other_machines(pair):
    a, b = pair
    a.memory.unlink()
    write(a.work / "CLAUDE.md", f"- a\n- b\n- c\n- The password is {SECRET}\n")
    sync(a, b)
    assert b.read() == "- a\n- b\n- c\n"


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
