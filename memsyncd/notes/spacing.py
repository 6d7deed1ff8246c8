"""Turns merged lines back into a file, with the blank lines and line endings that belong between them."""

from memsyncd.notes.document import Kind
from memsyncd.notes.lines import CONTINUATION_DEPTH, Lines, Placed, Versions


def join(result: list[Placed], versions: Versions) -> bytes:
    base, ours, theirs = versions
    style = (ours if ours.document.lines else theirs).document
    if not result:
        return b""
    newline = style.newline
    opening = theirs if ours.gap_before(0) == base.gap_before(0) else ours
    out = _restyled(opening.gap_before(0), opening is ours, newline) if len(opening) else []
    for number, below in enumerate(result):
        if number:
            out += _gap(result[number - 1], below, versions, newline)
        own = below.ours >= 0 and below.raw == ours.raw(below.ours) and below.raw[-1:] in b"\r\n"
        out.append(below.raw if own else below.raw.rstrip(b"\r\n") + newline)
    ending = _ending(result[-1], versions)
    out += _restyled(ending.gap_before(len(ending)), ending is ours, newline)
    if ending.document.lines[-1][-1:] not in b"\r\n":
        out[-1] = out[-1].rstrip(b"\r\n")
    return style.bom + b"".join(out)


def _ending(last: Placed, versions: Versions) -> Lines:
    """The version whose way of ending the file holds."""
    base, ours, theirs = versions
    if not len(ours):
        return theirs
    same_end = len(base) and base.keys[-1] == ours.keys[-1]
    return theirs if same_end and last.ours != len(ours) - 1 and 0 <= last.theirs == len(theirs) - 1 else ours


def _restyled(gap: list[bytes], own: bool, newline: bytes) -> list[bytes]:
    return gap[:] if own else [line.rstrip(b"\r\n") + newline for line in gap]


def _gap(above: Placed, below: Placed, versions: Versions, newline: bytes) -> list[bytes]:
    base, ours, theirs = (
        side.gap_before(after) if before >= 0 and after == before + 1 else None
        for side, before, after in zip(versions, above[1:], below[1:], strict=True)
    )
    if ours is not None and (theirs is None or base is None or not len(theirs) != len(base) == len(ours)):
        return ours
    if theirs is not None:
        return _restyled(theirs, False, newline)
    return [newline] * _new_gap(above, below, versions)


def _new_gap(above: Placed, below: Placed, versions: Versions) -> int:
    """The blank lines between two lines that were never neighbours, after the example of those that were."""
    (upper, i), (lower, j) = versions.home(above), versions.home(below)
    first, second = versions.kind(above), versions.kind(below)
    continues = versions.depth(below) == CONTINUATION_DEPTH
    after = len(upper.gap_before(i + 1)) if i + 1 < len(upper) else None
    before = len(lower.gap_before(j)) if j else None
    if second is Kind.ROW:
        return 0
    if continues and first is second:
        return before or 0
    examples = []
    if after is not None and upper.outline.kinds[i + 1] is second:
        examples += [after] * (upper.outline.depths[i + 1] != CONTINUATION_DEPTH)
    if before is not None and lower.outline.kinds[j - 1] is first:
        examples.append(before)
    if examples:
        return max(examples)
    if first is second is Kind.ITEM:
        return 0
    would_fuse = second in (Kind.PARAGRAPH, Kind.TABLE_HEAD, Kind.RULE) and first is not Kind.HEADING
    return max(after or 0, before or 0, would_fuse)
