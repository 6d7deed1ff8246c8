"""Finishes each replace: after a grace, whatever was written to the displaced file is merged in.

An intent that is found under the lock either awaits its grace or was left by a crash. Whoever holds the lock
carries it on.
"""

import os
from contextlib import suppress

from memsyncd.disk import durable
from memsyncd.disk.read import Missing, Present, read
from memsyncd.record import late_write
from memsyncd.record.replace import commit
from memsyncd.store import intents
from memsyncd.store.intents import Intent, PlannedSwap
from memsyncd.store.journal import Journal
from memsyncd.store.objects import blob_id

GRACE = 0.25
"""A writer that had looked the file up just before the swap opens the displaced one within this time."""


def recover(journal: Journal) -> None:
    waiting = intents.pending(journal.places)
    for path, intent in waiting.items():
        if intent.parent == journal.tip:
            commit(journal, path, intent)
    for path, intent in waiting.items():
        if os.path.exists(path) and intents.age(path) >= GRACE:
            # A folder that cannot be written to just now keeps its displaced file for a later try.
            with suppress(OSError):
                if all([_merge_displaced(journal, path, intent, step) for step in intent.steps]):  # noqa: C419
                    durable.remove(path)


def _merge_displaced(journal: Journal, intent_path: str, intent: Intent, step: PlannedSwap) -> bool:
    """False while the displaced file must stay."""
    if path := step.swap.displaced():
        displaced, live = read(path), read(step.swap.path)
        if not isinstance(displaced, Present):
            return False
        if blob_id(displaced.content) not in (step.source, step.result):
            if not step.key.path:
                step.swap.abandon()  # It is in use after all, and the next scan records it.
                return True
            if not isinstance(live, Present | Missing):
                return False
            now = live.content if isinstance(live, Present) else None
            intent._replace(merging=True).save(intent_path)
            late_write.bring_in(journal, intent, step, displaced.content, now)
    step.swap.clean()
    return True
