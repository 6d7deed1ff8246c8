"""Records once, for a command that cannot count on the daemon."""

import time
from contextlib import suppress

from memsyncd.disk.read import Missing, Present
from memsyncd.errors import explain
from memsyncd.model import Alert, AlertKind, Change, Origin
from memsyncd.record.debounce import ONE_SCAN, look
from memsyncd.record.recorder import Recorder
from memsyncd.record.repository import Repository
from memsyncd.store import presence
from memsyncd.store.objects import blob_id
from memsyncd.workspace.atlas import ATLAS, Atlas


def scan(repository: Repository, *, tolerant: bool = False) -> tuple[Atlas, list[Change]]:
    """With `tolerant`, a failure to write becomes an alert, so that history can be read on a full disk."""
    places, recorder = repository.places, Recorder(repository, ONE_SCAN)
    watched, stamps = presence.is_recording(places), dict(recorder.stamps)
    repository.settle()
    recorder.survey(Origin.EXTERNAL if watched else Origin.OFFLINE)
    try:
        changes, hint = _record_all(recorder), "let that program finish, then run: memsync scan"
        busy = [] if watched else [pending.file.path for pending in recorder.pending.values()]
        troubles = [Alert(AlertKind.BUSY, path, "is still being written", hint) for path in busy]
    except OSError as error:
        if not tolerant:
            raise
        changes, why = [], explain(error)
        troubles = [
            Alert(AlertKind.NOT_RECORDING, places.repository, f"recording fails: {why.message}", why.hint)
        ]
    atlas = recorder.atlas(tuple(troubles))
    with suppress(OSError):
        ATLAS.save(places, atlas)
    if recorder.stamps != stamps:
        recorder.save_stamps()
    return atlas, changes


def unrecorded(repository: Repository) -> list[str]:
    """The files that a scan would record."""
    recorder = Recorder(repository, ONE_SCAN)
    recorder.survey(Origin.OFFLINE)
    with repository.journal() as journal:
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
