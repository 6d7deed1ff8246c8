"""Recognises a save that began from an earlier version of its file: all that happened since is undone."""

import sqlite3
from itertools import pairwise
from typing import NamedTuple

from memsyncd.index.lineage import Revision, Written
from memsyncd.model import INCIDENT_SECONDS, Action, Origin

_DEPTH = 30
"""How many versions back its beginning is looked for."""


class Stale(NamedTuple):
    outdated: list[Written]
    """What it wrote in the place of newer wordings."""
    revived: list[Written]
    dropped: set[int]
    """The wordings that came since, and that it lacks."""
    race_base: str | None
    """The version that it began from, if it raced with sync, whose changes are to be merged in again."""


def stale_save(db: sqlite3.Connection, seq: int, time: int, revision: Revision) -> Stale | None:
    file, written = revision.file, {each.fingerprint for each in revision.written}
    removed = {each.id for each in revision.removed}
    heirs = {each.previous: each for each in revision.written if each.was}
    versions = db.execute(
        "SELECT seq, origin, action, arrived, undoes, after, notes FROM edits JOIN changes USING (seq)"
        " WHERE file = ? AND seq < ? ORDER BY seq DESC LIMIT ?",
        (file, seq, _DEPTH + db.execute(_JUST_JOINED, (time - INCIDENT_SECONDS,)).fetchone()[0]),
    ).fetchall()
    # Browso reads its file only as it starts, so it has not seen a record that others put there.
    is_blind = any(each.note.identity for each in revision.removed)
    came: dict[int, int] = {}
    went: dict[int, int] = {}
    found, most, is_race, is_own, was_displaced = None, 0, True, True, False
    for depth, (version, (*_, base, had)) in enumerate(pairwise(versions)):
        since, origin, action, arrived, undoes, *_ = version
        is_incoming = origin == Origin.SYNC or action == Action.MEND or was_displaced
        # Such a mend follows a save that sync's own write pushed aside, and that reached the file only now.
        was_displaced = action == Action.MEND and not undoes
        is_race = is_race and is_incoming and time - arrived <= INCIDENT_SECONDS
        is_own = not is_incoming and not (is_blind and origin == Origin.MEMSYNC)
        if db.execute(_SURVIVOR, (since, file)).fetchone():
            break
        went |= dict(db.execute(_ENDED, (since, file)))
        for wording, fingerprint, died in db.execute(_BEGUN, (since, file)):
            went.pop(wording, None)
            came |= {wording: fingerprint} if died in (seq, None) else {}
        # What went and came back since counts as neither.
        before, after = set(went.values()) - set(came.values()), set(came.values()) - set(went.values())
        dropped = {wording for wording, fingerprint in came.items() if fingerprint in after}
        replaced = [heirs[wording] for wording in dropped - removed if wording in heirs]
        is_undone = (
            before <= written
            and dropped <= removed | heirs.keys()
            and all(each.fingerprint in before for each in replaced)
        )
        if not is_undone or len(dropped) + len(before) <= most:
            continue
        has_own = any(each.fingerprint not in before and each.note.is_content for each in revision.written)
        if (
            not revision.written
            and (len(removed) == 1 or depth == 0)
            and (is_own or not (is_blind or len(removed) > 1))
        ):
            continue  # One note was deleted, or the change just made here was undone.
        if has_own or dropped & removed:
            revived = [each for each in revision.written if each.fingerprint in before and not each.previous]
            is_changed = has_own or (is_blind and db.execute(_AFTER, (seq, file)).fetchone()[0] != base)
            found = Stale(replaced, revived, dropped, base if is_race and had and is_changed else None)
            most = len(dropped) + len(before)
    return found


_ENDED = (
    "SELECT id, fingerprint FROM wordings WHERE died = ?1 AND file = ?2 AND removed AND is_content UNION ALL"
    " SELECT id, fingerprint FROM wordings WHERE died = ?1 AND file = ?2 AND NOT removed AND is_content"
)
_SURVIVOR = (
    "SELECT 1 FROM wordings w WHERE born = ? AND file = ? AND died IS NULL AND is_content"
    " AND NOT EXISTS (SELECT 1 FROM wordings WHERE note = w.note AND fingerprint = w.fingerprint AND"
    " id < w.id)"
)
_BEGUN = "SELECT id, fingerprint, died FROM wordings WHERE born = ? AND file = ? AND is_content"
_JUST_JOINED = "SELECT count(*) FROM changes WHERE arrived >= ? AND is_past"
_AFTER = "SELECT after FROM edits WHERE seq = ? AND file = ?"
