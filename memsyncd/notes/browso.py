"""Browso's JSON stores of memory, saved pages and profiles. A record is known by its id."""

import json
import os
import re
from typing import Any

from memsyncd.errors import Refused
from memsyncd.notes.document import BOM, Document, Placed, Versions, newline_of
from memsyncd.notes.format import Format, Malformed, NewNote, without
from memsyncd.notes.note import NOTE_DEPTH, Kind, Note
from memsyncd.notes.words import gist

Record = dict[str, Any]
DEFAULT_CONTEXT = "context-default"
_LIST = "\0list"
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
        return (
            (BOM if old.startswith(BOM) else b"")
            + body.replace(b"\n", newline_of(old))
            + old[len(old.rstrip()) :]
        )


def _store(content: bytes, like: bytes = b"") -> Store:
    if content:
        return Store(content)
    empty = Store(like or b'{"version": 2, "contexts": {}}')
    empty.drop({record["id"] for _, record in empty.records()})
    return Store(empty.dump())


def _text(record: Record) -> str:
    text = "\n".join(str(record[name]) for name in _PROSE if record.get(name)) or record["id"]
    return str(text.encode(errors="replace").decode())


class _Records(Document):
    """A note's source is its record as JSON, with the name of its list as one more field."""

    def __init__(self, content: bytes) -> None:
        self._records = Store(content).records() if content else []
        notes = []
        for number, (context, record) in enumerate(self._records):
            text, section = (
                _text(record),
                " > ".join(filter(None, (context, str(record.get("category", ""))))),
            )
            notes.append(
                Note(number, Kind.PARAGRAPH, text, gist(text), section, 0, 0, NOTE_DEPTH, -1, record["id"])
            )
        super().__init__(content, [], notes)

    def source(self, note: Note) -> str:
        context, record = self._records[note.number]
        return json.dumps({**record, _LIST: context})


class Browso(Format):
    def __init__(self, *, takes_notes: bool) -> None:
        self.takes_notes = takes_notes

    def parse(self, content: bytes) -> Document:
        return _Records(content)

    def notes(self, content: bytes) -> list[Note]:
        Store(content)  # No bytes at all is half of a write, not an empty store.
        return super().notes(content)

    def merge_text(
        self, kind: Kind, texts: tuple[str, str, str], layout: int, winner: int
    ) -> tuple[str, bool]:
        from memsyncd.notes.diff3 import changed, merge_fields

        base, ours, theirs = ({k: json.dumps(v) for k, v in json.loads(text).items()} for text in texts)
        for name in ("updatedAt", _LIST):
            if name in ours and name in theirs:
                ours[name] = theirs[name] = changed(base.get(name, ""), ours[name], theirs[name])
        fields, is_conflict = merge_fields(base, (ours, theirs), winner - 1)
        return json.dumps({name: json.loads(value) for name, value in fields.items()}), is_conflict

    def print(self, placed: list[Placed], versions: Versions) -> bytes:
        store, records = (
            _store(versions.ours.content, versions.theirs.content),
            [json.loads(p.source) for p in placed],
        )
        store.drop({record["id"] for _, record in store.records()})
        # A legacy store had no contexts. Its records are now wherever Browso has put their neighbours.
        usual = next(filter(None, (record[_LIST] for record in records)), "")
        for record in records:
            store.list_for(record.pop(_LIST) or usual).append(record)
        return store.dump() if versions.ours.content or records else b""

    def add(self, content: bytes, *notes: NewNote) -> bytes:
        self._check_takes_notes()
        store = _store(content)
        for note in notes:
            records, now = store.list_for(note.context or DEFAULT_CONTEXT), int(note.time.timestamp() * 1000)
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


def fullest_context(content: bytes) -> int:
    """How many records it has."""
    try:
        return max(map(len, Store(content).lists.values()), default=0)
    except Malformed:
        return 0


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
    except Malformed, KeyError, TypeError:
        return found, DEFAULT_CONTEXT
