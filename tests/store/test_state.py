"""The files beside the repository: those that nothing can rebuild, and those that are caches."""

import json
from pathlib import Path

import pytest
from helpers.machine import python_with, wait_until, write

pytestmark = pytest.mark.usefixtures("no_grace")
NOTES = "".join(
    f"- Server {name} runs the shop's {name} queue\n" for name in ("ash", "birch", "cedar", "elm")
)


def state_file(machine, name):
    return Path(machine.places.file(name))


def wipe(machine):
    machine.record(NOTES)
    machine.record("")
    return machine.alerts("wipe")[0]


def interrupted_write(machine):
    """Returns the intent of a `forget` that was killed after it had replaced the file."""
    machine.record("- a\n- b\n")
    killed = python_with("import os, memsyncd.record.replace as r; r.commit = lambda *_: os._exit(9)")
    assert machine.process("forget", "b", "--yes", command=killed).returncode == 9
    return next(state_file(machine, "intents").iterdir())


@pytest.mark.parametrize("name", ["accepted.json", "erased.json", "intents/1-0.json"])
@pytest.mark.parametrize("content", [b"", b'{"version": 2, "sta', b"\xff\0", b"[1, 2]", b'{"a": 1}', b"null"])
def test_corrupt_precious_state_is_an_alert_and_a_repair_keeps_the_file(machine, name, content):
    machine.record("- a\n")
    write(state_file(machine, name), content)
    machine.record("- a\n- b\n")
    (alert,) = machine.alerts()
    assert alert["kind"] == "damaged" and name in alert["path"] and "doctor --repair" in alert["hint"]
    machine.run("doctor", "--repair")
    assert machine.alerts() == []
    assert [path.read_bytes() for path in Path(machine.places.data).glob("*.damaged-*")] == [content]


def test_accepting_never_overwrites_a_list_that_cannot_be_read(machine):
    alert = wipe(machine)
    write(state_file(machine, "accepted.json"), '{"a1b2c3": "wi')
    assert "corrupt" in machine.refused("resolve", alert["id"], "--accept")
    assert state_file(machine, "accepted.json").read_text() == '{"a1b2c3": "wi'


def test_state_of_a_later_release_is_left_alone(machine):
    write(state_file(machine, "accepted.json"), later := '{"version": 99, "state": []}')
    machine.run("doctor", "--repair")
    assert machine.alerts()[0]["hint"] == "upgrade memsync"
    assert state_file(machine, "accepted.json").read_text() == later


def test_nothing_is_sent_while_the_erased_texts_cannot_be_read(pair):
    laptop, _ = pair
    write(state_file(laptop, "erased.json"), "{")
    assert "erased.json is corrupt" in laptop.refused("sync")


def test_an_alert_that_was_accepted_in_format_1_stays_accepted(machine):
    write(state_file(machine, "accepted.json"), json.dumps({wipe(machine)["id"]: "wipe"}))
    assert machine.alerts() == []


def test_an_intent_with_a_field_that_we_do_not_know_is_finished(machine):
    intent = json.loads((path := interrupted_write(machine)).read_text())
    intent["state"]["new"] = intent["state"]["steps"][0]["new"] = 1
    path.write_text(json.dumps(intent))
    assert machine.json("log")[0]["action"] == "forget"
    machine.assert_whole()


def test_service_start_replaces_a_daemon_of_another_release(machine):
    machine.start_daemon(python_with("import memsyncd.store.state as state; state.VERSION = 1"))
    assert "another release" in machine.run("status").stdout
    try:
        machine.ok("service", "start")
        wait_until(lambda: machine.daemon.poll() is not None)
        assert machine.json("status")["daemon"]["running"]
    finally:
        machine.ok("service", "stop")
