"""blame: the story of each note."""

from itertools import groupby
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import catalog, daily, history, wordings
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.model import Action, Change, Key

_MOST_STORIES = 20


class Step(NamedTuple):
    what: str
    """added, reworded, moved, removed, returned or promoted"""
    change: Change
    key: Key
    text: str


class Story(NamedTuple):
    key: Key
    text: str
    section: str
    line: int | None
    steps: list[Step]
    """Oldest first."""


def blame_files(index: Index, files: Files) -> list[Story]:
    listed = (history.note_lines(index, file.id) for file in catalog.listed(index, files))
    return _stories(index, {wording: line for lines in listed for wording, line in lines.items()})


def blame_text(index: Index, text: str, files: Files = Files()) -> list[Story]:
    """Current notes, or else those that once said it."""
    found = wordings.matching(index, text, files, wordings.CURRENT)
    found = found or wordings.matching(index, text, files, wordings.EVER)
    if not found:
        raise Refused(
            f'no file is called "{text}", and no note has ever contained it', "try: memsync search WORDS"
        )
    return of_notes(index, list(dict.fromkeys(wording.note for wording in found))[:_MOST_STORIES])


def of_wording(index: Index, wording: int) -> Story:
    if not (note := wordings.note_of(index, wording)):
        raise Refused("that note is no longer in history", "search for it again")
    return of_notes(index, [note])[0]


def of_notes(index: Index, notes: list[int]) -> list[Story]:
    latest = (wordings.latest(index, note) for note in notes)
    return _stories(
        index, {wording: history.note_lines(index, file).get(wording) for wording, file in latest}
    )


def _stories(index: Index, lines: dict[int, int | None]) -> list[Story]:
    stories = {}
    for wording, group in groupby(wordings.lineages(index, lines), lambda row: row[0]):
        steps: list[Step] = []
        for _, key, text, section, previous, removal, change in group:  # noqa: B007
            what = "reworded" if previous else _arrival(key, steps)
            if what == "moved" and steps[-1].what == "removed":
                steps.pop()
            steps.append(Step(what, change, key, text))
            if removal:
                steps.append(Step("removed", history.at_seq(index, removal).change, key, text))
        if steps[0].change.action is Action.PROMOTE:
            sources = daily.sources(index, steps[0].text, steps[0].change)
            steps[:1] = [*(Step("added", *source) for source in sources), steps[0]._replace(what="promoted")]
        stories[wording] = Story(key, text, section, lines[wording], steps)
    return [stories[wording] for wording in lines]


def _arrival(key: Key, earlier: list[Step]) -> str:
    if not earlier:
        return "added"
    return "returned" if earlier[-1].key == key else "moved"
