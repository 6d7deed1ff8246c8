"""Follows a note through history, for a revert: back to where a text came from, and on to where it is now."""

from collections.abc import Iterator

from memsyncd.index import wordings
from memsyncd.index.connection import Index
from memsyncd.index.wordings import Wording


def descendants(index: Index, wording: Wording) -> list[Wording]:
    """It and all that it became, the nearest first."""
    found = [wording]
    seen = {wording.id}
    for each in found:
        for heir in wordings.heirs(index, each):
            if heir.id not in seen:
                seen.add(heir.id)
                found.append(heir)
    return found


def ancestry(index: Index, wording: Wording, folded: str) -> Iterator[Wording]:
    """It and its earlier wordings, back to the first that has the text."""
    while True:
        yield wording
        earlier = [each for each in wordings.sources(index, wording) if folded in each.folded]
        if not earlier:
            return
        wording = earlier[0]


def is_merged(index: Index, wording: Wording) -> bool:
    return wording.previous is not None and len(wordings.sources(index, wording)) > 1
