"""The changes, and what each did to each file."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta, timezone
from itertools import pairwise
from typing import Any, NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.index.catalog import Files, Recorded
from memsyncd.index.connection import Index
from memsyncd.model import SHORT_ID, Action, Change, Key, Location, NoteEdit, Origin
from memsyncd.notes.sequence import shared_start

_PAGE = 200


class Logged(NamedTuple):
    seq: int
    """Its place in this machine's history."""
    change: Change


class Point(NamedTuple):
    """A place in history."""

    seq: int
    time: datetime | None = None
    """Set if it was given as a time."""


class FileEdit(NamedTuple):
    """What one change did to one file."""

    seq: int
    file: int
    key: Key
    before: str | None
    after: str | None
    size: int
    notes: int
    added: int
    removed: int
    edited: int
    moved: int
    moved_out: int
    fault: str | None
    renamed_to: Key | None


class Filter(NamedTuple):
    files: Files = Files()
    since: datetime | None = None
    until: datetime | None = None
    origin: Origin | None = None
    after_seq: int = 0
    before_seq: int = 1 << 62


def logged(row: Sequence[Any]) -> Logged:
    seq, change_id, time, zone, machine, origin, scope, action, undoes, agent, *_ = row
    when = datetime.fromtimestamp(time, timezone(timedelta(seconds=zone)))
    change = Change(
        change_id, when, machine, Origin(origin), scope, Action(action), tuple(undoes.split()), agent
    )
    return Logged(seq, change)


def changes(index: Index, wanted: Filter, limit: int | None = None) -> Iterator[Logged]:
    """Newest first."""
    conditions: list[tuple[str, object]] = [("seq > ?", wanted.after_seq), ("origin = ?", wanted.origin)]
    conditions += [
        (f"+time {sign} ?", t and t.timestamp()) for sign, t in ((">=", wanted.since), ("<=", wanted.until))
    ]
    where = " AND ".join(condition for condition, value in conditions if value is not None)
    values = [value for _, value in conditions if value is not None]
    if wanted.files.ids is not None:
        # For a few files their own edits are the short way; for many, the newest changes soon yield a page.
        where += (
            f" AND seq IN (SELECT seq FROM edits WHERE {wanted.files.sql('file')})"
            if len(wanted.files.ids) < catalog.FEW
            else f" AND EXISTS (SELECT 1 FROM edits WHERE seq = changes.seq AND {wanted.files.sql('+file')})"
        )
    below, left = wanted.before_seq, 1 << 62 if limit is None else limit
    while left:
        query = f"SELECT * FROM changes WHERE seq < ? AND {where} ORDER BY seq DESC LIMIT ?"
        rows = index.rows(query, (below, *values, min(left, _PAGE)))
        yield from map(logged, rows)
        if len(rows) < _PAGE:
            return
        below, left = rows[-1][0], left - len(rows)


def at_seq(index: Index, seq: int) -> Logged:
    return logged(index.rows("SELECT * FROM changes WHERE seq = ?", (seq,))[0])


def latest_seq(index: Index) -> int:
    return int(index.value("SELECT max(seq) FROM changes") or 0)


def looks_like_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{1,32}", text))


def with_prefix(index: Index, prefix: str) -> list[Logged]:
    query = "SELECT * FROM changes WHERE id >= ?1 AND id < ?1 || 'g' GROUP BY id LIMIT 6"
    return [logged(row) for row in index.rows(query, (prefix.lower(),))] if looks_like_id(prefix) else []


def find(index: Index, prefix: str) -> Logged:
    found = with_prefix(index, prefix)
    if not found:
        raise Refused(f"no change has the id {prefix}", "memsync log lists the changes with their ids")
    if len(found) > 1:
        options = tuple(f"{each.change.id[:12]}  {each.change.time:%Y-%m-%d %H:%M}" for each in found)
        raise Refused(f"several changes start with {prefix}", "give more of the id", options)
    return found[0]


def parts_of(index: Index, prefix: str) -> list[Logged]:
    """The files of a change from another machine may have arrived at different times."""
    rows = index.rows("SELECT * FROM changes WHERE id = ?", (find(index, prefix).change.id,))
    return list(map(logged, rows))


def short_ids(index: Index, change_ids: Iterable[str]) -> dict[str, str]:
    """Each long enough to be unique, with room for the changes still to come."""
    query = """
        SELECT value, (SELECT max(c.id) FROM changes c WHERE c.id < value),
        (SELECT min(c.id) FROM changes c WHERE c.id > value) FROM json_each(?)
    """
    return {
        each: each[: max(SHORT_ID, *(shared_start(each, other or "") + 2 for other in neighbours))]
        for each, *neighbours in index.rows(query, (json.dumps(list(change_ids)),))
    }


