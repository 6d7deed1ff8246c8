"""Format 1 of the repository: names in trees, commit messages and the manifest. See docs/storage.md."""

import json
import os
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from memsyncd.disk.durable import load
from memsyncd.errors import Damaged, Refused
from memsyncd.model import Change, Mount, Origin, Scope

FORMAT = 1
MAIN = "refs/heads/main"
SHARED = "refs/heads/shared"
MANIFEST = ".memsync.json"

# Git refuses names that some file system takes for ".git", and libgit2 those that are not UTF-8.
_UNSAFE = re.compile(
    r"[%\\\x00-\x1f\x7f\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff\udc80-\udcff]"
    r"|(?<![^/])(?:\.(?=git)|g(?=i[\w]{1,4}~\d))",
    re.IGNORECASE,
)
_ESCAPED = re.compile(rb"%([0-9A-F]{2})")
_TRAILER = re.compile(r"^([A-Z][\w-]*): (.*)$", re.MULTILINE)


def escape(key: str) -> str:
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in os.fsencode(found[0])), key)


def unescape(name: str) -> str:
    if "%" not in name:
        return name
    return os.fsdecode(_ESCAPED.sub(lambda found: bytes.fromhex(found[1].decode()), name.encode()))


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


def message(change: Change, keys: Iterable[str]) -> str:
    """Never holds a note's text."""
    first, *rest = keys
    what = f"{len(rest) + 1} files" if rest else escape(first.partition("/")[2])
    fields = {
        "Change-Id": change.id,
        "Scope": change.scope,
        "Origin": change.origin,
        "Machine": change.machine,
        "Agent": change.agent,
        "Action": change.action,
        "Undoes": " ".join(change.undoes),
    }
    lines = "".join(f"{name}: {value}\n" for name, value in fields.items() if value)
    return f"{change.action or 'record'} {what} in {change.scope}\n\n{lines}"


def trailers(text: str) -> list[tuple[str, str]]:
    return _TRAILER.findall(text.partition("\n\n")[2])


def without_credentials(text: str) -> str:
    """For a URL, or a message that quotes one."""
    return re.sub(r"(https?://)[^/\s]*@|(://[^/\s:]*):[^/\s]*(?=@)", r"\1\2", text)


def purged_trailers(keys: Iterable[str]) -> str:
    """Names the files whose edit a purge has emptied, so that the change still shows in their history."""
    return "".join(f"Purged: {escape(key)}\n" for key in keys)


def purged_in(text: str) -> list[str]:
    return [unescape(value) for name, value in trailers(text) if name == "Purged"]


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
        found.get("Action", ""),
        tuple(found.get("Undoes", "").split()),
        found.get("Agent", ""),
    )


def scope_to_json(scope: Scope) -> dict[str, Any]:
    return scope._asdict() | {"mounts": [mount._asdict() for mount in scope.mounts]}


def scope_from_json(data: dict[str, Any]) -> Scope:
    mounts = tuple(Mount(**mount) for mount in data["mounts"])
    return Scope(**data)._replace(mounts=mounts, include=tuple(data["include"]))


def manifest(scopes: Iterable[Scope]) -> bytes:
    listed = [scope_to_json(scope) for scope in sorted(scopes)]
    return json.dumps({"format": FORMAT, "scopes": listed}, indent=1).encode() + b"\n"


def read_manifest(content: bytes, whose: str = "this history") -> dict[str, Any]:
    try:
        data: dict[str, Any] = json.loads(content)
        if data["format"] > FORMAT:
            found = f"{whose} has format {data['format']}, and this memsync reads up to format {FORMAT}"
            raise Refused(found, "upgrade memsync")
    except (ValueError, KeyError, TypeError) as error:
        raise Damaged(f"{MANIFEST} cannot be read") from error
    return data
