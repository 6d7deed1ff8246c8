"""The safe replace, under the lock: save an intent, swap the files, commit. recovery.py does the rest."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from memsyncd.disk import durable
from memsyncd.disk.read import Present, read
from memsyncd.disk.replace import Swap
from memsyncd.model import Action, Change, Key, Origin
from memsyncd.store import intents
from memsyncd.store.intents import Intent, PlannedSwap
from memsyncd.store.journal import Journal
from memsyncd.store.layout import Entry
from memsyncd.store.objects import blob_id


class Replacement(NamedTuple):
    key: Key
    """A whole scope's key marks a spare copy of one of its files, which is deleted and has no history."""
    real: str
    before: bytes | None
    after: bytes | None


class NotReplaced(OSError):
    key: Key


@contextmanager
def _naming(key: Key) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        named = NotReplaced(error.errno, error.strerror, error.filename)
        named.key = key
        raise named from error


def swap(
    journal: Journal,
    files: Sequence[Replacement],
    entries: Sequence[Entry],
    round: int = 0,
) -> None:
    """Replaces the files and commits `entries`, which end in what the files then hold."""
    # Memory that is carried to a scope's new folder was never deleted from there.
    carried = entries[0].change.action is Action.TRACK
    found = (f for f in files if f.key.path and (f.before is not None or not carried))
    record_as_found(journal, {file.key: file.before for file in found})
    files, store = [file for file in files if file.before != file.after], journal.objects.write_blob
    steps = [
        PlannedSwap(
            key, Swap.of(real), *(None if content is None else store(content) for content in contents)
        )
        for key, real, *contents in files
    ]
    intent = Intent(journal.tip, tuple(entries), tuple(steps), round)
    path = intents.new_path(journal.places)
    intent.save(path)  # So that staged files are cleaned up, however far we get.
    try:
        for number, file in enumerate(files):
            if file.after is not None:
                with _naming(file.key):
                    steps[number] = steps[number]._replace(swap=steps[number].swap.stage(file.after))
        journal.objects.sync(*_folders(steps))
        intent = intent._replace(steps=tuple(steps))
        intent.save(path)
        for step in steps:
            with _naming(step.key):
                step.swap.perform()
        os.utime(path)
    finally:
        commit(journal, path, intent)


def record_as_found(journal: Journal, contents: Mapping[Key, bytes | None]) -> None:
    """Commits whatever of this the journal does not hold yet."""
    batches: dict[str, dict[Key, str | None]] = {}
    for key, content in contents.items():
        if (None if content is None else blob_id(content)) != journal.blob_of(key):
            blob = None if content is None else journal.objects.write_blob(content)
            batches.setdefault(key.scope, {})[key] = blob
    journal.append(
        [
            Entry(Change.new(journal.machine, Origin.EXTERNAL, scope), edits)
            for scope, edits in batches.items()
        ]
    )


def _folders(steps: Sequence[PlannedSwap]) -> set[str]:
    return set(filter(os.path.isdir, (os.path.dirname(step.swap.path) for step in steps)))


def _was_performed(step: PlannedSwap) -> bool:
    if not os.path.isdir(os.path.dirname(step.swap.path)):
        return False
    # A restore from a backup gives every file a new inode, so the staged one is also known by its bytes.
    if step.result and _blob_at(step.swap.staged) == step.result:
        return _blob_at(step.swap.path) == step.result
    return step.swap.was_performed(deletion=not step.result)


def _blob_at(path: str) -> str | None:
    reading = read(path, even_if_busy=True)
    return blob_id(reading.content) if isinstance(reading, Present) else None


def commit(journal: Journal, path: str, intent: Intent) -> None:
    done = []
    for step in intent.steps:
        if _was_performed(step):
            done.append(step)
        else:
            step.swap.abandon()
    durable.sync_paths(_folders(done))
    failed = {step.key for step in intent.steps} - {step.key for step in done}
    entries, held = [], dict[Key, str | None]()
    for change, edits, renames, is_past in intent.entries:
        made = {
            k: blob
            for k, blob in edits.items()
            if k not in failed and blob != held.get(k, journal.blob_of(k))
        }
        held |= made
        if made:
            entries.append(
                Entry(change, made, {old: new for old, new in renames.items() if old in made}, is_past)
            )
    journal.append(entries)
    if not done:
        durable.remove(path)


def entries_for(changes: Sequence[Change], files: Sequence[Replacement]) -> list[Entry]:
    """For a write that is one change to each scope."""
    blobs = {file.key: None if file.after is None else blob_id(file.after) for file in files}
    return [Entry(c, {key: blob for key, blob in blobs.items() if key.scope == c.scope}) for c in changes]
