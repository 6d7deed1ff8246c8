"""What needs the user. An alert is worked out from how things stand, so it ends when its cause does."""

import json
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from itertools import groupby
from typing import Any, NamedTuple

from memsyncd.disk import durable
from memsyncd.engine import history
from memsyncd.engine.session import Session
from memsyncd.engine.sync import state
from memsyncd.errors import Damaged, MemsyncError, Refused
from memsyncd.model import Alert, scope_of
from memsyncd.notes.document import gist
from memsyncd.store import presence
from memsyncd.store.layout import unescape
from memsyncd.store.lock import locked

_STATES = ("over-limit", "unreadable", "too-large", "moved")
"""Accepting one of these holds until its cause has gone and come again."""
_NAMED_NOTES = 3


class Alerts(NamedTuple):
    open: list[Alert]
    accepted: list[Alert]
    warnings: list[Alert]


def alert_id(*parts: str) -> str:
    return sha256(" ".join(parts).encode(errors="replace")).hexdigest()[:6]


def secret_id(key: str, value: bytes) -> str:
    return alert_id("secret", key, value.hex())


def gather(session: Session) -> Alerts:
    atlas, repository = session.atlas, session.places.repository
    found, warnings = list(atlas.troubles), list[Alert]()
    if lost := durable.load(session.places.file("history-lost")):
        message = f"the history repository was found missing at {lost.decode()}, and a new one was begun"
        hint = f"stop the service, and put {repository} back from a backup"
        found.append(Alert("history-lost", repository, message, hint, alert_id(message)))
    if daemon := presence.pulse(session.places):
        for message, hint in daemon.failures:
            found.append(
                Alert(
                    "sync-failing" if message.startswith("sync ") else "not-recording",
                    repository,
                    message,
                    hint,
                )
            )
    failure = atlas.remote and state.load_standing(session.places).failure
    if failure and all(alert.kind != "sync-failing" for alert in found):
        found.append(Alert("sync-failing", repository, f"sync fails: {failure[0]}", failure[1]))
    for erased in state.load_erased(session.places):
        message = "a text that was purged from the remote is still stored here; it is not sent again"
        found.append(Alert("secret", repository, message, f"memsync purge --alert {erased}", erased))
    try:
        found += [
            *losses(session),
            *returns(session),
            *_conflicts(session),
            *_secrets(session),
            *_malformed(session),
            *_moved(session),
        ]
        for alert, is_warning in _limits(session):
            (warnings if is_warning else found).append(alert)
        if session.index.value("SELECT value FROM meta WHERE name = 'damaged'"):
            raise Damaged("some versions cannot be read")
    except MemsyncError as error:
        found.append(
            Alert("damaged" if isinstance(error, Damaged) else "index", repository, error.message, error.hint)
        )
    found = [alert._replace(id=alert.id or alert_id(alert.kind, alert.path)) for alert in found]
    accepted, ids = accepted_ids(session), {alert.id for alert in found}
    if past := [each for each, kind in accepted.items() if kind in _STATES and each not in ids]:
        with suppress(OSError):
            _set_accepted(session, {}, past)
    return Alerts(
        [a for a in found if a.id not in accepted], [a for a in found if a.id in accepted], warnings
    )


def _live(session: Session, rows: list[Any]) -> Iterator[Any]:
    """Rows that start with a key, without those of scopes that are no longer recorded."""
    for key, *rest in rows:
        if scope_of(key) not in session.atlas.retired:
            yield unescape(key), *rest


