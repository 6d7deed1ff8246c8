"""Takes the published history to a new remote, under a new key, without what is local now."""

import json
import shutil
from contextlib import suppress
from typing import NamedTuple

from memsyncd.errors import MemsyncError, Refused
from memsyncd.index import catalog
from memsyncd.model import Action, Key
from memsyncd.ops.settings import set_remote
from memsyncd.session import Session
from memsyncd.store import state, sync_state
from memsyncd.store.layout import CLOSED_FORMAT, MANIFEST, renames_in, without_credentials
from memsyncd.store.setup import SETUP, Setup
from memsyncd.store.sync_state import LINKS
from memsyncd.sync import consent, directory, keys, privacy, run, tombstones
from memsyncd.sync.gate import Gate
from memsyncd.sync.mirror import Mirror, of_no_scope
from memsyncd.sync.republish import rewritten
from memsyncd.sync.round import advance
from memsyncd.sync.scopes import Matcher
from memsyncd.sync.transport import SyncFailed

_MOST_TRIES = 5


class Move(NamedTuple):
    old_url: str
    left_behind: list[str]
    """The names of the scopes that the new remote does not get."""
    mentioning: list[str]
    """The files that it does get, and whose published version has the path of a local folder."""
    key: str = ""
    unmarked: str = ""
    """Why the old remote could not be marked."""


def move(session: Session, url: str, *, dry_run: bool) -> Move:
    """An old remote that cannot be reached is no obstacle: this machine's copy of it is published."""
    session.catch_up()
    with run.open_mirror(session) as old:
        if session.settings.error:
            raise session.settings.error
        with suppress(SyncFailed):
            advance(session, old)
        consent.check_is_set_up(session, old, dry_run=dry_run)
        key, head = _claim(session, url, old.setup)
        gate, links = Gate(session), sync_state.links(session.places)
        private = Matcher(session.atlas, gate, old, links).attach(set()).private
        listed = directory.read(old)
        dropped = {each for each in private if each in listed or each in old.scopes(old.tip)}
        names = {each.id: each.name for each in listed.values()} | {e.shared: e.name for e in links.values()}
        result = Move(
            old.remote.shown,
            sorted(names.get(each, each) for each in dropped),
            _mentioning(session, old, gate, dropped),
        )
        if dry_run:
            return result
        pending = old.setup._replace(next_remote=without_credentials(url), next_key=key)
        SETUP.save(session.places, pending)
        _publish(session, old, gate, dropped, url, pending.with_key(key), head)
        set_remote(session, url, dry_run=False)
        SETUP.save(session.places, pending.with_key(key))
        kept = {scope: link for scope, link in links.items() if link.shared not in dropped}
        LINKS.save(session.places, kept)
        state.UNPURGED.save(session.places, [])
        unmarked = _mark(session, old)
        shutil.rmtree(old.path)
    return result._replace(key=key, unmarked=unmarked)


def _mentioning(session: Session, old: Mirror, gate: Gate, dropped: set[str]) -> list[str]:
    mention, links = privacy.mentions(session, gate.local), sync_state.links(session.places)
    return [
        path
        for file in (catalog.listed(session.index) if mention else ())
        if (link := links.get(file.key.scope)) and link.shared not in dropped
        if not gate.is_local(path := session.atlas.path_of(file.key))
        if old.is_usable(blob := old.blob(link.published(file.key)))
        if mention and mention.search(old.content(blob) or b"")
    ]


def _claim(session: Session, url: str, setup: Setup) -> tuple[str, str | None]:
    """The new key, and what a move that was cut off has left on the new remote."""
    is_resumed = setup.next_remote == without_credentials(url)
    key = setup.next_key if is_resumed else keys.generate()
    with run.scratch_mirror(session, url, Setup(key)) as new:
        if not new.remote.tip():
            return key, None
        with suppress(Refused):
            if is_resumed and new.fetch():
                return key, new.head
    raise Refused(f"{without_credentials(url)} is not empty", "give a new, empty repository")


def _publish(
    session: Session, old: Mirror, gate: Gate, dropped: set[str], url: str, setup: Setup, head: str | None
) -> None:
    machine, local_key = session.config.machine, sync_state.local_keys(session.places)
    unpurged = tombstones.texts_at(old, old.tip, state.UNPURGED.load(session.places) or ())
    erase = tombstones.without_erased(session, unpurged.values())

    old_names: set[Key] = set()

    def is_dropped(key: Key) -> bool:
        own = local_key(key)
        return (
            key in old_names
            or key.scope in dropped
            or bool(own and gate.is_local(session.atlas.path_of(own)))
        )

    for commit in old.objects.ancestry(old.tip):
        old_names |= {was for was, now in renames_in(commit.message).items() if is_dropped(now)}

    def revise(key: Key, content: bytes) -> bytes:
        if key != MANIFEST:
            return erase(local_key(key) or key, content)
        with suppress(ValueError, TypeError, KeyError):
            data = json.loads(content)
            kept = [each for each in data["scopes"] if each["id"] not in dropped]
            return json.dumps(data | {"scopes": kept}, indent=1).encode()
        return content

    with rewritten(session, old, revise, url, setup, is_dropped) as new:
        withdrawn = sorted((directory.withdrawn(old) - old.scopes(old.tip)) | dropped)
        tip = new.write_manifest(new.tip, of_no_scope(machine), {"withdrawn": withdrawn})
        if unpurged:
            tip = new.write(tip, of_no_scope(machine, Action.PURGE), {}, tombstones.trailers(unpurged))
            tombstones.release(session, (), unpurged)
        pushed = new.remote.push(tip, replacing=head)
    with run.scratch_mirror(session, url, setup) as check:
        if not pushed or check.fetch() != tip:
            message = f"something else was pushed to {without_credentials(url)}, so nothing has moved"
            raise MemsyncError(message, "give a new, empty repository")


def _mark(session: Session, old: Mirror) -> str:
    """A change that reaches the old remote meanwhile is sent again by its machine, once that has followed."""
    try:
        for _ in range(_MOST_TRIES):
            old.accept(old.fetch())
            mark = old.write_manifest(
                old.tip, of_no_scope(session.config.machine), {"format": CLOSED_FORMAT, "moved": True}
            )
            if old.remote.push(mark):
                return ""
    except MemsyncError as error:
        return error.message
    return "other machines kept pushing first"
