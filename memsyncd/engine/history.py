"""Answers questions about the past from the index."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any, NamedTuple

from memsyncd.engine.atlas import not_recorded
from memsyncd.engine.session import Session
from memsyncd.errors import Refused
from memsyncd.model import SHORT_ID, Change, Origin, Scope
from memsyncd.notes.sequence import shared_start
from memsyncd.store.index import KEY_UNDER
from memsyncd.store.layout import escape, unescape

_PAGE = 200
_FEW = 50


class Logged(NamedTuple):
    seq: int
    """Its place in this machine's history."""
    change: Change


class FileEdit(NamedTuple):
    """What one change did to one file."""

    seq: int
    file: int
    key: str
    before: str | None
    after: str | None
    size: int
    added: int
    removed: int
    edited: int
    fault: str | None


class NoteEdits(NamedTuple):
    added: list[str]
    removed: list[str]
    edited: list[tuple[str, str]]


class Files(NamedTuple):
    """The files that a PATH argument picks, by their numbers in the index. None is all of them."""

    ids: tuple[int, ...] | None = None

    def sql(self, column: str) -> str:
        """A column that starts with + only filters the rows that the query finds some other way."""
        return "1" if self.ids is None else _among(column, self.ids)


@lru_cache(8)
def _among(column: str, ids: tuple[int, ...]) -> str:
    if len(ids) < _FEW or column[0] != "+":
        return f"{column} IN ({','.join(map(str, ids))})"
    # SQLite would sort a long list anew for every query. A byte for each file needs no preparing.
    marks = bytearray(max(ids))
    for file in ids:
        marks[file - 1] = 1
    return f"substr(x'{marks.hex()}', {column}, 1) = x'01'"


class Filter(NamedTuple):
    files: Files = Files()
    since: datetime | None = None
    until: datetime | None = None
    origin: Origin | None = None
    after_seq: int = 0
    before_seq: int = 1 << 62


def files_at(session: Session, argument: str | None) -> Files:
    atlas = session.atlas
    if argument is None:
        return Files()
    selected = atlas.select(argument, session.places)
    if not (files := files_under(session, selected)).ids and all("/" in key for key in selected):
        raise not_recorded(argument)
    return files


def file_with(session: Session, key: str) -> Files:
    return Files(
        tuple(row[0] for row in session.index.rows("SELECT id FROM files WHERE key = ?", (escape(key),)))
    )


def files_under(session: Session, keys: Sequence[str]) -> Files:
    """Each is the key of a file, a folder or a scope."""
    query = f"SELECT id FROM files WHERE key = ?1 OR ({KEY_UNDER})"
    return Files(tuple(sorted({row[0] for key in keys for row in session.index.rows(query, (escape(key),))})))


def stands(session: Session) -> str:
    """The condition that picks the wordings that stand now."""
    if not (keys := [escape(key) for key in session.atlas.superseded]):
        return "died IS NULL"
    query = "SELECT id FROM files WHERE key IN (SELECT value FROM json_each(?))"
    rows = session.index.rows(query, (json.dumps(keys),))
    return f"died IS NULL AND NOT {Files(tuple(row[0] for row in rows)).sql('+file')}"


def logged(row: Sequence[Any]) -> Logged:
    seq, change_id, time, zone, machine, origin, scope, action, undoes, agent, _ = row
    when = datetime.fromtimestamp(time, timezone(timedelta(seconds=zone)))
    change = Change(change_id, when, machine, Origin(origin), scope, action, tuple(undoes.split()), agent)
    return Logged(seq, change)


def changes(session: Session, wanted: Filter, limit: int | None = None) -> Iterator[Logged]:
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
            if len(wanted.files.ids) < _FEW
            else f" AND EXISTS (SELECT 1 FROM edits WHERE seq = changes.seq AND {wanted.files.sql('+file')})"
        )
    below, left = wanted.before_seq, 1 << 62 if limit is None else limit
    while left:
        query = f"SELECT * FROM changes WHERE seq < ? AND {where} ORDER BY seq DESC LIMIT ?"
        rows = session.index.rows(query, (below, *values, min(left, _PAGE)))
        yield from map(logged, rows)
        if len(rows) < _PAGE:
            return
        below, left = rows[-1][0], left - len(rows)


def at_seq(session: Session, seq: int) -> Logged:
    return logged(session.index.rows("SELECT * FROM changes WHERE seq = ?", (seq,))[0])


def latest_seq(session: Session) -> int:
    return int(session.index.value("SELECT max(seq) FROM changes") or 0)


def looks_like_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{1,32}", text))


def with_prefix(session: Session, prefix: str) -> list[Logged]:
    query = "SELECT * FROM changes WHERE id >= ?1 AND id < ?1 || 'g' GROUP BY id LIMIT 6"
    return (
        [logged(row) for row in session.index.rows(query, (prefix.lower(),))] if looks_like_id(prefix) else []
    )


