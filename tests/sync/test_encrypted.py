"""The host of an encrypted remote can neither read nor write."""

import re
import shutil
import subprocess
from pathlib import Path

import pyrage
import pytest
from helpers.machine import KEY, decrypted, everything_in, sync, texts, tip, write
from helpers.projects import project
from helpers.samples import SECRET, holders

from memsyncd.sync import keys
from memsyncd.sync.transport import Remote, SyncFailed

pytestmark = pytest.mark.usefixtures("no_grace")
A_KEY = r"AGE-SECRET-KEY-1\w+"


@pytest.fixture
def key():
    return KEY


@pytest.fixture
def empty(tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "new.git"], check=True)
    return tmp_path / "new.git"


class Host:
    """Does to the remote's branch what its host could."""

    def __init__(self, machine, remote):
        self._machine, self._clone = machine, remote.parent / "clone"
        machine.git("clone", "-b", "shared", remote, self._clone, cwd=remote.parent)
        self.bundles = [
            self.git("show", f"{each}:bundle.age")
            for each in self.git("rev-list", "--reverse", "HEAD").decode().split()
        ]

    def git(self, *arguments):
        return self._machine.git(*arguments, cwd=self._clone)

    def push(self, files, drop=0):
        self.git("reset", "--hard", f"HEAD~{drop}")
        for name, content in files:
            write(self._clone / name, content)
            self.git("add", "-A")
            self.git("commit", "--allow-empty", "-m", "By the host")
        self.git("push", "-f")


def test_an_empty_remote_is_encrypted_and_the_key_is_shown_once(machine, new_machine, remote):
    write(project(machine, "webshop") / "MEMORY.md", "- Sells marmalade\n")
    said = machine.ok("sync", "--remote", remote, "--yes")
    (key,) = re.findall(A_KEY, said)
    assert "without any of your machines, the remote cannot be read" in said
    assert machine.ok("sync", "--show-key") == f"{key}\n"
    assert "AGE-" not in machine.ok("sync", "--remote", remote, "--yes") + machine.run("status").stdout
    (holder,) = (
        path for path in machine.home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()
    )
    assert (holder.name, holder.stat().st_mode & 0o777) == ("remote.json", 0o600)
    public = str(pyrage.x25519.Identity.from_str(key).to_public())
    stored = everything_in(remote)
    assert [
        w for w in ("marmalade", "MEMORY", "laptop", "webshop", "Change-Id", public) if w.encode() in stored
    ] == []
    other = new_machine("desktop").set_up()
    other.key = key.lower()
    other.join(remote)
    assert other.ok("show", "webshop/MEMORY.md", "--raw") == "- Sells marmalade\n"


def test_a_second_machine_makes_no_second_key_when_the_first_had_nothing_to_send(
    machine, new_machine, remote
):
    machine.ok("sync", "--remote", remote, "--yes")
    assert "has no key" in new_machine("desktop").set_up().refused("sync", "--remote", remote, "--yes")


@pytest.mark.parametrize(
    ("given", "said"),
    [("", "has no key"), (keys.generate(), "does not open"), (KEY[:-1], "mistyped")],
    ids="nwt",
)
def test_a_wrong_key_or_none_changes_nothing(pair, new_machine, remote, given, said):
    c = new_machine("server").set_up()
    c.record("- From c\n")
    c.env["MEMSYNC_KEY"] = given
    before = tip(remote), c.config.read_text()
    refusal = c.refused("sync", "--remote", remote, "--yes")
    assert said in refusal and not re.search(A_KEY, refusal)
    assert (tip(remote), c.config.read_text(), c.read()) == (*before, "- From c\n")
    assert not Path(c.places.file("remote.json")).exists()


def flipped(bundle):
    return bundle[:-5] + bytes([bundle[-5] ^ 1]) + bundle[-4:]


def under_another_key(bundle):
    content = pyrage.decrypt(bundle, [pyrage.x25519.Identity.from_str(KEY)])
    return pyrage.encrypt(content, [pyrage.x25519.Identity.generate().to_public()])


