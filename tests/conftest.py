import os
import subprocess

import pytest
from helpers.machine import LONG, Machine
from helpers.projects import agree_to
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=5000 if LONG else 200,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items if LONG else ():
        item.add_marker(pytest.mark.timeout(3600))


@pytest.fixture(autouse=True)
def _away_from_the_real_home(tmp_path, monkeypatch):
    for name in set(os.environ) - {"PATH", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path.parent)


@pytest.fixture
def key():
    """A test that is marked `both_transports` also runs with one."""


@pytest.fixture
def new_machine(tmp_path, key):
    made = []

    def make(name="laptop"):
        made.append(Machine(tmp_path.resolve() / name, key))
        return made[-1]

    yield make
    for machine in made:
        machine.stop_daemon()


@pytest.fixture
def bare(new_machine):
    """A home folder in which memsync has not been set up."""
    return new_machine()


@pytest.fixture
def machine(bare):
    """Set up, with the workspace ~/work."""
    return bare.set_up()


@pytest.fixture
def watched(machine):
    """With MEMORY.md recorded and the daemon running."""
    machine.record("- a\n")
    machine.start_daemon()
    return machine


@pytest.fixture
def no_grace(monkeypatch):
    """For tests with no racing writer, in which the wait after each replace would only cost time."""
    monkeypatch.setattr("memsyncd.record.recovery.GRACE", 0)


@pytest.fixture
def remote(tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote.git"], check=True)
    return tmp_path / "remote.git"


@pytest.fixture
def pair(new_machine, remote, no_grace):
    """Two machines in sync, each with the notes a, b and c. The projects of example.com/me go out."""
    laptop, desktop = new_machine("laptop").set_up(), new_machine("desktop").set_up()
    laptop.record("- a\n- b\n- c\n")
    for machine in (laptop, desktop):
        machine.join(remote)
        agree_to(machine)
    return laptop, desktop
