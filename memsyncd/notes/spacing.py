"""Turns merged notes back into a file, with the blank lines and line endings that belong between them."""

import re

from memsyncd.notes.document import Document, Occurrence, Placed, Versions
from memsyncd.notes.note import Kind

_LATER_STEP = re.compile(r"[ \t]*(?!1[.)])\d+[.)]\s")
"""Right below some text, only a 1 can begin a numbered list."""


def join(placed: list[Placed], sources: list[str], versions: Versions) -> bytes:
    base, ours, theirs = versions
    if not placed:
        return b""
    style = ours if ours.lines else theirs
    newline = style.newline
    opening = theirs if ours.gap_above(0) == base.gap_above(0) else ours
    out = _restyled(opening.gap_above(0), opening is ours, newline) if opening.notes else []
    for number, (below, source) in enumerate(zip(placed, sources, strict=True)):
        if number:
            gap, above = _gap(placed[number - 1], below, ours, newline), placed[number - 1].home.note
            is_in_text = below.parent == number - 1 or above.kind is Kind.PARAGRAPH
            is_fused = is_in_text and above.is_content and _LATER_STEP.match(source)
            out += gap or ([newline] if is_fused and not sources[number - 1].endswith("-->") else [])
        raw = below.ours.document.raw(below.ours.note) if below.ours and below.ours.document is ours else b""
        if not raw.endswith((b"\r", b"\n")) or not below.ours or ours.source(below.ours.note) != source:
            raw = (source + "\n").encode(errors="surrogateescape").replace(b"\n", newline)
        out.append(raw)
    ending = _ending(placed[-1], versions)
    out += _restyled(ending.gap_above(len(ending.notes)), ending is ours, newline) if ending.notes else []
    if ending.lines and not ending.lines[-1].endswith((b"\r", b"\n")):
        out[-1] = out[-1].rstrip(b"\r\n")
    return style.bom + b"".join(out)


def _ending(last: Placed, versions: Versions) -> Document:
    """The version whose way of ending the file holds."""
    base, ours, theirs = versions
    if not ours.notes:
        return theirs
    same_end = base.notes and base.notes[-1].text == ours.notes[-1].text
    return theirs if same_end and not _is_last(last.ours) and _is_last(last.theirs) else ours


def _is_last(occurrence: Occurrence | None) -> bool:
    return bool(occurrence and occurrence.note is occurrence.document.notes[-1])


def _restyled(gap: list[bytes], is_ours: bool, newline: bytes) -> list[bytes]:
    return gap if is_ours else [line.rstrip(b"\r\n") + newline for line in gap]


def gap_between(above: Placed, below: Placed, side: int) -> list[bytes] | None:
    """What stands between two notes in one version, if there they are neighbours, and of the same kinds."""
    first, second = ((each.base, each.ours, each.theirs)[side] for each in (above, below))
    if not first or not second or first.document is not second.document:
        return None
    if second.note.number != first.note.number + 1:
        return None
    is_alike = first.note.kind is above.home.note.kind and second.note.kind is below.home.note.kind
    return second.document.gap_above(second.note.number) if is_alike else None


def _gap(above: Placed, below: Placed, own: Document, newline: bytes) -> list[bytes]:
    base, ours, theirs = (gap_between(above, below, side) for side in range(3))
    if ours is not None and (theirs is None or base is None or not len(theirs) != len(base) == len(ours)):
        return _restyled(ours, bool(below.ours and below.ours.document is own), newline)
    if theirs is not None:
        return _restyled(theirs, False, newline)
    return [newline] * _new_gap(above.home, below.home)


def _new_gap(above: Occurrence, below: Occurrence) -> int:
    """The blank lines between two notes that were never neighbours, after the example of those that were."""
    (upper, first), (lower, second) = above, below
    if second.kind is Kind.ROW:
        return 0
    following = upper.notes[first.number + 1] if first.number + 1 < len(upper.notes) else None
    preceding = lower.notes[second.number - 1] if second.number else None
    after = len(upper.gap_above(following.number)) if following else 0
    before = len(lower.gap_above(second.number)) if preceding else 0
    examples = [after] if following and following.kind is second.kind else []
    examples += [before] if preceding and preceding.kind is first.kind else []
    is_comment = first.text.endswith("-->") or second.text.startswith("<")
    would_fuse = first.kind not in (Kind.HEADING, Kind.CODE, Kind.FRONT_MATTER, Kind.RULE) and (
        (second.kind in (Kind.PARAGRAPH, Kind.TABLE_HEAD, Kind.RULE) and not (is_comment and examples))
        or (second.kind is Kind.HEADING and "\n" in second.text)
    )
    if not examples and not first.kind is second.kind is Kind.ITEM:
        examples = [after, before]
    return max([*examples, int(would_fuse)])
