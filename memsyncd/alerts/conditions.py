"""The alerts about files as they are now, and about memsync itself."""

import shlex
from collections.abc import Iterator
from itertools import groupby

from memsyncd.alerts.messages import fix_command, recorded
from memsyncd.disk import durable
from memsyncd.disk.read import current
from memsyncd.index import incidents
from memsyncd.index.connection import Index
from memsyncd.index.history import short_id_at
from memsyncd.model import Alert, AlertKind, alert_id
from memsyncd.query.phrases import count, named
from memsyncd.store import precious, presence, state, sync_state
from memsyncd.store.presence import Failure
from memsyncd.store.sync_state import SyncStatus
from memsyncd.workspace.atlas import Atlas


def own_troubles(atlas: Atlas) -> Iterator[Alert]:
    places, repository = atlas.places, atlas.places.repository
    if lost := durable.load(places.file("history-lost")):
        message = f"the history repository was found missing at {lost.decode()}, and a new one was begun"
        hint = f"stop the service, and put {repository} back from a backup"
        yield Alert(AlertKind.HISTORY_LOST, repository, message, hint, alert_id(message))
    daemon = presence.pulse(places)
    failures = list(daemon.failures if daemon else ())
    # A sync that works from a shell does not show that the service's does.
    last = sync_state.status(places) if atlas.remote else SyncStatus()
    failure = last.failure or last.push_failure
    if failure and all(each.kind is not AlertKind.SYNC_FAILING for each in failures):
        failures.append(Failure(f"sync fails: {failure.message}", failure.hint, AlertKind.SYNC_FAILING))
    yield from (Alert(kind, repository, message, hint) for message, hint, kind in failures)
    if last.foreign:
        message = (
            f"has {count(len(last.foreign), 'commit')} that cannot be decrypted or came out of turn, the last"
            f" being {last.foreign[-1][:12]}; such commits change nothing here"
        )
        hint = "check who can push there; to leave it, run memsync sync --move-to NEW-URL"
        yield Alert(AlertKind.TAMPERED, atlas.remote, message, hint, alert_id(last.foreign[-1]))
    for mark in (state.UNPURGED.load(places) or []) if atlas.remote else ():
        message, own_id = "still has a text that was purged here", alert_id("unpurged", mark)
        yield Alert(
            AlertKind.SECRET, atlas.remote, message, f"memsync purge --alert {own_id} --remote", own_id
        )
    for path, error in (faults := precious.unreadable(places)).items():
        yield Alert(
            AlertKind.DAMAGED,
            path,
            error.message.removeprefix(f"{path} "),
            error.hint,
            alert_id(error.message),
        )
    for erased in () if places.file(state.ERASED.name) in faults else state.erased(places):
        message = "a text that was purged from the remote is still stored here; it is not sent again"
        yield Alert(AlertKind.SECRET, repository, message, f"memsync purge --alert {erased}", erased)


def secrets(index: Index, atlas: Atlas) -> Iterator[Alert]:
    for key, alert, kind, line, change in recorded(atlas, incidents.secrets(index)):
        path, message = atlas.path_of(key), f"holds what looks like {kind} on line {line}"
        if not line:
            message = f"no longer holds what looked like {kind}, but its history does"
        yield Alert(AlertKind.SECRET, path, message, f"memsync purge --alert {alert}", alert, (change,))


def malformed(index: Index, atlas: Atlas) -> Iterator[Alert]:
    for key, fault, change, seq in recorded(atlas, incidents.malformed(index)):
        quoted = shlex.quote(path := atlas.path_of(key))
        good = (short_id_at(index, seq),) if seq else ()
        hint = f"memsync restore {quoted} --at {good[0]}" if good else f"memsync edit {quoted}"
        message = f"has no notes that can be read: {fault}"
        yield Alert(AlertKind.UNREADABLE, path, message, hint, changes=(change,), subjects=good)


def flaws(index: Index, atlas: Atlas) -> Iterator[Alert]:
    for (key, name), group in groupby(recorded(atlas, incidents.flaws(index)), lambda row: row[:2]):
        _, _, counts, changes = zip(*group, strict=True)
        kind, path, own_id = AlertKind(name), atlas.path_of(key), alert_id(name, key, changes[-1])
        if kind is AlertKind.HIDDEN:
            message = f"has {count(counts[-1], 'hidden character')}, which a model reads and you cannot see"
        elif kind is AlertKind.MARKERS:
            message = "has conflict markers that another tool left, and its agent reads both sides"
        else:
            why = atlas.format(key).obstacle(current(path) or b"") or "it is out of shape"
            message = f"can no longer be used by {atlas.traits(key)[0].title}: {why}"
        yield Alert(kind, path, message, fix_command(own_id), own_id, changes)


def moved(index: Index, atlas: Atlas) -> Iterator[Alert]:
    if atlas.absent or atlas.absent_annexes:
        from memsyncd.alerts.moved import stranded

        yield from stranded(index, atlas)


def over_limits(index: Index, atlas: Atlas) -> tuple[list[Alert], list[Alert]]:
    """The files that are over their agent's limit, and those that are near it."""
    over, near = list[Alert](), list[Alert]()
    for key, change in recorded(atlas, incidents.near_limits(index)):
        from memsyncd.alerts.room import making_room, move_command
        from memsyncd.workspace import limits

        content = current(path := atlas.path_of(key)) or b""
        usage = limits.usage(atlas, key, content)
        if usage and usage.share >= limits.NEARLY and b"\0" not in content:
            cut = limits.unloaded(atlas, key, content)
            message = f"is at {usage}" + (f", so these are not loaded: {named(*cut.values())}" if cut else "")
            move = making_room(atlas, key, content) if usage.share > 1 else ()
            hint = move_command(*move) if move else f"memsync edit {shlex.quote(path)}"
            alert = Alert(AlertKind.OVER_LIMIT, path, message, hint, changes=(change,), subjects=move)
            (over if usage.share > 1 else near).append(alert)
    return over, near
