"""What can be wrong in a file's text, whatever its notes say."""

import re
from itertools import islice

from memsyncd.model import AlertKind
from memsyncd.notes.format import Format
from memsyncd.notes.inert import hidden_runs, without_hidden

_SIDE = rb"(?:(?![<=>|]{7})[^\n]*\n)*+"
_CONFLICT = re.compile(
    rb"(?m)^<{7}(?: [^\n]*)?\r?\n(?P<ours>%s)(?:\|{7}[^\n]*\n%s)?={7}\r?\n(?P<theirs>%s)"
    % (_SIDE, _SIDE, _SIDE)
    + rb">{7}(?: [^\n]*)?\r?(?:\n|\Z)"
)
_FENCE = re.compile(rb"(?m)^[ \t]*(?:```|~~~)")
_MOST_CONFLICTS = 200


def _conflicts(content: bytes) -> list[re.Match[bytes]]:
    """Markers that a code block encloses are an example."""
    if b"<<<<<<<" not in content or b">>>>>>>" not in content:
        return []
    found, fences, done = [], 0, 0
    for each in islice(_CONFLICT.finditer(content), _MOST_CONFLICTS):
        fences, done = fences + len(_FENCE.findall(content, done, each.start())), each.end()
        found += [] if fences % 2 else [each]
    return found


def count(form: Format, content: bytes) -> dict[AlertKind, int]:
    """Only the kinds that it has."""
    hidden = () if content.isascii() else hidden_runs(content.decode("utf-8-sig", "replace"))
    found = {
        AlertKind.HIDDEN: sum(map(len, hidden)),
        AlertKind.MARKERS: len(_conflicts(content)),
        AlertKind.UNUSABLE: int(bool(form.obstacle(content))),
    }
    return {kind: number for kind, number in found.items() if number}


def mended(form: Format, content: bytes, kind: AlertKind) -> bytes:
    """Of a conflict, both sides stay."""
    if kind is AlertKind.HIDDEN:
        return without_hidden(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if kind is AlertKind.UNUSABLE:
        text = re.sub("[\udc80-\udcff]", _as_windows_text, content.decode(errors="surrogateescape"))
        return form.tidy(text.encode())
    for each in reversed(_conflicts(content)):
        head, tail = content[: each.start()], content[each.end() :]
        ours, theirs = (each[side].splitlines(keepends=True) for side in ("ours", "theirs"))
        shared = {line for line in ours if line.strip()}
        content = b"".join([head, *ours, *(line for line in theirs if line not in shared), tail])
    return content


def _as_windows_text(byte: re.Match[str]) -> str:
    return byte[0].encode(errors="surrogateescape").decode("cp1252", "replace")
