"""Browso's JSON stores of memory, saved pages and profiles. A record is known by its id."""

import json
import os
import re
from typing import Any

from memsyncd.errors import Refused
from memsyncd.notes.document import BOM, NOTE_DEPTH, Kind, gist, newline_of
from memsyncd.notes.format import Format, Malformed, NewNote, without
from memsyncd.notes.note import Note
from memsyncd.notes.policy import Conflict, Merged, Policy

Record = dict[str, Any]
DEFAULT_CONTEXT = "context-default"
_MOST_A_CONTEXT = 100
_LISTS = ("pages", "profiles", "contexts")
_PROSE = ("content", "title", "url", "note", "selection", "text", "name", "description")


class Store:
    """One file, in its current shape or a legacy one. `lists` are views into it, by context."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        try:
            self.data: Any = json.loads(content.decode("utf-8-sig"))
            self.lists = self._find_lists()
            if not all(isinstance(records, list) for records in self.lists.values()) or not all(
                isinstance(record["id"], str) for records in self.lists.values() for record in records
            ):
                raise ValueError
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            hint = "quit Browso, which would take it for empty, and revert the change that broke it"
            raise Malformed("it is half-written, or not JSON of a shape that Browso writes", hint) from error

    def _find_lists(self) -> dict[str, list[Record]]:
        if isinstance(self.data, list):
            return {"": self.data}
        if self.data["version"] == 2:
            return dict(self.data["contexts"].items())
        if self.data["version"] == 1 and (names := [name for name in _LISTS if name in self.data]):
            return {name.removeprefix("pages"): self.data[name] for name in names}
        raise ValueError

    def records(self) -> list[tuple[str, Record]]:
        return [(context, record) for context, records in self.lists.items() for record in records]

    def list_for(self, context: str) -> list[Record]:
        if "" in self.lists or context in self.lists:
            return self.lists.get("", self.lists.get(context, []))
        holder, context = (
            self.data["contexts"] if self.data["version"] == 2 else self.data,
            context or DEFAULT_CONTEXT,
        )
        return self.lists.setdefault(context, holder.setdefault(context, []))

    def drop(self, ids: set[str | None]) -> None:
        for records in self.lists.values():
            records[:] = [record for record in records if record["id"] not in ids]

    def dump(self) -> bytes:
        old = self._content
        if self.data == json.loads(old.decode("utf-8-sig")):
            return old
        # JavaScript can leave half of a surrogate pair in a string, and writes it as an escape.
        body = json.dumps(self.data, indent=2, ensure_ascii=False).encode(errors="backslashreplace")
        return BOM * old.startswith(BOM) + body.replace(b"\n", newline_of(old)) + old[len(old.rstrip()) :]


def _store(content: bytes, like: bytes = b"") -> Store:
    if content:
        return Store(content)
    empty = Store(like or b'{"version": 2, "contexts": {}}')
    empty.drop({record["id"] for _, record in empty.records()})
    return Store(empty.dump())


def _text(record: Record | None) -> str | None:
    if record is None:
        return None
    text = "\n".join(str(record[name]) for name in _PROSE if record.get(name)) or record["id"]
    return str(text.encode(errors="replace").decode())


def _substance(record: Record | None) -> Record | None:
    return record and {name: value for name, value in record.items() if name != "updatedAt"}


class Browso(Format):
    def __init__(self, *, takes_notes: bool) -> None:
        self.takes_notes = takes_notes

    def notes(self, content: bytes) -> list[Note]:
        notes = []
        for number, (context, record) in enumerate(Store(content).records()):
            text, section = (
                _text(record) or "",
                " > ".join(filter(None, (context, str(record.get("category", ""))))),
            )
            notes.append(
                Note(number, Kind.PARAGRAPH, text, gist(text), section, 0, 0, NOTE_DEPTH, -1, record["id"])
            )
        return notes

    def _merge(self, base: bytes, ours: bytes, theirs: bytes, policy: Policy) -> Merged:
        result = _store(ours, theirs)
        listed = _store(base).records(), result.records(), _store(theirs).records()
        was, mine, other = ({record["id"]: record for _, record in records} for records in listed)
        ids = list(dict.fromkeys([*other, *was]))
        if only := policy.only:
            chosen = {listed[0][n][1]["id"] for n in only.base} | {listed[2][n][1]["id"] for n in only.theirs}
            ids = [each for each in ids if each in chosen]
        conflicts = []
        for each in ids:
            versions = was.get(each), mine.get(each), other.get(each)
            outcome, clashed = _merge_record(*versions, policy)
            if clashed:
                conflicts.append(Conflict(*map(_text, versions)))
            if outcome is None:
                result.drop({each})
            elif each in mine:
                mine[each].update(outcome)
            else:
                _insert(result, outcome, listed[2])
        return Merged(result.dump() if ours or result.records() else b"", tuple(conflicts))

    def add(self, content: bytes, *notes: NewNote) -> bytes:
        self._check_takes_notes()
        store = _store(content)
        for note in notes:
            records, now = store.list_for(note.context or DEFAULT_CONTEXT), int(note.time.timestamp() * 1000)
            if len(records) >= _MOST_A_CONTEXT:
                message = f"Browso keeps {_MOST_A_CONTEXT} notes in a context, and this one is full"
                raise Refused(message, "forget one first")
            record = {"id": f"memory-{now}-{os.urandom(3).hex()}", "content": note.text}
            category = note.category or "instruction"
            records.insert(0, record | {"category": category, "createdAt": now, "updatedAt": now})
        return store.dump()

    def refresh(self, content: bytes, note: Note, again: NewNote) -> bytes:
        self._check_takes_notes()
        store = Store(content)
        record = store.records()[note.number][1]
        record["updatedAt"] = int(again.time.timestamp() * 1000)
        record.update({"category": again.category} if again.category else {})
        return store.dump()

    def reword(self, content: bytes, note: Note, text: str) -> bytes:
        self._check_takes_notes()
        store = Store(content)
        store.records()[note.number][1]["content"] = text
        return store.dump()

    def remove(self, content: bytes, notes: list[Note]) -> bytes:
        store = Store(content)
        store.drop({note.identity for note in notes})
        return store.dump()

    def erase(self, content: bytes, pattern: re.Pattern[bytes]) -> bytes:
        store = Store(content)
        for _, record in store.records():
            for name in record.keys() - {"id", "profileId", "category"}:
                if isinstance(record[name], str):
                    rest = without(record[name].encode(errors="surrogatepass"), pattern)
                    record[name] = rest.decode(errors="surrogatepass")
        store.drop({r["id"] for _, r in store.records() if not str(r.get("content", "kept")).strip()})
        return store.dump()

    def _check_takes_notes(self) -> None:
        if not self.takes_notes:
            raise Refused(
                "that store holds pages or profiles, not notes", "use memory-store.json, or edit it whole"
            )


def _merge_record(
    base: Record | None, ours: Record | None, theirs: Record | None, policy: Policy
) -> tuple[Record | None, bool]:
    """The record that stands, and whether the sides conflict."""
    if base == theirs:
        return ours, False
    if ours is None or theirs is None:
        if _substance(ours or theirs) == _substance(base) or ours is theirs:
            return None, False
        if base is None:
            return theirs, False
        return theirs if policy.force or (ours is None and not policy.undo) else ours, True
    was = base or {}
    changed = {name: value for name, value in theirs.items() if value != was.get(name)}
    clashes = {name for name, value in changed.items() if ours.get(name) not in (was.get(name), value)}
    taken = {name: value for name, value in changed.items() if policy.force or name not in clashes}
    return ours | taken, bool(clashes - {"updatedAt"})


def _insert(store: Store, record: Record, source: list[tuple[str, Record]]) -> None:
    """Browso puts new records first, so one that comes back goes above the record that it stood above."""
    place = next(n for n, (_, other) in enumerate(source) if other["id"] == record["id"])
    context = source[place][0]
    here = {other["id"]: where for where, other in store.records()}
    siblings = [
        (n, other["id"])
        for n, (where, other) in enumerate(source)
        if where == context and other["id"] in here
    ]
    # A legacy store had no contexts. Its records are now wherever Browso has put them.
    records = store.list_for(context or (here[siblings[0][1]] if siblings else ""))
    below = {each for n, each in siblings if n > place}
    records.insert(next((n for n, other in enumerate(records) if other["id"] in below), len(records)), record)


def field(record: Record, name: str) -> str:
    return str(record.get(name) or "").encode(errors="replace").decode().replace("\0", "")


def described_contexts(profiles: bytes) -> tuple[dict[str, tuple[str, str, str]], str]:
    """Each context's profile, name and purpose, and the active one."""
    found = {DEFAULT_CONTEXT: ("Personal", "General", "")}
    try:
        data = Store(profiles).data
        owners = {profile["id"]: field(profile, "name") for profile in data["profiles"]}
        for each in data["contexts"]:
            found[each["id"]] = owners[each["profileId"]], field(each, "name"), field(each, "description")
        return found, str(data["activeContextId"])
    except (Malformed, KeyError, TypeError):
        return found, DEFAULT_CONTEXT
