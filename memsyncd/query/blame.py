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
    """added, reworded, moved, merged, removed, returned or promoted"""
    change: Change
    key: Key
    text: str


class Story(NamedTuple):
    note: int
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


def of_notes(index: Index, notes: list[int]) -> list[Story]:
    latest = [wording for note in notes if (wording := wordings.latest(index, note))]
    if not latest:
        raise Refused("that note is no longer in history", "search for it again")
    return _stories(index, {each.id: history.note_lines(index, each.file).get(each.id) for each in latest})


def _stories(index: Index, lines: dict[int, int | None]) -> list[Story]:
    stories = {}
    for wording, group in groupby(wordings.lineages(index, lines), lambda row: row[0]):
        steps: list[Step] = []
        for _, note, key, text, section, previous, is_reworded, died, is_removed, change in group:  # noqa: B007
            if previous and not steps:
                steps = _stories(index, {previous: None})[0].steps  # It was split off from that note.
                steps = [step for step in steps if step.what != "merged"]
            arrival = "returned" if steps else "added"
            steps.append(
                Step("reworded" if is_reworded else "moved" if previous else arrival, change, key, text)
            )
            if is_removed:
                steps.append(Step("removed", history.at_seq(index, died).change, key, text))
        if died and not is_removed:
            whole = wordings.heirs(index, wordings.with_id(index, wording))[0]
            steps.append(Step("merged", history.at_seq(index, whole.born).change, whole.key, whole.text))
        if steps[0].change.action is Action.PROMOTE and steps[0].what == "added":
            sources = daily.sources(index, steps[0].text, steps[0].change)
            steps[:1] = [*(Step("added", *source) for source in sources), steps[0]._replace(what="promoted")]
        stories[wording] = Story(note, key, text, section, lines[wording], steps)
    return [stories[wording] for wording in lines]
