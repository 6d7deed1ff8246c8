"""The safe replace: intent, swap, commit, and after a grace a second look at what was displaced.

Every step but the grace runs under the lock, so an intent that is found there either awaits its grace or
was left by a crash, and whoever holds the lock carries it on.
"""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from memsyncd.disk import durable, replace
from memsyncd.disk.read import Missing, Present, read
from memsyncd.disk.replace import Swap
from memsyncd.model import Change, Origin, scope_of
from memsyncd.store import intents
from memsyncd.store.intents import Intent, Step
from memsyncd.store.journal import Entry, Journal
from memsyncd.store.objects import blob_id

if TYPE_CHECKING:
    from memsyncd.engine.session import Session

GRACE = 0.25
"""A writer that had looked the file up just before the swap opens the displaced one within this time."""
_SETTLE_SECONDS = 5


class Replacement(NamedTuple):
    key: str
    """A scope's id alone marks a spare copy of one of its files, which is deleted and has no history."""
    real: str
    before: bytes | None
    after: bytes | None


def is_spare(key: str) -> bool:
    return "/" not in key


def swap(
    session: "Session",
    journal: Journal,
    files: Sequence[Replacement],
    entries: Sequence[Entry],
    round: int = 0,
) -> None:
    """Replaces the files and commits `entries`, which end in what the files then hold."""
    # Memory that is carried to a scope's new folder was never deleted from there.
    carried = entries[0].change.action == "track"
    found = (f for f in files if not is_spare(f.key) and (f.before is not None or not carried))
    record_as_found(session, journal, {file.key: file.before for file in found})
    files, store = [file for file in files if file.before != file.after], journal.objects.write_blob
    steps = [
        Step(key, Swap.of(real), *(None if content is None else store(content) for content in contents))
        for key, real, *contents in files
    ]
    intent = Intent(intents.new_path(_folder(session)), journal.tip, tuple(entries), tuple(steps), round)
    intent.save()  # So that staged files are cleaned up, however far we get.
    try:
        for number, file in enumerate(files):
            if file.after is not None:
                steps[number] = steps[number]._replace(swap=steps[number].swap.stage(file.after))
        journal.objects.sync(*_folders(steps))
        intent = intent._replace(steps=tuple(steps))
        intent.save()
        for step in steps:
            step.swap.perform()
        os.utime(intent.path)
    finally:
        _commit(journal, intent)


def record_as_found(session: "Session", journal: Journal, contents: Mapping[str, bytes | None]) -> None:
    """Commits whatever of this the journal does not hold yet."""
    batches: dict[str, dict[str, str | None]] = {}
    for key, content in contents.items():
        if (None if content is None else blob_id(content)) != journal.blob_of(key):
            blob = None if content is None else journal.objects.write_blob(content)
            batches.setdefault(scope_of(key), {})[key] = blob
    journal.append(
        [Entry(session.new_change(scope, Origin.EXTERNAL), edits) for scope, edits in batches.items()]
    )


def _folder(session: "Session") -> str:
    return session.places.file("intents")


def _folders(steps: Sequence[Step]) -> set[str]:
    return set(filter(os.path.isdir, (os.path.dirname(step.swap.path) for step in steps)))


def _was_performed(step: Step) -> bool:
    if not os.path.isdir(os.path.dirname(step.swap.path)):
        return False
    # A restore from a backup gives every file a new inode, so the staged one is also known by its bytes.
    if step.result and _blob_at(step.swap.staged) == step.result:
        return _blob_at(step.swap.path) == step.result
    return step.swap.was_performed(deletion=not step.result)


def _blob_at(path: str) -> str | None:
    reading = read(path, even_if_busy=True)
    return blob_id(reading.content) if isinstance(reading, Present) else None


