"""Indents merged notes, and levels their headings, so that each is read as standing under its parent."""

import re
from itertools import pairwise
from operator import eq

from memsyncd.notes import bullets
from memsyncd.notes.document import Occurrence, Placed
from memsyncd.notes.note import NOTE_DEPTH, Kind

_ITEM = re.compile(rf"^([ \t]*)({bullets.MARKER})([ \t]{{1,4}}(?![ \t])|[ \t]?)", re.MULTILINE)
_HEADING = re.compile(r" {0,3}(#{1,6})(?=\s|$)")
_DEEPEST_HEADING = 6


def fitted(placed: list[Placed]) -> list[str]:
    """Each note's text. One that is where it was comes back as it is."""
    sources = _in_their_siblings_style(placed)
    last_item: dict[int, str] = {}
    for number, each in enumerate(placed):
        note, parent = each.home.note, placed[each.parent].home.note if each.parent >= 0 else None
        if note.kind is Kind.HEADING and parent:
            sources[number] = _below(sources[number], _level(sources[each.parent], parent.depth))
        if note.kind is Kind.ROW and parent and parent.kind is Kind.TABLE_HEAD:
            own_head = each.home.document.notes[note.parent].text
            sources[number] = _under_columns(sources[number], own_head, sources[each.parent])
        if note.depth < NOTE_DEPTH or note.kind is Kind.ROW:
            last_item.pop(each.parent, None)
            continue
        least = _columns(sources[each.parent])[1] if parent and parent.kind is Kind.ITEM else 0
        above, indent = last_item.pop(each.parent, None), _indent(sources[number], note.kind)
        is_nested = above is not None and indent >= _columns(above)[1]
        is_code = indent >= least + 4 and note.kind is Kind.ITEM
        # Markdown allows siblings a few spaces' difference, but a reader takes that for nesting.
        is_askew = (
            above
            and note.kind is Kind.ITEM
            and not any(map(eq, _columns(above), _columns(sources[number]), strict=False))
        )
        is_lifted = note.depth > NOTE_DEPTH and not least and indent > 0
        if (indent < least or is_nested or is_code or is_askew or is_lifted) and not _is_undisturbed(
            placed, sources, number
        ):
            wanted = _columns(above)[0] if above and note.kind is Kind.ITEM else least
            sources[number] = _shifted(sources[number], wanted - indent)
        if note.kind is Kind.ITEM:
            last_item[each.parent] = sources[number]
    return sources


def _is_undisturbed(placed: list[Placed], sources: list[str], number: int) -> bool:
    """Whether it and the note above are just as in one version, however odd their indents look."""
    document, note = placed[number].home
    above = document.source(document.notes[note.number - 1]) if note.number else None
    parent = document.source(document.notes[note.parent]) if note.parent >= 0 else None
    now = [sources[n] if n >= 0 else None for n in (number - 1, placed[number].parent)]
    return (
        sources[number] == document.source(note)
        and now[0] == above
        and (now[1] == parent or (note.depth == NOTE_DEPTH and now[1] is None))
    )


def _in_their_siblings_style(placed: list[Placed]) -> list[str]:
    """An item that one side added takes the indent and bullet that the other side gave its neighbour."""
    sources, siblings = [each.source for each in placed], dict[int, list[int]]()
    for number, each in enumerate(placed):
        if each.home.note.kind is Kind.ITEM:
            siblings.setdefault(each.parent, []).append(number)
    restyled: dict[int, tuple[tuple[str, ...], tuple[str, ...]]] = {}
    for numbers in siblings.values():
        for near, number in [*pairwise(numbers), *pairwise(reversed(numbers))]:
            each, own = placed[number], _style(sources[number])
            if each.base or (each.ours and each.theirs) or number in restyled:
                continue
            known = placed[near].ours if each.ours else placed[near].theirs
            was, now = restyled.get(near) or (_style_of(known), _style(sources[near]))
            if own == was != now and now:
                restyled[number] = was, now
                text = _shifted(sources[number], len(now[0]) - len(was[0]))
                sources[number] = text.replace(was[1], now[1], 1) if was[1] and now[1] else text
    return sources


def _style(source: str) -> tuple[str, ...]:
    """An item's indent, and its bullet unless that is a number."""
    found = _ITEM.match(source)
    return (found[1].expandtabs(4), found[2] if len(found[2]) == 1 else "") if found else ()


def _style_of(known: Occurrence | None) -> tuple[str, ...]:
    return _style(known.note.text) if known else ()


def _columns(item: str) -> tuple[int, int]:
    """Where an item's bullet and its text begin."""
    found = _ITEM.search(item)
    if not found:
        return 0, 0
    return len(found[1].expandtabs(4)), max(len(found[0].expandtabs(4)), len(found[1] + found[2]) + 1)


def _indent(source: str, kind: Kind) -> int:
    spaces = source[: len(source) - len(source.lstrip(" \t"))]
    return _columns(source)[0] if kind is Kind.ITEM else len(spaces.expandtabs(4))


def _shifted(source: str, columns: int) -> str:
    def shift(found: re.Match[str]) -> str:
        return " " * max(len(found[0].expandtabs(4)) + columns, 0)

    return re.sub(r"(?m)^[ \t]*(?=\S)", shift, source) if columns else source


def _cells(row: str) -> list[str]:
    line = row.partition("\n")[0].strip().removeprefix("|").removesuffix("|")
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line)]


def _under_columns(row: str, old_head: str, new_head: str) -> str:
    """Where columns were reordered or added, each value stays under its own."""
    old, new, cells = _cells(old_head), _cells(new_head), _cells(row)
    if old == new or len(cells) != len(old) or not set(old) <= set(new) or len(set(old)) < len(old):
        return row
    values = dict(zip(old, cells, strict=True))
    return f"{row[: len(row) - len(row.lstrip())]}| {' | '.join(values.get(name, '') for name in new)} |"


def _level(heading: str, depth: int) -> int:
    found = _HEADING.match(heading)
    return len(found[1]) if found else depth


def _below(heading: str, level: int) -> str:
    found = _HEADING.match(heading)
    if not found or len(found[1]) > level:
        return heading
    return "#" * min(level + 1, _DEEPEST_HEADING) + heading[found.end() :]
