"""Makes sure that nothing goes out in a form, or under an owner, that the user has not agreed to."""

import shlex

from memsyncd.errors import Refused
from memsyncd.session import Session
from memsyncd.store import setup as stored
from memsyncd.store import sync_state
from memsyncd.store.setup import KEY_VARIABLE, SETUP, Setup
from memsyncd.sync import keys
from memsyncd.sync.gate import Gate
from memsyncd.sync.identity import owners
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.scopes import Matcher


def setup_for(session: Session, url: str) -> Setup:
    """A key in the environment serves a machine that has none, and never silently replaces one."""
    setup, given = stored.load(session.places, url) or Setup(), keys.given()
    given = "" if given in setup.old_keys else given
    if given and setup.key and given != setup.key:
        hint = "unset it or, to go over to that key, run: memsync sync --remote URL"
        raise Refused(f"{KEY_VARIABLE} is not the key that this machine has", hint)
    return setup.with_key(given or setup.key)


def check_is_set_up(session: Session, mirror: Mirror, *, dry_run: bool) -> None:
    """A remote that only config.toml names, as after an upgrade, covers the owners that it has already."""
    if dry_run or SETUP.load(session.places):
        return
    links = sync_state.links(session.places)
    has_lost_its_setup = any(link.aliases for link in links.values())
    if not mirror.setup.key and (has_lost_its_setup or not (mirror.tip or links)):
        hint = f"run: memsync sync --remote {shlex.quote(mirror.remote.shown)}"
        raise Refused("this machine does not know whether that remote is to be encrypted", hint)
    attached = Matcher(session.atlas, Gate(session), mirror, links).attach(set())
    published = mirror.scopes(mirror.tip)
    projects = (link.project for link in attached.links.values() if link.shared in published)
    named = {name for project in filter(None, projects) for name in owners(project)}
    mirror.setup = mirror.setup._replace(owners=tuple(sorted(named)))
    SETUP.save(session.places, mirror.setup)


def note_proven(session: Session, mirror: Mirror) -> None:
    if mirror.setup.key and mirror.tip and mirror.setup.proven != mirror.remote.shown:
        mirror.setup = mirror.setup._replace(proven=mirror.remote.shown)
        SETUP.save(session.places, mirror.setup)
