import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers.machine import LONG, everything_in, python_with, sync, texts, tip, wait_until, write
from helpers.samples import SECRET

from memsyncd.disk.replace import Swap
from memsyncd.sync.pull import Pull
from memsyncd.sync.push import Push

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
    for alert in a.alerts("lost-update"):  # One that adds nothing of its own is not mended unasked.
        a.fix(alert)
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
    output = joiner.join(remote)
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
    c.join(remote)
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


@pytest.mark.parametrize("ending", ["--accept", "--fix"])
def test_a_wipe_is_held_and_later_notes_flow(pair, ending):
    a, b = pair
    a.record("- d\n")
    later = [f"- Remark {number * 7919:x}\n" for number in range(10)]
    for count, line in enumerate(later, 1):
        a.record(a.read() + line)
        if count % 3 == 1:
            sync(a, b)
    assert b.read() == "".join(["- a\n- b\n- c\n", *later])
    assert len(a.json("status")["sync"]["held"]) == 1
    a.ok("resolve", a.alerts("wipe")[0]["id"], ending)
    sync(a, b)
    assert texts(a, b) == ["".join(["- a\n- b\n- c\n" if ending == "--fix" else "", "- d\n", *later])] * 2


@pytest.mark.parametrize(
    "text", ["- Be brief\U000e006f\U000e0062\n", "<<<<<<< a\n- x\n=======\n- y\n>>>>>>> b\n"]
)
def test_a_flaw_stays_out_of_the_remote(pair, remote, text):
    a, b = pair
    a.record(a.read() + text)
    a.record("- first\n" + a.read())
    sync(a, b)
    assert b.read() == "- first\n- a\n- b\n- c\n"
    a.fix(a.alerts()[0])
    sync(a, b)
    assert a.read() == b.read()
    assert text.encode() not in everything_in(remote)


@pytest.mark.parametrize(
    ("delivered", "saved", "expected"),
    [
        ("- a\n- b\n- c\n- User prefers dark mode\n", "- User prefers short answers\n", None),
        ("- a\n- b\n- c\n- Fact 3 from the desktop\n", "- Fact 3 from the laptop\n", None),
        ("- a\n- c\n", "- new\n", None),
        ("- a\n- b and more\n- c\n", "- new\n", None),
        ("- a\n- b\n- c\n- Meet at 9\n", "- Meet at 10\n", "- a\n- b\n- c\n- Meet at 10\n"),
    ],
)
def test_a_stale_save_over_what_sync_has_just_delivered_mends_itself(pair, delivered, saved, expected):
    a, b = pair
    b.record(delivered)
    sync(b, a)
    write(a.memory, "- a\n- b\n- c\n" + saved)
    output = a.ok("sync")
    b.ok("sync")
    assert texts(a, b) == [expected or delivered + saved] * 2
    assert a.alerts() == []
    if not expected:
        a.ok(*output.partition("Undo: memsync ")[2].split()[:2])
        sync(a, b)
        assert texts(a, b) == ["- a\n- b\n- c\n" + saved] * 2


def test_three_daemons_converge_with_writers_that_save_from_old_copies(pair, new_machine, remote):
    machines = [*pair, new_machine("server").set_up()]
    machines[2].join(remote)
    hurried = "import memsyncd.daemon.syncer as s; s._ACTIVE_POLL = s._PUSH_SECONDS = 0.2"
    for machine in machines:
        machine.start_daemon(python_with(hurried))

    def writer(machine):
        for number in range(6):
            copy = machine.read()
            time.sleep(1)
            write(machine.memory, f"{copy}- Note {number} from the {machine.home.name}\n")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(writer, machines))
    notes = ["- a", "- b", "- c", *(f"- Note {n} from the {m.home.name}" for m in machines for n in range(6))]
    wait_until(
        lambda: len(set(texts(*machines))) == 1 and sorted(machines[0].read().splitlines()) == sorted(notes)
    )
    assert [machine.alerts() for machine in machines] == [[]] * 3


@pytest.mark.parametrize("seed", range(100 if LONG else 6))
def test_writers_that_save_from_old_copies_lose_nothing_in_any_order(
    pair, new_machine, remote, monkeypatch, seed
):
    """A writer also saves and reads in the middle of a sync, and of the replace that it makes."""
    machines, chance = [*pair, new_machine("server").set_up()], random.Random(seed)
    machines[2].join(remote)
    copies, notes = {machine: machine.read() for machine in machines}, ["- a", "- b", "- c"]

    def save(machine):
        number = sum(machine.home.name in note for note in notes)
        notes.append(f"- Note {number} from the {machine.home.name}")
        write(machine.memory, f"{copies[machine]}{notes[-1]}\n")
        copies[machine] = machine.read()

    def racing(call):
        def raced(*arguments):
            is_due = chances and chances.pop()
            if is_due:
                save(machine)
            result = call(*arguments)
            if is_due and chance.random() < 0.3:
                copies[machine] = machine.read()
            return result

        return raced

    chances = []
    for owner, name in ((Swap, "perform"), (Pull, "run"), (Push, "__init__")):
        monkeypatch.setattr(owner, name, racing(getattr(owner, name)))
    for _ in range(40):
        machine = chance.choice(machines)
        if chance.random() < 0.6:
            chances += chance.sample([True, False, False, False, False], 5)
            machine.ok("sync")
            chances.clear()
        else:
            save(machine)
            machine.ok("log", "-n", 0)
    sync(*machines)
    sync(*machines)
    assert [sorted(text.splitlines()) for text in texts(*machines)] == [sorted(notes)] * 3
    assert [machine.alerts() for machine in machines] == [[]] * 3


def test_a_rewording_of_a_held_note_raises_no_conflict_elsewhere(pair):
    a, b = pair
    for text in ("- Likes jazz\n", "- Likes jazz and soul\n"):
        a.record(text)
        sync(a, b)
    assert (b.read(), b.alerts()) == ("- a\n- b\n- c\n- Likes jazz and soul\n", [])
