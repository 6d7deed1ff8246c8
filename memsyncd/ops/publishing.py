"""Sets up a remote, and takes the user's answers to what sync has asked."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from memsyncd.disk.read import current
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.ops.settings import set_remote
from memsyncd.ops.targets import scope_for, workspace_at
from memsyncd.session import Session
from memsyncd.store import setup as stored
from memsyncd.store import sync_state
from memsyncd.store.setup import SETUP, Setup
from memsyncd.store.sync_state import LINKS
from memsyncd.sync import keys, run, tombstones
from memsyncd.sync.gate import Gate
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.round import Report, advance
from memsyncd.sync.scopes import Matcher
from memsyncd.sync.screen import Screen
from memsyncd.sync.transport import SyncFailed
from memsyncd.workspace.atlas import literal


class Offer(NamedTuple):
    """What setting up a remote would do."""

    url: str
    setup: Setup
    report: Report
    is_new_key: bool
    owners: list[str]


def offer(
    session: Session, url: str, *, plain: bool, ask_for_key: Callable[[], str] | None, dry_run: bool
) -> Offer:
    """The owners are agreed to once. A later remote gets the same ones."""
    session.catch_up()
    with suppress(Refused):
        workspace_at(session, ".", dry_run=dry_run)
    before = stored.load(session.places, session.config.remote)
    setup = before or Setup()
    setup = setup.with_key(keys.given() or setup.key)
    if plain and setup.key:
        hint = f"leave out --plain or, to give up the key, delete {session.places.file(SETUP.name)}"
        raise Refused("this machine has a key, so it never syncs in plain text", hint)
    with run.scratch_mirror(session, url, Setup()) as mirror:
        is_new_key = not (plain or setup.key or mirror.remote.tip())
    setup = setup.with_key(keys.generate()) if is_new_key else setup
    try:
        report = run.preview(session, url, setup._replace(proven=""), any_owner=not before)
    except keys.NeedsKey:
        if plain or keys.given() or not ask_for_key:
            raise
        setup = setup.with_key(keys.parse(ask_for_key()))
        report = run.preview(session, url, setup, any_owner=not before)
    if not before:
        setup = setup._replace(
            owners=tuple(sorted({name for each in report.owners.values() for name in each}))
        )
    return Offer(url, setup, report, is_new_key, [] if before else sorted(report.owners))


def accept(session: Session, offered: Offer) -> None:
    """The key is saved first, so that nothing is ever sent without it."""
    with run.lock(session):
        SETUP.save(session.places, offered.setup)
        set_remote(session, offered.url, dry_run=False)


def key_of(session: Session) -> str:
    if not (setup := stored.load(session.places, session.config.remote)) or not setup.key:
        hint = f"if the remote is encrypted, {keys.WHERE}; if it is plain, memsync sync --move-to encrypts it"
        raise Refused("this machine has no key", hint)
    return setup.key


def let_out(session: Session, argument: str, *, dry_run: bool) -> Setup:
    """A project that waits or has become another, or a file that is held for no fault of its own."""
    path = literal(session.places.expand(argument))
    key = session.key_for(path) if os.path.isfile(path) else None
    scope = session.atlas.scopes[key.scope] if key else scope_for(session, argument, dry_run=dry_run)
    if not stored.load(session.places, run.remote_url(session)) and not dry_run:
        run.sync(session)
    with run.open_mirror(session) as mirror:
        gate, links = Gate(session), sync_state.links(session.places)
        if scope.local or gate.is_local(scope.root, path):
            hint = "remove `local` from its project's entry in config.toml"
            raise Refused(f"{argument} is tracked with --local", hint)
        with suppress(SyncFailed):
            advance(session, mirror)
        if not key and Matcher(session.atlas, gate, mirror, links).has_another_remote(scope):
            del links[scope.id]
        attached = Matcher(session.atlas, gate, mirror, links).attach({scope.id})
        if scope.id not in attached.links and (key or scope.id not in attached.waiting):
            reasons = (each.reason for each in attached.unsynced if each.path == scope.root)
            raise Refused(
                f"{scope.name} cannot go out: {next(reasons, 'its folder is gone')}", "see memsync status"
            )
        screen, content = Screen(session, gate, mirror, links), current(path) if key else None
        added = (
            screen.mentions(key, content) if key else {(attached.waiting | attached.links)[scope.id].shared}
        )
        setup = mirror.setup._replace(added=tuple(sorted({*mirror.setup.added, *added})))
        if not dry_run:
            SETUP.save(session.places, setup)
            LINKS.save(session.places, links)
            tombstones.release(session, screen.doubts(content))
    return setup


def still_published(session: Session) -> list[str]:
    """The scopes of which the remote has something that is local now."""
    gate, atlas = Gate(session), session.atlas  # This also notes what the local projects are known by.
    if not (session.config.remote and os.path.isdir(session.places.mirror)):
        return []
    mirror = Mirror(session.places.mirror, "", Setup())
    return [
        atlas.scopes[scope].name
        for scope, link in sync_state.links(session.places).items()
        if scope in atlas.scopes
        and any(
            gate.is_local(atlas.scopes[scope].root, atlas.path_of(file.key))
            and mirror.blob(link.published(file.key))
            for file in catalog.under(session.index, scope)
        )
    ]