def short_id(index: Index, change_id: str) -> str:
    return short_ids(index, [change_id])[change_id]


def short_id_at(index: Index, seq: int) -> str:
    return short_id(index, at_seq(index, seq).change.id)


def point_at(index: Index, moment: datetime) -> Point:
    query = "SELECT seq FROM changes WHERE arrived <= ? ORDER BY arrived DESC, seq DESC LIMIT 1"
    return Point(int(index.value(query, (moment.timestamp(),)) or 0), moment)


def _edits(index: Index, where: str, values: Sequence[Any]) -> list[FileEdit]:
    columns = (
        "seq, file, key, before, after, edits.size, edits.notes, added, removed, edited, moved, moved_out,"
    )
    columns += " edits.fault, renamed_to"
    rows = index.rows(f"SELECT {columns} FROM {where} ORDER BY key", values)
    return list(map(FileEdit._make, rows))


def edits_of(index: Index, seq: int, files: Files = Files()) -> list[FileEdit]:
    found = _edits(index, "edits JOIN files ON id = file WHERE seq = ?", (seq,))
    wanted = set(files.ids or ())
    return [edit for edit in found if files.ids is None or edit.file in wanted]


def state_at(index: Index, seq: int, files: Files) -> list[FileEdit]:
    """Each file's last edit up to that change."""
    last = "SELECT max(seq) FROM edits WHERE file = id AND seq <= ?"
    return _edits(
        index, f"files CROSS JOIN edits ON file = id AND seq = ({last}) WHERE {files.sql('id')}", (seq,)
    )


def state_then(index: Index, point: Point, files: Files) -> list[FileEdit]:
    """A time before a file first met the remote also reaches the versions that were published by then."""
    found = {edit.file: edit for edit in state_at(index, point.seq, files)}
    query = f"""
        SELECT file, max(c.seq), time FROM changes c INDEXED BY pasts CROSS JOIN edits e ON e.seq = c.seq
        WHERE is_past AND c.seq > ? AND time <= ? AND {files.sql("+file")} GROUP BY file
    """
    for file, seq, time in index.rows(query, (point.seq, point.time.timestamp())) if point.time else ():
        if file not in found or at_seq(index, found[file].seq).change.time.timestamp() <= time:
            found[file] = state_at(index, seq, Files((file,)))[0]
    return sorted(found.values(), key=lambda edit: edit.key)


def note_edits(index: Index, edit: FileEdit, limit: int = -1) -> list[NoteEdit]:
    """`limit` holds for each kind of edit."""

    def rows(count: int, query: str) -> list[Any]:
        return index.rows(f"{query} LIMIT ?", (edit.seq, edit.file, limit)) if count else []

    def linked(count: int, where: str) -> Iterator[NoteEdit]:
        query = (
            "SELECT old.text, new.text, is_reworded, is_moved AND new.is_content, was.key,"
            f" old.section, now.key, new.section, new.note FROM {where}"
            " AND was.id = old.file AND now.id = new.file AND (is_reworded OR new.is_content)"
        )
        for before, after, is_reworded, is_moved, was, was_in, now, now_in, note in rows(count, query):
            move = (Location(was, was_in), Location(now, now_in)) if is_moved else None
            yield NoteEdit(before, after, bool(is_reworded), move, note)

    own, changed = "SELECT text, note FROM wordings WHERE is_content", edit.edited + edit.moved
    removed = rows(edit.removed, f"{own} AND died = ? AND file = ? AND removed")
    added = rows(edit.added, f"{own} AND born = ? AND file = ? AND previous IS NULL")
    headings = rows(
        changed, "SELECT before, after, is_reworded, was_in, now_in FROM headings WHERE seq = ? AND file = ?"
    )
    tables = "CROSS JOIN links CROSS JOIN wordings {} CROSS JOIN files was CROSS JOIN files now"
    pair = "links.new = new.id AND links.old = old.id"
    arrived = f"wordings new {tables.format('old')} WHERE new.born = ? AND new.file = ? AND {pair}"
    left = f"wordings old {tables.format('new')} WHERE old.died = ?1 AND old.file = ?2 AND NOT old.removed"
    left += f" AND new.file != ?2 AND {pair}"
    return [
        *(NoteEdit(text, None, note=note) for text, note in removed),
        *(
            NoteEdit(
                before,
                after,
                bool(is_reworded),
                None if was is None else (Location(edit.key, was), Location(edit.key, now)),
            )
            for before, after, is_reworded, was, now in headings
        ),
        *linked(changed, arrived),
        *(NoteEdit(None, text, note=note) for text, note in added),
        *(each._replace(after=None, is_reworded=False) for each in linked(edit.moved_out, left) if each.move),
    ]


