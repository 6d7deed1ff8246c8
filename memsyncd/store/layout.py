"""Format 1 of the repository: names in trees, commit messages and the manifest. See docs/storage.md."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from memsyncd.disk.durable import load
from memsyncd.errors import Damaged, Refused
from memsyncd.model import Action, Change, Key, Origin, Scope
from memsyncd.store import codec

FORMAT = 1
CLOSED_FORMAT = 2
"""Of a remote that is encrypted, or has been left. Either stops a release that knows only format 1."""
MAIN = "refs/heads/main"
AUTHOR = "memsync"
SHARED = "refs/heads/shared"
MANIFEST = Key(".memsync.json")

_TRAILER = re.compile(r"^([A-Z][\w-]*): (.*)$", re.MULTILINE)


def read_ref(repository: str, name: str = MAIN) -> str | None:
    """Reads a branch without libgit2, which takes longer to load than most commands take to run."""
    content = load(f"{repository}/{name}")
    if content is None:
        content = load(f"{repository}/packed-refs") or b""
        name = f" {name}"
    else:
        name = ""
    found = re.search(rf"^([0-9a-f]{{40}}){re.escape(name)}$".encode(), content, re.MULTILINE)
    return found[1].decode() if found else None


class Entry(NamedTuple):
    """One change, as it is committed."""

    change: Change
    edits: Mapping[Key, str | None]
    """Each file's new blob, or None for a deletion."""
    renames: Mapping[Key, Key] = {}
    """For a deleted key, the key under which its file is recorded now."""
    is_past: bool = False
    """It was published before its file first met the remote."""


def message(entry: Entry) -> str:
    """Never holds a note's text."""
    change, keys = entry.change, list(entry.edits)
    what = Key(keys[0].escape()).path if len(keys) == 1 else f"{len(keys)} files"
    fields = {
        "Change-Id": change.id,
        "Scope": change.scope,
        "Origin": change.origin,
        "Machine": change.machine,
        "Agent": change.agent,
        "Action": change.action,
        "Undoes": " ".join(change.undoes),
        "Past": "yes" if entry.is_past else "",
    }
    lines = [f"{name}: {value}\n" for name, value in fields.items() if value]
    lines += [f"Renamed: {old.escape()}\t{new.escape()}\n" for old, new in entry.renames.items()]
    return f"{change.action or 'record'} {what} in {change.scope}\n\n{''.join(lines)}"


def renames_in(text: str) -> dict[Key, Key]:
    pairs = (value.partition("\t") for name, value in trailers(text) if name == "Renamed")
    return {Key.unescape(old): Key.unescape(new) for old, _, new in pairs}


def trailers(text: str) -> list[tuple[str, str]]:
    return _TRAILER.findall(text.partition("\n\n")[2])


def without_credentials(text: str) -> str:
    """For a URL, or a message that quotes one."""
    return re.sub(r"(https?://)[^/\s]*@|(://[^/\s:]*):[^/\s]*(?=@)", r"\1\2", text)


def purged_trailers(keys: Iterable[Key]) -> str:
    """Names the files whose edit a purge has emptied, so that the change still shows in their history."""
    return "".join(f"Purged: {key.escape()}\n" for key in keys)


def purged_in(text: str) -> list[Key]:
    return [Key.unescape(value) for name, value in trailers(text) if name == "Purged"]


def change_in(text: str, time: datetime) -> Change | None:
    """None for a commit that only updates the manifest."""
    found = dict(trailers(text))
    if "Change-Id" not in found:
        return None
    return Change(
        found["Change-Id"],
        time,
        found.get("Machine", ""),
        Origin(found["Origin"]),
        found["Scope"],
        Action(found.get("Action", "")),
        tuple(found.get("Undoes", "").split()),
        found.get("Agent", ""),
    )


def manifest(scopes: Iterable[Scope]) -> bytes:
    return json.dumps({"format": FORMAT, "scopes": codec.encode(sorted(scopes))}, indent=1).encode() + b"\n"


def read_manifest(content: bytes, whose: str = "this history", newest: int = FORMAT) -> dict[str, Any]:
    try:
        data: dict[str, Any] = json.loads(content)
        if data["format"] > newest:
            found = f"{whose} has format {data['format']}, and this memsync reads up to format {newest}"
            raise Refused(found, "upgrade memsync")
    except (ValueError, KeyError, TypeError) as error:
        raise Damaged(f"{MANIFEST} cannot be read") from error
    return data


def scopes_in(content: bytes) -> dict[str, Scope]:
    try:
        return {scope.id: scope for scope in codec.decoder(list[Scope])(read_manifest(content)["scopes"])}
    except (ValueError, KeyError, TypeError) as error:
        raise Damaged(f"{MANIFEST} cannot be read") from error