def losses(session: Session) -> Iterator[Alert]:
    rows = session.index.rows(
        "SELECT key, event, kind, c.id, l.time, gone, had, count(*) FROM missing m"
        " CROSS JOIN losses l USING (seq, file) JOIN files f ON f.id = file JOIN changes c USING (seq)"
        " GROUP BY seq, file ORDER BY event, seq"
    )
    for (event, kind), group in groupby(_live(session, rows), lambda row: row[1:3]):
        # A file most of whose notes stand elsewhere was reorganised, not wiped.
        files = [row for row in group if kind != "wipe" or row[7] * 3 > row[5]]
        missing, had = sum(row[7] for row in files), sum(row[6] for row in files)
        if missing < (2 if kind == "wipe" else 1):
            continue
        changes = tuple(dict.fromkeys(row[3] for row in files))
        ids = " ".join(history.short_id(session, change) for change in changes)
        when = f"{datetime.fromtimestamp(files[0][4]):%Y-%m-%d %H:%M} ({ids})"
        key = files[0][0]
        path = session.atlas.path_of(key) if len(files) == 1 else session.atlas.scopes[scope_of(key)].root
        if kind == "wipe":
            message = (
                f"lost {missing:,} of {had:,} notes{f' in {len(files):,} files' * (len(files) > 1)} at {when}"
            )
        else:
            message = f"lost {missing:,} of its newest notes to a save from an older copy at {when}"
        yield Alert(
            kind,
            path,
            message,
            f"memsync revert {ids} --removed-only",
            alert_id(event[:32], kind, key * (kind != "wipe")),
            changes,
            tuple(session.atlas.path_of(row[0]) for row in files),
        )


def returns(session: Session) -> Iterator[Alert]:
    rows = session.index.rows(
        "SELECT key, c.id, text, (SELECT id FROM changes WHERE seq = removal), added + edited + e.removed"
        " FROM returns CROSS JOIN wordings w ON w.id = wording JOIN files f ON f.id = w.file"
        " JOIN changes c ON c.seq = born JOIN edits e ON e.seq = born AND e.file = w.file"
        " WHERE died IS NULL ORDER BY born, key"
    )
    for (key, change), group in groupby(_live(session, rows), lambda row: row[:2]):
        notes, path = list(group), session.atlas.path_of(key)
        revert = f"memsync revert {history.short_id(session, change)}"
        if len(notes) == notes[0][4] > 1:
            message = f"has {len(notes):,} notes again that were removed: {_named([row[2] for row in notes])}"
            yield Alert(
                "returned",
                path,
                message,
                f"{revert} --path {shlex.quote(path)}",
                alert_id(change, key),
                (change,),
            )
            continue
        for _, _, text, removal, _ in notes:
            message = (
                f"has a note again that was removed in {history.short_id(session, removal)}: {_named([text])}"
            )
            hint = f"{revert} --note {shlex.quote(_typable(text))}"
            yield Alert("returned", path, message, hint, alert_id(change, key, text), (change,))


def _conflicts(session: Session) -> Iterator[Alert]:
    rows = session.index.rows(
        "SELECT key, c.id, new.text, old.text, was.machine FROM changes c INDEXED BY conflicts"
        " CROSS JOIN wordings new ON new.born = c.seq JOIN wordings old ON old.id = new.previous"
        " JOIN changes was ON was.seq = old.born JOIN files f ON f.id = new.file"
        " WHERE c.action = 'conflict' AND new.died IS NULL AND old.previous IS NOT NULL"
    )
    for key, change, kept, other, machine in _live(session, rows):
        message = (
            f"was reworded on two machines: {_named([kept])} stands, and {machine} had {_named([other])}"
        )
        hint = f"memsync revert {history.short_id(session, change)} --note {shlex.quote(_typable(kept))}"
        yield Alert(
            "conflict", session.atlas.path_of(key), message, hint, alert_id(change, key, kept), (change,)
        )


def _typable(text: str) -> str:
    """The longest stretch of a note that survives being printed and pasted."""
    return max("".join(c if c.isprintable() else "\n" for c in gist(text)).split("\n"), key=len)[:200].strip()


def _named(texts: list[str]) -> str:
    shown = [f'"{said[:79]}…"' if len(said) > 80 else f'"{said}"' for said in map(gist, texts[:_NAMED_NOTES])]
    return ", ".join(shown) + (f" and {len(texts) - len(shown):,} more" if len(texts) > len(shown) else "")