TAMPERING = {
    "altered": lambda bundles: ([("bundle.age", flipped(bundles[-1]))], 1),
    "cut short": lambda bundles: ([("bundle.age", bundles[-1][:-20])], 1),
    "out of order": lambda bundles: ([("bundle.age", each) for each in bundles[:-3:-1]], 2),
    "replayed": lambda bundles: ([("bundle.age", each) for each in bundles], 0),
    "another key": lambda bundles: ([("bundle.age", under_another_key(bundles[-1]))], 1),
    "plain": lambda _: (
        [(".memsync.json", '{"format": 1, "shared": true}'), ("x/MEMORY.md", "- Planted\n")],
        0,
    ),
}


@pytest.mark.parametrize("how", TAMPERING)
def test_tampering_changes_no_file_is_reported_and_stops_nothing(pair, new_machine, remote, how):
    a, b = pair
    for text in ("- a\n- b\n- c\n- d\n", "- a\n- c\n- d\n- e\n"):
        a.record(text)
        sync(a, b)
    host = Host(a, remote)
    host.push(*TAMPERING[how](host.bundles))
    for machine in pair:
        assert "Passed over" in machine.ok("sync")
        assert machine.read() == "- a\n- c\n- d\n- e\n"
        assert [alert["kind"] for alert in machine.alerts()] == ["tampered"]
    b.record("- a\n- c\n- d\n- e\n- Later\n")
    sync(b, a)
    c = new_machine("server").set_up()
    c.join(remote)
    assert texts(a, b, c) == ["- a\n- c\n- d\n- e\n- Later\n"] * 3
    assert b"Later" not in everything_in(remote)
    a.ok("resolve", "--accept")
    assert a.alerts() == []


@pytest.mark.parametrize("state", ["emptied", "plain", "lost key"])
def test_no_state_of_the_remote_makes_a_machine_send_plain_text(pair, new_machine, remote, state):
    a, _ = pair
    shutil.rmtree(remote)
    a.git("init", "--bare", remote, cwd=a.home)
    if state != "emptied":
        other = new_machine("other").set_up()
        other.key = None
        other.record("- Planted\n")
        other.join(remote)
    if state == "lost key":
        Path(a.places.file("remote.json")).unlink()
    a.record("- a\n- b\n- c\n- Marmalade\n")
    assert a.run("sync").exit_code == (state != "emptied")
    if state != "lost key":
        a.run("sync", "--remote", remote, "--yes")
        assert "has a key" in a.refused("sync", "--remote", remote, "--yes", "--plain")
        assert a.ok("sync", "--show-key").strip() == KEY
    assert b"Marmalade" not in everything_in(remote)
    assert "Planted" not in a.read()


def test_a_config_from_the_users_dotfiles_sends_nothing_to_an_empty_remote(machine, remote):
    machine.record("- Marmalade\n")
    machine.config.write_text(f'remote = "{remote}"\n{machine.config.read_text()}')
    assert "sync --remote" in machine.refused("sync")
    assert everything_in(remote) == b""


def test_one_note_in_a_large_file_adds_little(pair, remote):
    a, _ = pair
    a.record("".join(f"- Note {number} is {number**7}\n" for number in range(3000)), a.work / "memory/big.md")
    a.ok("sync")
    before = len(everything_in(remote))
    a.record(a.read(a.work / "memory/big.md") + "- One more\n", a.work / "memory/big.md")
    a.ok("sync")
    assert len(everything_in(remote)) - before < 2000


def test_a_long_history_with_versions_that_return_can_be_joined(pair, new_machine, remote, monkeypatch):
    a, _ = pair
    monkeypatch.setattr("memsyncd.sync.encrypted._MOST_COMMITS", 1)
    monkeypatch.setattr("memsyncd.sync.bundles._BATCH", 20)
    start = "- a\n- b\n- c\n" + "".join(f"- Note {number} is {number**9}\n" for number in range(40))
    for number in range(45):
        a.record(start + (f"- Passing note {number}\n" if number % 3 else ""))
    a.ok("resolve", "--accept")
    a.ok("sync")
    c = new_machine("server").set_up()
    c.join(remote)
    assert c.versions() == a.versions()
    c.git("--git-dir", c.places.mirror, "fsck", "--strict")