def _commit(journal: Journal, intent: Intent) -> None:
    done = []
    for step in intent.steps:
        if _was_performed(step):
            done.append(step)
        else:
            step.swap.abandon()
    durable.sync_paths(_folders(done))
    failed = {step.key for step in intent.steps} - {step.key for step in done}
    entries, held = [], dict[str, str | None]()
    for change, edits in intent.entries:
        real = {
            k: blob
            for k, blob in edits.items()
            if k not in failed and blob != held.get(k, journal.blob_of(k))
        }
        held |= real
        entries += [Entry(change, real)] * bool(real)
    journal.append(entries)
    if not done:
        durable.remove(intent.path)


def entries_for(changes: Sequence[Change], files: Sequence[Replacement]) -> list[Entry]:
    """For a write that is one change to each scope."""
    blobs = {file.key: None if file.after is None else blob_id(file.after) for file in files}
    return [Entry(c, {key: blob for key, blob in blobs.items() if scope_of(key) == c.scope}) for c in changes]


def recover(session: "Session", journal: Journal) -> None:
    waiting = intents.pending(_folder(session))
    for intent in waiting:
        if intent.parent == journal.tip:
            _commit(journal, intent)
    for intent in waiting:
        if os.path.exists(intent.path) and intent.age() >= GRACE:
            # A folder that cannot be written to just now keeps its displaced file for a later try.
            with suppress(OSError):
                if all([_merge_displaced(session, journal, intent, step) for step in intent.steps]):  # noqa: C419
                    durable.remove(intent.path)


def _merge_displaced(session: "Session", journal: Journal, intent: Intent, step: Step) -> bool:
    """False while the displaced file must stay."""
    if path := step.swap.displaced():
        displaced, live = read(path), read(step.swap.path)
        if not isinstance(displaced, Present):
            return False
        if blob_id(displaced.content) not in (step.source, step.result):
            if is_spare(step.key):
                step.swap.abandon()  # It is in use after all, and the next scan records it.
                return True
            if not isinstance(live, Present | Missing):
                return False
            now = live.content if isinstance(live, Present) else None
            intent._replace(merging=True).save()
            _bring_in(session, journal, intent, step, displaced.content, now)
    step.swap.clean()
    return True


def _bring_in(
    session: "Session", journal: Journal, intent: Intent, step: Step, displaced: bytes, now: bytes | None
) -> None:
    from memsyncd.engine.traits import format_of
    from memsyncd.notes.format import Malformed
    from memsyncd.notes.policy import Policy

    source = journal.objects.read(step.source) if step.source else b""
    if intent.round and not intent.merging and now is not None and displaced.startswith(source):
        # Against a writer that never pauses, each replace would race again. An append races with nothing.
        tail = displaced[len(source) :]
        glued = now[-1:] not in b"\r\n" and tail[:1] not in b"\r\n"
        replace.append(step.swap.path, b"\n" * glued + tail)
        if isinstance(appended := read(step.swap.path), Present):
            record_as_found(session, journal, {step.key: appended.content})
        return
    try:
        policy = Policy(force=True, theirs_first=True, keep_repeats=not intent.merging)
        merged = format_of(journal.scopes, step.key).merge(source, now or b"", displaced, policy).content
    except Malformed:
        merged = displaced
    if merged != now:
        change = session.new_change(scope_of(step.key), Origin.EXTERNAL)
        files = [Replacement(step.key, step.swap.path, now, merged)]
        swap(session, journal, files, entries_for([change], files), intent.round + 1)


def unsettled(session: "Session") -> bool:
    return os.path.isdir(_folder(session)) and bool(os.listdir(_folder(session)))


def settle(session: "Session") -> None:
    """Waits out the grace, outside the lock. What is still open after a while is left to the next scan."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    mine = None
    while unsettled(session) and time.monotonic() < deadline:
        with session.journal():
            session.index.close()
            waiting = intents.pending(_folder(session))
            mine = mine or {intent.path for intent in waiting}
            ages = [intent.age() for intent in waiting if intent.path in mine or intent.round]
        if not ages or min(ages) > _SETTLE_SECONDS:
            return
        time.sleep(max(GRACE - max(ages), 0.01))