def _last_change(file: str) -> str:
    return f"(SELECT id FROM changes WHERE seq = (SELECT max(seq) FROM edits WHERE file = {file}))"


def _secrets(session: Session) -> Iterator[Alert]:
    query = "SELECT key, alert, kind, line, c.id FROM secrets, files f, changes c"
    query += " WHERE f.id = file AND c.seq = secrets.seq"
    for key, alert, kind, line, change in _live(session, session.index.rows(query)):
        message = f"holds what looks like {kind} on line {line}"
        yield Alert(
            "secret", session.atlas.path_of(key), message, f"memsync purge --alert {alert}", alert, (change,)
        )


def _malformed(session: Session) -> Iterator[Alert]:
    query = f"SELECT key, fault, {_last_change('f.id')}, id FROM files f WHERE fault IS NOT NULL"
    for key, fault, change, file in _live(session, session.index.rows(query)):
        path = session.atlas.path_of(key)
        whole = "SELECT max(seq) FROM edits WHERE file = ? AND fault IS NULL AND after IS NOT NULL"
        hint = f"memsync edit {shlex.quote(path)}"
        if seq := session.index.value(whole, (file,)):
            hint = f"memsync restore {shlex.quote(path)} --at {history.short_id_at(session, seq)}"
        yield Alert("unreadable", path, f"has no notes that can be read: {fault}", hint, changes=(change,))


def _moved(session: Session) -> Iterator[Alert]:
    if session.atlas.absent:
        from memsyncd.engine.moving import stranded

        yield from stranded(session)


def _limits(session: Session) -> Iterator[tuple[Alert, bool]]:
    """Each with whether it is only a warning."""
    query = f"SELECT key, {_last_change('f.id')} FROM files f WHERE near_limit AND fault IS NULL"
    for key, change in _live(session, session.index.rows(query)):
        from memsyncd.engine import limits

        path = session.atlas.path_of(key)
        content = limits.current(path) or b""
        usage = limits.usage(session.atlas, key, content)
        if usage and usage.share >= limits.NEARLY and b"\0" not in content:
            message = f"is at {usage}"
            if usage.share > 1:
                cut = limits.unloaded(session.atlas, key, content)
                message += f", so these are not loaded: {_named(cut)}" if cut else ", which is over the limit"
            yield (
                Alert("over-limit", path, message, f"memsync edit {shlex.quote(path)}", changes=(change,)),
                usage.share <= 1,
            )


def accepted_ids(session: Session) -> dict[str, str]:
    """Each with its kind."""
    try:
        return dict(json.loads(durable.load(session.places.file("accepted.json")) or b"{}"))
    except (ValueError, TypeError):
        return {}


def _set_accepted(session: Session, add: dict[str, str], remove: Iterable[str]) -> None:
    with locked(session.places.file("accepted.lock"), 30):
        accepted = accepted_ids(session) | add
        for each in remove:
            accepted.pop(each, None)
        durable.save(session.places.file("accepted.json"), json.dumps(accepted).encode())


def pick(alerts: list[Alert], prefix: str) -> Alert:
    found = [alert for alert in alerts if prefix and alert.id.startswith(prefix.lower())]
    if len(found) != 1:
        what = "several alerts start with" if found else "no alert has the id"
        raise Refused(f"{what} {prefix}", "memsync resolve lists the alerts with their ids")
    return found[0]


def accept(session: Session, alerts: list[Alert]) -> None:
    for alert in alerts:
        if not alert.can_be_accepted:
            raise Refused(f"that cannot be left as it is: {alert.message}", alert.hint)
    _set_accepted(session, {alert.id: alert.kind for alert in alerts}, ())


def reopen(session: Session, alerts: list[Alert]) -> None:
    _set_accepted(session, {}, [alert.id for alert in alerts])