def find(session: Session, prefix: str) -> Logged:
    found = with_prefix(session, prefix)
    if not found:
        raise Refused(f"no change has the id {prefix}", "memsync log lists the changes with their ids")
    if len(found) > 1:
        options = tuple(f"{each.change.id[:12]}  {each.change.time:%Y-%m-%d %H:%M}" for each in found)
        raise Refused(f"several changes start with {prefix}", "give more of the id", options)
    return found[0]


def parts_of(session: Session, prefix: str) -> list[Logged]:
    """The files of a change from another machine may have arrived at different times."""
    rows = session.index.rows("SELECT * FROM changes WHERE id = ?", (find(session, prefix).change.id,))
    return list(map(logged, rows))


def short_ids(session: Session, change_ids: Iterable[str]) -> dict[str, str]:
    """Each long enough to be unique, with room for the changes still to come."""
    query = """
        SELECT value, (SELECT max(c.id) FROM changes c WHERE c.id < value),
        (SELECT min(c.id) FROM changes c WHERE c.id > value) FROM json_each(?)
    """
    return {
        each: each[: max(SHORT_ID, *(shared_start(each, other or "") + 2 for other in neighbours))]
        for each, *neighbours in session.index.rows(query, (json.dumps(list(change_ids)),))
    }


def short_id(session: Session, change_id: str) -> str:
    return short_ids(session, [change_id])[change_id]


def short_id_at(session: Session, seq: int) -> str:
    return short_id(session, at_seq(session, seq).change.id)


def seq_at(session: Session, moment: datetime) -> int:
    query = "SELECT seq FROM changes WHERE arrived <= ? ORDER BY arrived DESC, seq DESC LIMIT 1"
    return int(session.index.value(query, (moment.timestamp(),)) or 0)


def _edits(session: Session, where: str, values: Sequence[Any]) -> list[FileEdit]:
    columns = "seq, file, key, before, after, edits.size, added, removed, edited, edits.fault"
    rows = session.index.rows(f"SELECT {columns} FROM {where} ORDER BY key", values)
    return [FileEdit(seq, file, unescape(key), *rest) for seq, file, key, *rest in rows]


def edits_of(session: Session, seq: int, files: Files = Files()) -> list[FileEdit]:
    found = _edits(session, "edits JOIN files ON id = file WHERE seq = ?", (seq,))
    wanted = files.ids is not None and set(files.ids)
    return found if wanted is False else [edit for edit in found if edit.file in wanted]


def state_at(session: Session, seq: int, files: Files) -> list[FileEdit]:
    """Each file's last edit up to that change."""
    last = "SELECT max(seq) FROM edits WHERE file = id AND seq <= ?"
    return _edits(
        session, f"files CROSS JOIN edits ON file = id AND seq = ({last}) WHERE {files.sql('id')}", (seq,)
    )


def wording_edits(
    session: Session, edit: FileEdit, limit: int = -1
) -> list[tuple[int, str | None, str | None]]:
    """Each note that the edit touched: its wording, and its text before and after."""
    earlier = "SELECT text FROM wordings WHERE id = w.previous"
    born = f"SELECT id, ({earlier}), text FROM wordings w WHERE born = ? AND file = ?"
    queries = {
        "SELECT id, text, NULL FROM wordings WHERE died = ? AND file = ? AND removed": edit.removed,
        f"{born} AND previous IS NOT NULL": edit.edited,
        f"{born} AND previous IS NULL": edit.added,
    }
    wanted = (f"{query} LIMIT ?" for query, number in queries.items() if number)
    return [row for query in wanted for row in session.index.rows(query, (edit.seq, edit.file, limit))]


def note_edits(session: Session, edit: FileEdit, limit: int = -1) -> NoteEdits:
    found = [(was, now) for _, was, now in wording_edits(session, edit, limit)]
    return NoteEdits(
        [now for was, now in found if now is not None and was is None],
        [was for was, now in found if was is not None and now is None],
        [(was, now) for was, now in found if was is not None and now is not None],
    )


def note_lines(session: Session, file: int) -> dict[int, int | None]:
    """The first line of each of a file's wordings, in the file's order."""
    rows = session.index.rows("SELECT wordings, lines FROM contents WHERE file = ?", (file,))
    pairs = zip(array("q", rows[0][0]), array("i", rows[0][1]), strict=True) if rows else ()
    return {wording: line or None for wording, line in pairs if wording}


def recorded_files(session: Session, scope: Scope) -> dict[str, str]:
    query = f"SELECT key, blob FROM files WHERE {KEY_UNDER} AND blob IS NOT NULL AND size"
    return {unescape(key): blob for key, blob in session.index.rows(query, (scope.id,))}
