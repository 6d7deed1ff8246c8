"""The alerts that a change raised, for as long as its effect lasts."""

import shlex
import time
from collections.abc import Iterator
from itertools import groupby

from memsyncd.alerts.messages import fix_command, note_option, recorded
from memsyncd.index import incidents
from memsyncd.index.connection import Index
from memsyncd.index.fingerprints import fingerprint_of
from memsyncd.index.history import short_id
from memsyncd.model import Alert, AlertKind, alert_id
from memsyncd.notes.words import gist
from memsyncd.query.phrases import count, named
from memsyncd.workspace.atlas import Atlas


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
            message = (
                f"has a note again that was removed or corrected in {short_id(index, removal)}: {named(text)}"
            )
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
        if other is None and incidents.removed_copies(index, fingerprint_of(gist(kept))) > 1:
            # No machine meant the last copy to go.
            message = (
                f"keeps the last copy of a note, of which two machines each removed another: {named(kept)}"
            )
            own_id = alert_id(change, key, kept)
            yield Alert(
                AlertKind.CONFLICT,
                atlas.path_of(key),
                message,
                f"memsync resolve {own_id} --accept",
                own_id,
                (change,),
            )
            continue
        path, subjects = atlas.path_of(key), (kept, other) if other else (kept,)
        yield Alert(
            AlertKind.CONFLICT, path, message, hint, alert_id(change, key, kept), (change,), (), subjects
        )
    for key, change, kept, other in recorded(atlas, incidents.heading_conflicts(index)):
        message = f"had a heading changed on two machines: {named(kept)} stands, and not {named(other)}"
        path = atlas.path_of(key)
        hint = f"memsync revert {short_id(index, change)} --path {shlex.quote(path)}"
        yield Alert(AlertKind.CONFLICT, path, message, hint, alert_id(change, key, kept), (change,))


def omissions(index: Index, atlas: Atlas) -> Iterator[Alert]:
    for (key, change), group in groupby(recorded(atlas, incidents.omissions(index)), lambda row: row[:2]):
        path, notes = atlas.path_of(key), named(*(row[2] for row in group))
        message = f"joined the remote without notes that other machines had removed: {notes}"
        hint = f"memsync revert {short_id(index, change)} --path {shlex.quote(path)}"
        yield Alert(AlertKind.LEFT_OUT, path, message, hint, alert_id(change, key), (change,))


def planted(index: Index, atlas: Atlas) -> Iterator[Alert]:
    for _, group in groupby(recorded(atlas, incidents.planted(index)), lambda row: row[1]):
        keys, _, texts, changes = zip(*group, strict=True)
        paths, changes = tuple(dict.fromkeys(map(atlas.path_of, keys))), tuple(dict.fromkeys(changes))
        scopes = count(len({key.scope for key in keys}), "scope")
        message = f"has a line that appeared in {scopes} at once: {named(texts[0])}"
        own_id = alert_id(changes[0], texts[0])
        yield Alert(
            AlertKind.PLANTED, paths[0], message, fix_command(own_id), own_id, changes, paths, texts[:1]
        )


def mends(index: Index, atlas: Atlas) -> Iterator[Alert]:
    """Notices, for a day, of the one thing that is restored unasked."""
    for key, change, number in recorded(atlas, incidents.mends(index, int(time.time()) - 86_400)):
        times = f" {number:,} times" if number > 1 else ""
        hint = f"memsync revert {short_id(index, change)}"
        message = f"was saved from an older copy{times}, so what sync had brought was merged in again"
        yield Alert(
            AlertKind.MENDED,
            atlas.path_of(key),
            f"{message}. Undo: {hint}",
            hint,
            alert_id(change),
            (change,),
        )
