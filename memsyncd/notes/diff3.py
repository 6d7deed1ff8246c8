"""The three-way merge of plain sequences and of named fields, which is how the text of one note is merged."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from memsyncd.notes.sequence import match
from memsyncd.notes.words import STAMP


class Hunk(NamedTuple):
    """A side put its items from `first` to `last` in the place of base's from `start` to `end`."""

    start: int
    end: int
    side: int
    first: int
    last: int


def _hunks(base: Sequence[str], items: Sequence[str], image: list[int], side: int) -> Iterator[Hunk]:
    start = first = 0
    for end, last in enumerate([*image, len(items)]):
        if last < 0:
            continue
        if end - start == last - first:
            yield from (
                Hunk(start + n, start + n + 1, side, first + n, first + n + 1) for n in range(end - start)
            )
        elif 0 < end - start < last - first and _begins_alike(base[start:end], items[first:last]):
            # Those items were changed, and more were added behind them.
            size = end - start
            yield from (Hunk(start + n, start + n + 1, side, first + n, first + n + 1) for n in range(size))
            yield Hunk(end, end, side, first + size, last)
        else:
            yield Hunk(start, end, side, first, last)
        start, first = end + 1, last + 1


def _begins_alike(old: Sequence[str], new: Sequence[str]) -> bool:
    pairs = ((set(a.casefold().split()), set(b.casefold().split())) for a, b in zip(old, new, strict=False))
    return all(2 * len(was & now) > len(was) for was, now in pairs)


def merge_sequences(
    base: Sequence[str],
    sides: tuple[Sequence[str], Sequence[str]],
    same: Callable[[str], Hashable],
    winner: int,
) -> tuple[list[str], bool]:
    """The result, and whether the sides conflict. Edits to neighbouring items do not. Ours is side 0."""
    old, *marks = ([same(item) for item in version] for version in (base, *sides))
    images = [match(old, new) for new in marks]
    hunks = sorted(hunk for side in (0, 1) for hunk in _hunks(base, sides[side], images[side], side))
    result: list[str] = []
    done, is_conflict = 0, False
    for group in [*_overlapping(hunks), [Hunk(len(base), len(base), 0, 0, 0)]]:
        start, end = group[0].start, max(hunk.end for hunk in group)
        for n in range(done, start):
            result.append(changed(base[n], sides[0][images[0][n]], sides[1][images[1][n]]))
        done = end
        spans = {
            side: _span(own, start, end) for side in (0, 1) if (own := [h for h in group if h.side == side])
        }
        texts = {side: sides[side][span] for side, span in spans.items()}
        if len(spans) == 1 or marks[0][spans[0]] == marks[1][spans[1]]:
            result += texts[min(texts)]
        elif start == end:
            ours = set(marks[0][spans[0]])
            is_longer = ours < set(marks[1][spans[1]])
            result += (
                texts[1] if is_longer else [*texts[0], *(() if ours >= set(marks[1][spans[1]]) else texts[1])]
            )
        elif later := _later_stamp("".join(texts[0]), "".join(texts[1])):
            result.append(later)
        else:
            result += texts[winner]
            is_conflict = True
    return result, is_conflict


def _overlapping(hunks: list[Hunk]) -> Iterator[list[Hunk]]:
    group: list[Hunk] = []
    end = -1
    for hunk in hunks:
        is_same_gap = group and hunk.start == hunk.end == group[-1].start == group[-1].end
        if group and hunk.start >= end and not is_same_gap:
            yield group
            group = []
        group.append(hunk)
        end = max(end, hunk.end)
    if group:
        yield group


def _span(hunks: list[Hunk], start: int, end: int) -> slice:
    """One side's items for that stretch of base."""
    return slice(hunks[0].first - (hunks[0].start - start), hunks[-1].last + (end - hunks[-1].end))


def changed[Item](base: Item, first: Item, second: Item) -> Item:
    """Whichever differs from base, and the first if both do."""
    return second if first == base else first


def _later_stamp(ours: str, theirs: str) -> str | None:
    """Every write renews such a line, so there is nothing to ask."""
    mine, other = STAMP.fullmatch(ours), STAMP.fullmatch(theirs)
    return None if not (mine and other) else theirs if other[1] > mine[1] else ours


def merge_fields(
    base: Mapping[str, str], sides: tuple[Mapping[str, str], Mapping[str, str]], winner: int
) -> tuple[dict[str, str], bool]:
    """As `merge_sequences`, for values that are known by their names."""
    order, _ = merge_sequences(list(base), (list(sides[0]), list(sides[1])), str, winner)
    result, is_conflict = {}, False
    for name in dict.fromkeys([*order, *sides[0], *sides[1]]):
        was, ours, theirs = base.get(name), sides[0].get(name), sides[1].get(name)
        value = changed(was, ours, theirs)
        if was not in (ours, theirs) and ours != theirs:
            value = _later_stamp(ours or "", theirs or "")
            if value is None:
                value, is_conflict = sides[winner].get(name), True
        if value is not None:
            result[name] = value
    return result, is_conflict
