"""The alerts that a change raised, for as long as its effect stands."""

import shlex
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from memsyncd.engine.alerts.naming import alert_id, by_file, named, note_option
from memsyncd.engine.history import short_id
from memsyncd.engine.session import Session
from memsyncd.model import Alert, scope_of

_SMALL_FILE = 120
"""In bytes. A larger file that loses its only note, such as one long paragraph, has been wiped."""
_TOPIC_NOTES = 5
"""Front matter, the fact, its reason, how to apply it, and a remark."""


class Loss(NamedTuple):
    key: str
    event: str
    kind: str
    change: str
    time: int
    removed: int
    had: int
    missing: int
    size_before: int
    is_emptied: bool


def losses(session: Session) -> Iterator[Alert]:
    query = """
        SELECT key, event, kind, c.id, l.time, gone, had, count(*),
        (SELECT size FROM edits WHERE file = l.file AND seq < l.seq ORDER BY seq DESC LIMIT 1),
        (SELECT after IS NOT NULL AND NOT size FROM edits WHERE file = l.file AND seq = l.seq)
        FROM missing m
        CROSS JOIN losses l USING (seq, file) JOIN files f ON f.id = file JOIN changes c USING (seq)
        GROUP BY seq, file ORDER BY event, seq
    """
    found = map(Loss._make, by_file(session, query, of_the_past=True))
    for _, group in groupby(found, lambda loss: loss.event):
        # A file most of whose notes stand elsewhere was reorganised, not wiped.
        files = [loss for loss in group if loss.kind != "wipe" or loss.missing * 3 > loss.removed]
        is_much = len(files) > 2 or not all(_is_one_memory(session, loss) for loss in files)
        if files and (files[0].kind != "wipe" or is_much):
            yield _loss_alert(session, files)


def _is_one_memory(session: Session, loss: Loss) -> bool:
    from memsyncd.engine.traits import traits_of

    if traits_of(session.atlas.scopes, loss.key)[1].is_topic and not loss.is_emptied:
        return loss.had <= _TOPIC_NOTES
    return loss.missing <= 1 and loss.size_before <= _SMALL_FILE


def _loss_alert(session: Session, files: list[Loss]) -> Alert:
    first, paths = files[0], tuple(session.atlas.path_of(loss.key) for loss in files)
    missing, had = sum(loss.missing for loss in files), sum(loss.had for loss in files)
    changes = tuple(dict.fromkeys(loss.change for loss in files))
    ids = " ".join(short_id(session, change) for change in changes)
    if first.kind == "wipe":
        what = f"lost {missing:,} of {had:,} notes" + f" in {len(files):,} files" * (len(files) > 1)
    else:
        what = f"lost {missing:,} of its newest notes to a save from an older copy"
    return Alert(
        kind=first.kind,
        path=paths[0] if len(files) == 1 else session.atlas.scopes[scope_of(first.key)].root,
        message=f"{what} at {datetime.fromtimestamp(first.time):%Y-%m-%d %H:%M} ({ids})",
        hint=f"memsync revert {ids} --removed-only",
        id=alert_id(first.event),
        changes=changes,
        files=paths,
    )


def returns(session: Session) -> Iterator[Alert]:
    query = """
        SELECT key, c.id, added + edited + e.removed, text, (SELECT id FROM changes WHERE seq = removal)
        FROM returns CROSS JOIN wordings w ON w.id = wording JOIN files f ON f.id = w.file
        JOIN changes c ON c.seq = born JOIN edits e ON e.seq = born AND e.file = w.file
        WHERE died IS NULL ORDER BY born, key
    """
    for (key, change, touched), group in groupby(by_file(session, query), lambda row: row[:3]):
        notes, path = [row[3:] for row in group], session.atlas.path_of(key)
        revert = f"memsync revert {short_id(session, change)} --path {shlex.quote(path)}"
        if len(notes) == touched > 1:
            message = f"has notes again that were removed: {named(*(text for text, _ in notes))}"
            yield Alert("returned", path, message, revert, alert_id(change, key), (change,))
            continue
        for text, removal in notes:
            message = f"has a note again that was removed in {short_id(session, removal)}: {named(text)}"
            hint = f"{revert} {note_option(text)}"
            yield Alert("returned", path, message, hint, alert_id(change, key, text), (change,), (), (text,))


def conflicts(session: Session) -> Iterator[Alert]:
    query = """
        SELECT key, c.id, new.text, old.text, was.machine FROM changes c INDEXED BY conflicts
        CROSS JOIN wordings new ON new.born = c.seq JOIN wordings old ON old.id = new.previous
        JOIN changes was ON was.seq = old.born JOIN files f ON f.id = new.file
        WHERE c.action = 'conflict' AND new.died IS NULL
        AND (old.previous IS NOT NULL OR old.born = c.seq - 1 AND was.machine != c.machine)
    """
    for key, change, kept, other, machine in by_file(session, query):
        message = f"was reworded on two machines: {named(kept)} stands, and {machine} had {named(other)}"
        path = session.atlas.path_of(key)
        hint = f"memsync revert {short_id(session, change)} {note_option(kept)}"
        yield Alert(
            "conflict", path, message, hint, alert_id(change, key, kept), (change,), (), (kept, other)
        )
