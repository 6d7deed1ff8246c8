"""Erases a text from the memory files and from all that memsync has stored."""

import json
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from memsyncd.disk import durable
from memsyncd.engine import alerts, limits, swapping
from memsyncd.engine.session import Session
from memsyncd.engine.traits import format_of
from memsyncd.engine.write import Draft, key_for, write
from memsyncd.errors import Damaged, Refused
from memsyncd.notes import secrets
from memsyncd.notes.format import Malformed, without
from memsyncd.store import index, rewrite
from memsyncd.store.layout import MAIN, unescape
from memsyncd.store.lock import locked

_SHORTEST = 4


class Plan(NamedTuple):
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


def pattern_for(text: bytes) -> re.Pattern[bytes]:
    """Whatever its letter case, however it is wrapped, and also as JSON or UTF-16 has it."""
    said = text.decode(errors="surrogateescape").strip()
    if len(said.encode(errors="surrogateescape")) < _SHORTEST:
        raise Refused(
            f"a text of under {_SHORTEST} characters would be erased from too much else", "give more of it"
        )

    def spellings(character: str) -> bytes:
        forms = {
            f for c in (character, character.lower(), character.upper()) for f in (c, json.dumps(c)[1:-1])
        }
        encoded = sorted(
            {re.escape(f.encode(errors="surrogateescape")) for f in forms}, key=len, reverse=True
        )
        return (
            re.escape(character.encode())
            if character.isascii() and character not in '"\\'
            else b"(?:%s)" % b"|".join(encoded)
        )

    words = (b"".join(map(spellings, word)) for word in said.split())
    wide = re.escape(said.encode("utf-16-le", "surrogatepass"))
    return re.compile(rb"(?:\s|\\[nrt])+".join(words) + b"|" + wide, re.IGNORECASE)


def secret_of(session: Session, alert_prefix: str) -> bytes:
    found = alerts.gather(session)
    alert = alerts.pick([each for each in found.open + found.accepted if each.kind == "secret"], alert_prefix)
    key = key_for(session, alert.path)
    for secret in secrets.find(limits.current(alert.path) or b""):
        if alerts.secret_id(key, secret.value) == alert.id:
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
        pattern, live, versions, drafts, glob(f"{escape(session.places.repository)}.damaged-*"), names
    )


def _is_live(session: Session, key: str, pattern: re.Pattern[bytes]) -> bool:
    with suppress(Refused):
        path = session.atlas.path_of(key)
        return bool(key_for(session, path) and pattern.search(limits.current(path) or b""))
    return False


def eraser(session: Session, pattern: re.Pattern[bytes]) -> Callable[[str, bytes], bytes]:
    scopes = session.atlas.scopes

    def erase(key: str, content: bytes) -> bytes:
        if "/" not in key or not pattern.search(content):
            return content
        with suppress(Malformed):
            content = format_of(scopes, key).erase(content, pattern)
        return without(content, pattern)

    return erase


def purge(session: Session, what: Plan) -> None:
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
