"""The alerts that a change raised, for as long as its effect lasts."""

import shlex
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from memsyncd.alerts.messages import named, note_option, recorded
from memsyncd.index import incidents
from memsyncd.index.connection import Index
from memsyncd.index.history import short_id
from memsyncd.index.incidents import Loss
from memsyncd.model import Alert, AlertKind, alert_id
from memsyncd.workspace.atlas import Atlas

_SMALL_FILE = 120
"""In bytes. A larger file that loses its only note, such as one long paragraph, has been wiped."""
_TOPIC_NOTES = 5
"""Front matter, the fact, its reason, how to apply it, and a remark."""


def losses(index: Index, atlas: Atlas) -> Iterator[Alert]:
    found = recorded(atlas, incidents.losses(index))
    for _, group in groupby(found, lambda loss: loss.event):
        # A file most of whose notes are elsewhere was reorganised, not wiped.
        files = [loss for loss in group if loss.kind != AlertKind.WIPE or loss.missing * 3 > loss.removed]
        is_much = len(files) > 2 or not all(_is_one_memory(atlas, loss) for loss in files)
        if files and (files[0].kind != AlertKind.WIPE or is_much):
            yield _loss_alert(index, atlas, files)


def _is_one_memory(atlas: Atlas, loss: Loss) -> bool:
    if atlas.traits(loss.key)[1].listed_in and not loss.is_emptied:
        return loss.had <= _TOPIC_NOTES
    return loss.missing <= 1 and loss.size_before <= _SMALL_FILE


def _loss_alert(index: Index, atlas: Atlas, files: list[Loss]) -> Alert:
    first, paths = files[0], tuple(atlas.path_of(loss.key) for loss in files)
    missing, had = sum(loss.missing for loss in files), sum(loss.had for loss in files)
    changes = tuple(dict.fromkeys(loss.change for loss in files))
    ids = " ".join(short_id(index, change) for change in changes)
    if first.kind == AlertKind.WIPE:
        what = f"lost {missing:,} of {had:,} notes" + (f" in {len(files):,} files" if files[1:] else "")
    else:
        what = f"lost {missing:,} of its newest notes to a save from an older copy"
    return Alert(
        kind=AlertKind(first.kind),
        path=paths[0] if len(files) == 1 else atlas.scopes[first.key.scope].root,
        message=f"{what} at {datetime.fromtimestamp(first.time):%Y-%m-%d %H:%M} ({ids})",
        hint=f"memsync revert {ids} --removed-only",
        id=alert_id(first.event),
        changes=changes,
        files=paths,
    )


def returns(index: Index, atlas: Atlas) -> Iterator[Alert]:
    for (key, change, touched), group in groupby(
        recorded(atlas, incidents.returns(index)), lambda row: row[:3]
    ):
        notes, path = [row[3:] for row in group], atlas.path_of(key)
        revert = f"memsync revert {short_id(index, change)} --path {shlex.quote(path)}"
        if len(notes) == touched > 1:
            message = f"has notes again that were removed: {named(*(text for text, _ in notes))}"
            yield Alert(AlertKind.RETURNED, path, message, revert, alert_id(change, key), (change,))
            continue
        for text, removal in notes:
            message = f"has a note again that was removed in {short_id(index, removal)}: {named(text)}"
            hint = f"{revert} {note_option(text)}"
            yield Alert(
                AlertKind.RETURNED, path, message, hint, alert_id(change, key, text), (change,), (), (text,)
            )


def conflicts(index: Index, atlas: Atlas) -> Iterator[Alert]:
    for key, change, kept, other, machine in recorded(atlas, incidents.conflicts(index)):
        if other is None:
            message = f"keeps a note that one machine removed and another meant to keep: {named(kept)}"
        else:
            message = f"was reworded on two machines: {named(kept)} stands, and {machine} had {named(other)}"
        hint = f"memsync revert {short_id(index, change)} {note_option(kept)}"
        path, subjects = atlas.path_of(key), (kept, other) if other else (kept,)
        yield Alert(
            AlertKind.CONFLICT, path, message, hint, alert_id(change, key, kept), (change,), (), subjects
        )
    for key, change, kept, other in recorded(atlas, incidents.heading_conflicts(index)):
        message = f"had a heading changed on two machines: {named(kept)} stands, and not {named(other)}"
        path = atlas.path_of(key)
        hint = f"memsync revert {short_id(index, change)} --path {shlex.quote(path)}"
        yield Alert(AlertKind.CONFLICT, path, message, hint, alert_id(change, key, kept), (change,))
