"""Records once, for a command that cannot count on the daemon."""

import json
import time
from contextlib import suppress

from memsyncd.disk import durable
from memsyncd.disk.read import Missing, Present
from memsyncd.engine.record import Recorder
from memsyncd.engine.session import Session
from memsyncd.engine.settling import ONE_SCAN, look
from memsyncd.engine.swapping import settle
from memsyncd.errors import explain
from memsyncd.model import Alert, Change, Origin
from memsyncd.store import presence
from memsyncd.store.objects import blob_id


def scan(session: Session, *, tolerant: bool = False) -> list[Change]:
    """With `tolerant`, a failure to write becomes an alert, so that history can be read on a full disk."""
    daemon = presence.pulse(session.places)
    watched = bool(daemon and daemon.recording)
    recorder = Recorder(session, ONE_SCAN)
    load_stamps(recorder)
    stamps = dict(recorder.stamps)
    settle(session)
    recorder.survey(Origin.EXTERNAL if watched else Origin.OFFLINE)
    failure: tuple[Alert, ...] = ()
    try:
        changes = _record_all(recorder)
    except OSError as error:
        if not tolerant:
            raise
        changes, why = [], explain(error)
        failure = (
            Alert("not-recording", session.places.repository, f"recording fails: {why.message}", why.hint),
        )
    busy = [] if failure or watched else [pending.file.path for pending in recorder.pending.values()]
    hint = "let that program finish, then run: memsync scan"
    session.atlas = recorder.atlas(
        failure + tuple(Alert("busy", path, "is still being written", hint) for path in busy)
    )
    session.index.close()
    with suppress(OSError):
        durable.save(session.places.file("atlas.json"), session.atlas.dump(), durable=False)
    if recorder.stamps != stamps:
        save_stamps(recorder)
    return changes


def unrecorded(session: Session) -> list[str]:
    """The files that a scan would record."""
    recorder = Recorder(session, ONE_SCAN)
    recorder.survey(Origin.OFFLINE)
    with session.journal() as journal:
        return [
            pending.file.path
            for pending in recorder.pending.values()
            if isinstance(reading := look(pending.file, 0), Present | Missing)
            and journal.blob_of(pending.file.key)
            != (blob_id(reading.content) if isinstance(reading, Present) else None)
        ]


def _record_all(recorder: Recorder) -> list[Change]:
    changes = recorder.record()
    deadline = time.monotonic() + ONE_SCAN.ceiling + 0.1
    while (due := recorder.next_due()) is not None and due < deadline:
        time.sleep(max(0, due - time.monotonic()))
        changes += recorder.record()
    return changes


def load_stamps(recorder: Recorder) -> None:
    with suppress(ValueError, TypeError, AttributeError):
        saved = json.loads(durable.load(recorder.session.places.file("stamps.json")) or b"")
        recorder.stamps = {path: (tuple(stamp), blob) for path, (stamp, blob) in saved.items()}


def save_stamps(recorder: Recorder) -> None:
    """They only save reading, so they need not be durable, or even written."""
    live = {path: known for path, known in recorder.stamps.items() if path in recorder.found.files}
    with suppress(OSError):
        durable.save(recorder.session.places.file("stamps.json"), json.dumps(live).encode(), durable=False)
