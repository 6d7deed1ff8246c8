"""The alerts for lost notes: a wipe, which may take several changes and files, and a stale save."""

from collections.abc import Container, Iterator
from datetime import datetime

from memsyncd.alerts.messages import recorded
from memsyncd.index import catalog, incidents
from memsyncd.index.connection import Index
from memsyncd.index.history import short_ids
from memsyncd.index.incidents import Loss
from memsyncd.model import INCIDENT_SECONDS, Alert, AlertKind, alert_id
from memsyncd.workspace.atlas import Atlas

_SMALL_FILE = 120
"""In bytes. A larger file that loses its only note, such as one long paragraph, has been wiped."""
_TOPIC_NOTES = 4
"""The fact, its reason, how to apply it, and a remark."""


def losses(index: Index, atlas: Atlas, accepted: Container[str]) -> Iterator[Alert]:
    """What comes after an accepted wipe is a new incident, however soon."""
    groups: list[list[Loss]] = []
    latest: dict[tuple[str, bool], list[Loss]] = {}
    for loss in recorded(atlas, incidents.losses(index)):
        if _is_meant(atlas, loss):
            continue
        place = loss.key.scope, alert_id(loss.event) in accepted
        if loss.kind == AlertKind.LOST_UPDATE:
            groups.append([loss])
        elif place in latest and abs(loss.arrived - latest[place][-1].arrived) <= INCIDENT_SECONDS:
            latest[place].append(loss)
        elif loss.kind == AlertKind.WIPE:
            latest[place] = [loss]
            groups.append(latest[place])
    for files in groups:
        is_much = len({loss.key for loss in files}) > 2 or not all(
            _is_one_memory(atlas, each) for each in files
        )
        if files[0].kind != AlertKind.WIPE or is_much or _is_half_of_scope(index, files):
            yield _alert(index, atlas, files)


def _is_half_of_scope(index: Index, files: list[Loss]) -> bool:
    missing = sum(loss.missing for loss in files)
    return missing > _TOPIC_NOTES and missing >= sum(
        file.notes for file in catalog.under(index, files[0].key.scope)
    )


def _is_meant(atlas: Atlas, loss: Loss) -> bool:
    """Its agent does that to the file as a rule, or most of the notes have turned up elsewhere."""
    routine = atlas.traits(loss.key)[1].routinely
    if routine == "deleted" or (routine == "rewritten" and not (loss.is_deleted or loss.is_emptied)):
        return True
    return loss.kind == AlertKind.WIPE and loss.missing * 3 <= loss.removed


def _is_one_memory(atlas: Atlas, loss: Loss) -> bool:
    if atlas.traits(loss.key)[1].listed_in and not loss.is_emptied:
        return loss.had <= _TOPIC_NOTES
    return loss.missing <= 1 and loss.size_before <= _SMALL_FILE


def _alert(index: Index, atlas: Atlas, files: list[Loss]) -> Alert:
    first, had = files[0], {loss.key: loss.had for loss in reversed(files)}
    paths, missing = tuple(map(atlas.path_of, reversed(had))), sum(loss.missing for loss in files)
    changes = tuple(dict.fromkeys(loss.change for loss in files))
    ids = " ".join(short_ids(index, changes).values())
    if first.kind == AlertKind.WIPE:
        what = (
            f"lost {missing:,} of {total:,} notes"
            if missing <= (total := sum(had.values()))
            else f"lost {missing:,} notes"
        )
        what += f" in {len(paths):,} files" if paths[1:] else ""
    else:
        what = f"lost {missing:,} of its newest notes to a save from an older copy"
    own_id, *parts = dict.fromkeys(alert_id(loss.event) for loss in files)
    return Alert(
        kind=AlertKind(first.kind),
        path=paths[0] if len(paths) == 1 else atlas.scopes[first.key.scope].root,
        message=f"{what} at {datetime.fromtimestamp(first.time):%Y-%m-%d %H:%M} ({ids})",
        hint=f"memsync revert {ids} --removed-only",
        id=own_id,
        changes=changes,
        files=paths,
        parts=tuple(parts),
    )
