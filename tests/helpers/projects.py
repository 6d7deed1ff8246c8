"""Real git repositories, in which agents work."""

import json

from helpers.machine import write
from memsyncd.store.setup import SETUP

SHOP = "git@example.com:me/shop.git"


def agree_to(machine, owner="example.com/me"):
    """As if the preview at set-up had listed that owner."""
    setup = SETUP.load(machine.places)
    SETUP.save(machine.places, setup._replace(owners=(*setup.owners, owner)))


def clone(machine, folder, url=SHOP, *, track=True):
    """A repository with that remote and no commit."""
    path = machine.home / folder
    machine.git("init", path, cwd=machine.home)
    if url:
        machine.git("remote", "add", "origin", url, cwd=path)
    if track:
        machine.ok("track", path)
    return path


def project(machine, folder, url=SHOP, *, readme="A shop", track=True):
    """Those with one `readme` have one first commit."""
    path = clone(machine, folder, url, track=False)
    write(path / "README", readme)
    write(path / "src/main.py", "")
    machine.git("add", ".", cwd=path)
    machine.env |= (dates := dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2020-01-01T00:00:00Z"))
    machine.git("commit", "-m", "Begin", cwd=path)
    machine.env = {name: value for name, value in machine.env.items() if name not in dates}
    if track:
        machine.ok("track", path)
    return path


def open_in_claude(machine, folder):
    state = machine.home / ".claude.json"
    projects = json.loads(state.read_text())["projects"] if state.exists() else {}
    write(state, json.dumps({"projects": projects | {str(folder): {}}}))


def scope_names(machine):
    return sorted(scope["name"] for scope in machine.json("show")["scopes"])