@pytest.mark.skipif(not shutil.which("age"), reason="age is not installed")
def test_the_manuals_recipe_reads_the_remote_with_stock_age_and_git(pair, remote, tmp_path):
    a, b = pair
    for machine in pair:
        machine.record(machine.read() + f"- From the {machine.home.name}\n")
        sync(machine, a, b)
    host = Host(a, remote)
    host.push([("bundle.age", "junk"), ("bundle.age", host.bundles[0])])
    manual = (Path(__file__).parents[2] / "docs/encryption.md").read_text()
    recipe = next(block for block in re.findall(r"```sh\n(.*?)```", manual, re.DOTALL) if "age -d" in block)
    write(tmp_path / "read/key.txt", a.ok("sync", "--show-key"))
    recipe = recipe.replace("git@example.com:me/memory.git", str(remote))
    subprocess.run(["sh", "-c", recipe], cwd=tmp_path / "read", env=a.env, capture_output=True, check=True)
    assert [path.read_text() for path in tmp_path.glob("read/memory/*/MEMORY.md")] == [a.read()]


@pytest.mark.parametrize("key", [None, KEY], ids=["to encrypt", "to replace the key"])
def test_a_move_keeps_history_takes_local_scopes_back_and_stops_the_others(
    pair, new_machine, remote, empty, key
):
    a, b = pair
    here, there = (project(machine, "client") for machine in pair)
    write(here / "memory/contract.md", "- Marmalade\n")
    change = a.record("- a\n- b\n- c\n- d\n")
    sync(a, b)
    assert ("not encrypted" in a.run("status").stdout) == (not key)
    assert "still has what client published" in a.ok("track", here, "--local")
    assert "not empty" in a.refused("sync", "--move-to", remote, "--yes")
    said = a.ok("sync", "--move-to", empty, "--yes")
    assert "without client" in said and "delete the old repository" in said
    (b.key,) = re.findall(A_KEY, said)
    assert b.key != KEY

    a.record("- a\n- c\n- d\n")
    a.ok("sync")
    b.record(b.read() + "- Written meanwhile\n")
    before = tip(remote)
    assert "has moved your memory" in b.refused("sync")
    assert tip(remote) == before
    b.join(empty)
    sync(b, a)
    assert texts(a, b) == ["- a\n- c\n- d\n- Written meanwhile\n"] * 2
    assert "taken it off the remote" in b.run("status").stdout
    assert b.read(there / "memory/contract.md") == "- Marmalade\n"
    published = everything_in(decrypted(empty, b.key))
    assert [word for word in (b"Marmalade", b"client", b"contract", b"me/shop") if word in published] == []
    assert change.encode() in published
    assert b"meanwhile" not in everything_in(empty)


@pytest.mark.parametrize("key", [None], ids=["plain"])
def test_the_mark_of_a_move_has_a_format_that_the_first_release_refuses(pair, remote, empty):
    pair[0].ok("sync", "--move-to", empty, "--yes")
    assert b'"format": 2' in pair[0].git("-C", remote, "show", "shared:.memsync.json", cwd=remote)


def test_a_move_that_was_cut_off_can_be_run_again_even_if_the_old_remote_is_gone(
    pair, remote, empty, monkeypatch
):
    a, b = pair
    real = Remote.push

    def losing(*arguments):
        real(*arguments)
        raise SyncFailed("the connection was cut", "try again")

    with monkeypatch.context() as patch:
        patch.setattr(Remote, "push", losing)
        a.refused("sync", "--move-to", empty, "--yes")
    a.record("- a\n- b\n- c\n- d\n")
    sync(a, b)
    shutil.rmtree(remote)
    assert "could not be marked" in a.ok("sync", "--move-to", empty, "--yes")
    b.key = a.ok("sync", "--show-key")
    b.join(empty)
    assert texts(a, b) == ["- a\n- b\n- c\n- d\n"] * 2


def test_a_purge_replaces_the_bundles(pair, remote):
    a, _ = pair
    a.record(f"- a\n- b\n- c\n- The cat is {SECRET}\n")
    a.ok("sync")
    a.ok("purge", SECRET, "--remote", "--yes")
    identity = pyrage.x25519.Identity.from_str(KEY)
    assert len([pyrage.decrypt(each, [identity]) for each in Host(a, remote).bundles]) == 1
    assert SECRET.encode() not in everything_in(decrypted(remote, KEY))
    assert holders(a) == []
