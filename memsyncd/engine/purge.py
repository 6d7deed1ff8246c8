"""Erases a text from the memory files and from all that memsync has stored."""

import os
import re
import shutil
import time
from contextlib import nullcontext, suppress
from glob import escape, glob
from typing import NamedTuple

from memsyncd.disk import durable
from memsyncd.engine import limits, swapping
from memsyncd.engine.alerts.gathering import gather, pick
from memsyncd.engine.alerts.naming import alert_id, secret_id
from memsyncd.engine.erasing import eraser, pattern_for
from memsyncd.engine.session import Session
from memsyncd.engine.sync import erasure, run, state
from memsyncd.engine.write import Draft, key_for, write
from memsyncd.errors import Damaged, Refused
from memsyncd.notes import secrets
from memsyncd.notes.format import without
from memsyncd.store import index, rewrite
from memsyncd.store.layout import MAIN, unescape
from memsyncd.store.lock import locked
from memsyncd.store.mirror import Mirror
from memsyncd.store.remote import SyncFailed


class Plan(NamedTuple):
    text: bytes
    pattern: re.Pattern[bytes]
    live: list[str]
    """The keys of the files that hold it now."""
    versions: dict[str, int]
    """By key, how many recorded versions hold it."""
    drafts: list[str]
    old_copies: list[str]
    """Repositories that a repair set aside. They cannot be rewritten, so they are deleted."""
    names: list[str]
    """Paths that hold it, and stay."""
    published: bool
    mirrored: bool
    """The copy of the published history holds it, on the branch or not."""


def secret_of(session: Session, alert_prefix: str) -> bytes:
    found = gather(session)
    alert = pick([each for each in found.open + found.accepted if each.kind == "secret"], alert_prefix)
    if text := state.load_erased(session.places).get(alert.id):
        return text
    key = key_for(session, alert.path)
    for secret in secrets.find(limits.current(alert.path) or b""):
        if secret_id(key, secret.value) == alert.id:
            return secret.value
    raise Refused("that secret has just left the file", "give its text to memsync purge")


def plan(session: Session, text: bytes) -> Plan:
    session.catch_up()
    pattern, versions = pattern_for(text), dict[str, int]()
    rows = session.index.rows(
        "SELECT DISTINCT key, after FROM edits JOIN files ON id = file WHERE after IS NOT NULL ORDER BY key"
    )
    for number, (key, blob) in enumerate(rows):
        session.progress("Searching", number, len(rows))
        if pattern.search(session.content(blob) or b""):
            versions[unescape(key)] = versions.get(unescape(key), 0) + 1
    keys = [unescape(row[0]) for row in session.index.rows("SELECT key FROM files")]
    live = [key for key in versions if _is_live(session, key, pattern)]
    drafts = [
        p
        for p in glob(f"{escape(session.places.file('drafts'))}/*", include_hidden=True)
        if pattern.search(durable.load(p) or b"")
    ]
    names = [path for path in map(session.atlas.path_of, keys) if pattern.search(os.fsencode(path))]
    return Plan(
        text.strip(),
        pattern,
        live,
        versions,
        drafts,
        glob(f"{escape(session.places.repository)}.damaged-*"),
        names,
        *_published(session, pattern),
    )


def _published(session: Session, pattern: re.Pattern[bytes]) -> tuple[bool, bool]:
    url, path = session.config.remote, session.places.file("shared.git")
    if not url:
        return False, os.path.isdir(path) and erasure.is_in(Mirror(path, ""), pattern)
    with run.open_mirror(session, url) as mirror:
        try:
            run.advance(session, mirror)
        except SyncFailed:
            mirrored = erasure.is_in(mirror, pattern)
            return mirrored and not any(
                map(pattern.search, state.load_erased(session.places).values())
            ), mirrored
        return bool(erasure.places_of(mirror, pattern)), erasure.is_in(mirror, pattern)


def _is_live(session: Session, key: str, pattern: re.Pattern[bytes]) -> bool:
    with suppress(Refused):
        path = session.atlas.path_of(key)
        return bool(key_for(session, path) and pattern.search(limits.current(path) or b""))
    return False


def check_reach(what: Plan, remote: bool) -> None:
    if what.published and not remote:
        message = "that text has been published, and a purge here alone would leave it on the remote"
        raise Refused(message, "add --remote, to rewrite the remote's history too")


def purge(session: Session, what: Plan) -> None:
    """Holds sync off throughout, or the text could go out again before it has left the files."""
    places, url = session.places, session.config.remote
    with run.open_mirror(session, url) if url else nullcontext() as mirror:
        if mirror and what.published:
            run.advance(session, mirror)
            # Noted first, so that the text stays unsent even if this purge is cut off after the push.
            state.save_erased(places, state.load_erased(places) | {alert_id(str(time.time())): what.text})
            erasure.purge_remote(session, mirror, what.pattern, url)
        _purge_here(session, what)
        if what.mirrored:
            shutil.rmtree(places.file("shared.git"))
        for leftover in glob(f"{escape(places.data)}/preview-*") + glob(
            f"{escape(places.data)}/shared.git.new"
        ):
            shutil.rmtree(leftover, ignore_errors=True)
        if erased := state.load_erased(places):
            state.save_erased(
                places, {key: text for key, text in erased.items() if not what.pattern.search(text)}
            )


def _purge_here(session: Session, what: Plan) -> None:
    """The files go first, so that after an interruption the same command finishes the work."""
    places, erase = session.places, eraser(session, what.pattern)

    def erase_live(draft: Draft) -> None:
        for key in what.live:
            if content := draft[key]:
                draft[key] = erase(key, content)

    write(session, erase_live, "purge")
    for path in what.drafts:
        durable.save(path, without(durable.load(path) or b"", what.pattern))
    for path in what.old_copies:
        shutil.rmtree(path)
    swapping.settle(session)
    with locked(places.file("index.db.lock"), 600), session.journal() as journal:
        if swapping.unsettled(session):
            raise Refused(
                "another write is still under way, so history was not rewritten", "run the purge again"
            )
        index.discard(places.file("index.db"))
        store = journal.objects
        commits = list(store.ancestry(journal.tip))[::-1]
        with rewrite.rebuilt(places.repository) as fresh:
            content = lambda _, edit: erase(edit.key, store.read(edit.after))  # noqa: E731
            if rewrite.copy(store, fresh, MAIN, commits, content, session.progress):
                raise Damaged("some versions cannot be read, and a purge would drop them")
    durable.remove(places.file("stamps.json"))
    session.reopen()
