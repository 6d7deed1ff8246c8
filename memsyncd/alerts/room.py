"""Finds the command that brings a file under its agent's limit and loses nothing."""

import os
import re
import shlex
from collections import Counter
from itertools import accumulate, count

from memsyncd.agents.table import LONG_TERM, PROJECTS
from memsyncd.model import Key, locate
from memsyncd.notes.note import NOTE_DEPTH, Kind, Note, family, title_in
from memsyncd.query.phrases import quoted_words
from memsyncd.workspace import limits
from memsyncd.workspace.atlas import Atlas

_LINK_LINE = 300
"""Room for the line that is left in the place of what moves, in bytes."""


def making_room(atlas: Atlas, key: Key, content: bytes) -> tuple[str, ...]:
    """A section to move to a topic file or, where none is enough, all from some note on.

    Returns the arguments of `move_command`, or nothing if the agent has no topic files.
    """
    found = locate(atlas.scopes, key)
    is_index = key.name == LONG_TERM and atlas.index_of(Key(f"{key}.md")) == key
    if not found or atlas.traits(key)[1].form != "markdown" or not (is_index or found[1].layout in PROJECTS):
        return ()
    notes, lines = atlas.notes(key, content), content.splitlines(keepends=True)
    ends = {
        limit: [0, *accumulate(limits.measure(line, limit.unit) for line in lines)]
        for limit in limits.limits_of(atlas, key)
    }

    def fits(first: Note, last: Note, share: float) -> bool:
        return all(
            used[-1]
            - used[last.last_line]
            + used[first.line - 1]
            + (2 if limit.unit == "lines" else _LINK_LINE)
            <= share * limit.amount
            for limit, used in ends.items()
        )

    title, names = title_in(notes), Counter(note.words for note in notes)
    heads = [n for n in notes if n.kind is Kind.HEADING and n is not title and names[n.words] == 1]
    sections = [(head, family(notes, head)[-1]) for head in heads]
    path, folder = (
        atlas.path_of(key),
        os.path.dirname(atlas.path_of(key)) if is_index else f"{found[1].folder}/memory",
    )
    for share in (limits.NEARLY, 1):
        if enough := [pair for pair in sections if fits(*pair, share)]:
            head = min(enough, key=lambda pair: pair[1].last_line - pair[0].line)[0]
            return f"{'#' * head.depth} {head.words}", path, _free_path(folder, head.words)
    starts = heads + [note for note in notes if note.is_content and note.depth == NOTE_DEPTH]
    fitting = [note for note in starts if fits(note, notes[-1], limits.NEARLY)]
    start = max(fitting, key=lambda note: (note.is_frame and note is not heads[0], note.line), default=None)
    return (start.text, path, _free_path(folder, "more"), str(start.line)) if start else ()


def move_command(text: str, path: str, topic: str, line: str = "") -> str:
    command = f"memsync move {quoted_words(text)} --in {shlex.quote(path)} --to {shlex.quote(topic)}"
    return f"{command} --line {line} --and-below" if line else command


def _free_path(folder: str, title: str) -> str:
    stem = "-".join(re.findall(r"\w+", title.casefold()))[:40] or "more"
    names = (f"{folder}/{stem}{f'-{number}' if number > 1 else ''}.md" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