def note_lines(index: Index, file: int) -> dict[int, int | None]:
    """The first line of each of a file's wordings, in the file's order."""
    rows = index.rows("SELECT wordings, lines FROM contents WHERE file = ?", (file,))
    pairs = zip(array("q", rows[0][0]), array("i", rows[0][1]), strict=True) if rows else ()
    return {wording: line or None for wording, line in pairs if wording}


def note_ids(index: Index, file: int) -> dict[int, int]:
    """By their numbers in the file."""
    listed = array("q", index.value("SELECT wordings FROM contents WHERE file = ?", (file,)) or b"")
    query = "SELECT j.key, note FROM json_each(?) j CROSS JOIN wordings w ON w.id = j.value"
    return dict(index.rows(query, (str(listed.tolist()),)))


def neighbours(index: Index, files: Files, seq: int) -> tuple[int | None, int | None]:
    """The changes to a file just before and just after that one."""
    edits = f"FROM edits WHERE {files.sql('file')} AND seq"
    query = f"SELECT (SELECT max(seq) {edits} < ?1), (SELECT min(seq) {edits} > ?1)"
    earlier, later = index.rows(query, (seq,))[0]
    return earlier, later


def sizes(index: Index, files: Files, most: int) -> list[tuple[int, int, bool]]:
    """A file's size over its versions, each with its change and whether it more than halved the file.

    Where versions must share a place, the sharpest fall stands for them, so that no wipe is hidden.
    """
    rows = index.rows(f"SELECT seq, size FROM edits WHERE {files.sql('file')} ORDER BY seq")
    falls = [0.0, *(1 - now / was if was else 0 for (_, was), (_, now) in pairwise(rows))]
    step, found = -(-len(rows) // most) or 1, []
    for start in range(0, len(rows), step):
        worst = max(place := range(start, min(start + step, len(rows))), key=falls.__getitem__)
        seq, size = rows[worst if falls[worst] > 0.5 else place[-1]]
        found.append((seq, size, falls[worst] > 0.5))
    return found


def touched(index: Index, first: int, last: int, files: Files) -> Files:
    query = f"SELECT DISTINCT file FROM edits WHERE seq > ? AND seq <= ? AND {files.sql('+file')}"
    return Files(tuple(row[0] for row in index.rows(query, sorted((first, last)))))


def count_since(index: Index, seq: int, files: Files) -> int:
    return int(
        index.value(f"SELECT count(DISTINCT seq) FROM edits WHERE seq >= ? AND {files.sql('file')}", (seq,))
    )


def listed_at(index: Index, point: Point, files: Files) -> list[Recorded]:
    return [Recorded(edit.key, edit.after, edit.size, edit.notes) for edit in state_then(index, point, files)]


def every_version(index: Index) -> list[tuple[Key, str]]:
    return index.rows(
        "SELECT DISTINCT key, after FROM edits JOIN files ON id = file WHERE after IS NOT NULL ORDER BY key"
    )


def from_last_readable(index: Index, edit: FileEdit) -> FileEdit:
    """A change that follows a half-written version is measured from the last whole one, as log shows it."""
    query = "SELECT after FROM edits WHERE file = ? AND seq < ? AND fault IS NULL ORDER BY seq DESC LIMIT 1"
    rows = [] if edit.fault else index.rows(query, (edit.file, edit.seq))
    return edit._replace(before=rows[0][0]) if rows and rows[0][0] != edit.after else edit


def has_held(index: Index, key: Key, blob: str) -> bool:
    return bool(
        index.value("SELECT 1 FROM edits JOIN files ON id = file WHERE key = ? AND after = ?", (key, blob))
    )


def seqs_of(index: Index, change_id: str) -> list[int]:
    return [row[0] for row in index.rows("SELECT seq FROM changes WHERE id = ? ORDER BY seq", (change_id,))]


def ids_at(index: Index, seqs: Iterable[int]) -> dict[int, str]:
    query = "SELECT seq, c.id FROM json_each(?) j CROSS JOIN changes c ON seq = j.value"
    return dict(index.rows(query, (str(sorted(seqs)),)))


def readable_blob(index: Index, file: int) -> str | None:
    """The version whose notes the index has."""
    blob: str | None = index.value("SELECT blob FROM contents WHERE file = ?", (file,))
    return blob
