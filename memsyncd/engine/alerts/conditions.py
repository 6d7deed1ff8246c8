"""The alerts about files as they stand now, and about memsync itself."""

import shlex
from collections.abc import Iterator

from memsyncd.disk import durable
from memsyncd.disk.read import current
from memsyncd.engine.alerts.naming import alert_id, by_file, named
from memsyncd.engine.history import short_id_at
from memsyncd.engine.session import Session
from memsyncd.engine.sync import state
from memsyncd.model import Alert
from memsyncd.store import presence

_LAST_CHANGE = "(SELECT id FROM changes WHERE seq = (SELECT max(seq) FROM edits WHERE file = f.id))"


def own_troubles(session: Session) -> Iterator[Alert]:
    places, repository = session.places, session.places.repository
    if lost := durable.load(places.file("history-lost")):
        message = f"the history repository was found missing at {lost.decode()}, and a new one was begun"
        hint = f"stop the service, and put {repository} back from a backup"
        yield Alert("history-lost", repository, message, hint, alert_id(message))
    daemon = presence.pulse(places)
    failures = list(daemon.failures if daemon else ())
    # A sync that works from a shell does not show that the service's does.
    failure = session.atlas.remote and state.load_standing(places).failure
    if failure and not any(message.startswith("sync ") for message, _ in failures):
        failures.append((f"sync fails: {failure[0]}", failure[1]))
    for message, hint in failures:
        yield Alert(
            "sync-failing" if message.startswith("sync ") else "not-recording", repository, message, hint
        )
    for erased in state.load_erased(places):
        message = "a text that was purged from the remote is still stored here; it is not sent again"
        yield Alert("secret", repository, message, f"memsync purge --alert {erased}", erased)


def secrets(session: Session) -> Iterator[Alert]:
    query = "SELECT key, alert, kind, line, c.id FROM secrets JOIN changes c USING (seq)"
    query += " JOIN files f ON f.id = file"
    for key, alert, kind, line, change in by_file(session, query):
        path, message = session.atlas.path_of(key), f"holds what looks like {kind} on line {line}"
        yield Alert("secret", path, message, f"memsync purge --alert {alert}", alert, (change,))


def malformed(session: Session) -> Iterator[Alert]:
    whole = "SELECT max(seq) FROM edits WHERE file = f.id AND edits.fault IS NULL AND after != f.blob"
    query = f"SELECT key, fault, {_LAST_CHANGE}, ({whole}) FROM files f WHERE fault IS NOT NULL"
    for key, fault, change, seq in by_file(session, query):
        quoted = shlex.quote(path := session.atlas.path_of(key))
        good = (short_id_at(session, seq),) if seq else ()
        hint = f"memsync restore {quoted} --at {good[0]}" if good else f"memsync edit {quoted}"
        message = f"has no notes that can be read: {fault}"
        yield Alert("unreadable", path, message, hint, changes=(change,), subjects=good)


def moved(session: Session) -> Iterator[Alert]:
    if session.atlas.absent:
        from memsyncd.engine.moving import stranded

        yield from stranded(session)


def over_limits(session: Session) -> tuple[list[Alert], list[Alert]]:
    """The files that are over their agent's limit, and those that are near it."""
    over, near = list[Alert](), list[Alert]()
    for key, change in by_file(
        session, f"SELECT key, {_LAST_CHANGE} FROM files f WHERE near_limit AND fault IS NULL"
    ):
        from memsyncd.engine import limits

        content = current(path := session.atlas.path_of(key)) or b""
        usage = limits.usage(session.atlas, key, content)
        if usage and usage.share >= limits.NEARLY and b"\0" not in content:
            cut = limits.unloaded(session.atlas, key, content)
            message = f"is at {usage}" + (f", so these are not loaded: {named(*cut.values())}" if cut else "")
            alert = Alert("over-limit", path, message, f"memsync edit {shlex.quote(path)}", changes=(change,))
            (over if usage.share > 1 else near).append(alert)
    return over, near
