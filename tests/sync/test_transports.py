import os

import pytest
from helpers.machine import both_transports, python_with, sync, wait_until, write
from helpers.servers import PASSWORD, SSHD, over_http, over_ssh

from memsyncd.store.layout import without_credentials

pytestmark = pytest.mark.usefixtures("no_grace")


@pytest.fixture(
    params=[
        pytest.param(over_ssh, marks=pytest.mark.skipif(not SSHD, reason="sshd is not installed")),
        over_http,
    ]
)
def network(request, new_machine, remote):
    machines = new_machine("laptop").set_up(), new_machine("desktop").set_up()
    with request.param(remote, machines) as server:
        machines[0].record("- a\n")
        for machine in machines:
            with (machine.home / ".gitconfig").open("a") as settings:
                hook = write(machine.home / "hooks/pre-push", "#!/bin/sh\nexit 1\n")
                hook.chmod(0o755)
                settings.write(
                    f"[commit]\ngpgsign=true\n[push]\ngpgsign=true\n[core]\nhooksPath={hook.parent}\n"
                )
            machine.join(server.url)
        yield server, *machines
        machines[0].stop_daemon()


@both_transports
def test_a_push_that_is_cut_off_is_made_again(network):
    server, a, b = network
    assert b.read() == "- a\n"
    a.record(f"- a\n- {os.urandom(100_000).hex()}\n")
    server.cut_after = 40_000
    assert "git push failed" in a.refused("sync")
    server.cut_after = float("inf")
    sync(a, b)
    assert a.read() == b.read()
    assert a.alerts() == []


@both_transports
def test_a_server_that_hangs_never_holds_up_recording(network):
    server, a, b = network
    server.hangs = True
    a.start_daemon(python_with("import memsyncd.sync.transport as remote; remote.ANSWER_SECONDS = 2"))
    write(a.memory, "- a\n- b\n")
    a.wait_for("- a\n- b\n")
    assert "did not answer" in wait_until(lambda: a.alerts("sync-failing"))[0]["message"]
    assert a.json("status")["sync"]["waiting"] == 1
    server.hangs = False
    wait_until(lambda: a.run("status").exit_code == 0)
    b.ok("sync")
    assert b.read() == "- a\n- b\n"


@both_transports
def test_without_credentials_recording_goes_on_and_the_cause_is_named(network):
    server, a, _ = network
    server.lock_out()
    a.start_daemon()
    write(a.memory, "- a\n- b\n")
    a.wait_for("- a\n- b\n")
    wait_until(lambda: a.alerts("sync-failing"))
    for command in ("status", "doctor"):
        result = a.run(command)
        assert result.exit_code == 1
        assert ("credential helper" if "http" in server.url else "no SSH agent") in result.stdout


def test_a_password_in_a_url_is_never_shown():
    text = f"cannot reach https://me:{PASSWORD}@h/x or https://{PASSWORD}@h or ssh://me:{PASSWORD}@h/x"
    assert without_credentials(text) == "cannot reach https://h/x or https://h or ssh://me@h/x"
