"""What is wrong with memory as it stands."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from memsyncd.agents.table import LONG_TERM
from memsyncd.disk.read import current
from memsyncd.index import catalog, history, review
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.index.review import Repeat
from memsyncd.model import Key
from memsyncd.notes import repeats
from memsyncd.notes.note import Note
from memsyncd.query.phrases import file_name, named, quoted_words
from memsyncd.workspace.atlas import Atlas
from memsyncd.workspace.traits import has_topics


class Finding(NamedTuple):
    kind: str
    key: Key
    message: str
    hint: str
    line: int = 0


def findings(index: Index, atlas: Atlas, files: Files) -> list[Finding]:
    found = dict.fromkeys([*_repeated(index, atlas, files), *_out_of_index(index, atlas, files)])
    # From the bottom up, so that no command shifts the line that a later one names.
    listed = sorted(found, key=lambda each: (each.key, -each.line))
    return [each for each in listed if each.key.scope not in atlas.retired | atlas.absent]


def _repeated(index: Index, atlas: Atlas, files: Files) -> Iterator[Finding]:
    lines_of = cache(partial(history.note_lines, index))

    def finding(kind: str, spare: Repeat, message: str) -> Finding:
        line = lines_of(spare.file).get(spare.wording)
        hint = f"memsync forget {quoted_words(spare.text)} --in {shlex.quote(atlas.path_of(spare.key))}"
        return Finding(kind, spare.key, message, f"{hint} --line {line}" if line else hint, line or 0)

    for _, group in groupby(review.repeats(index, files), lambda each: each.shape):
        first, *later = group
        second, more = later[0] if later else None, later[1:]
        if not second or not repeats.stands_alone(first.text, (first.section, second.section)):
            continue
        if repeats.is_duplicate(first.text, second.text):
            where = (
                "twice" if first.key == second.key else f"as {file_name(atlas, first.key, second.key)} does"
            )
            yield finding("duplicate", second, f"says {named(second.text)} {where}")
        elif not more and repeats.disagree(first.text, second.text):
            where = "later" if first.key == second.key else file_name(atlas, second.key, first.key)
            yield finding("disagree", first, f"says {named(first.text)}, and {where} {named(second.text)}")


def _out_of_index(index: Index, atlas: Atlas, files: Files) -> Iterator[Finding]:
    mentions = review.mentions(index)
    chosen = None if files.ids is None else set(files.ids)
    for holder, file, target, line in mentions:
        if not line or holder.name != LONG_TERM or (chosen is not None and file not in chosen):
            continue
        is_memory = atlas.index_of(target) or target.startswith(f"{posixpath.dirname(holder)}/memory/")
        if is_memory and not os.path.lexists(atlas.path_of(target)):
            hint = f"memsync forget {quoted_words(line)} --in {shlex.quote(atlas.path_of(holder))}"
            yield Finding("dead-link", holder, f"links to {Note.of_text(line).link}, which is missing", hint)
    named_elsewhere = {target for holder, _, target, _ in mentions if holder != target}
    folders = [
        f"{s.id}/{m.prefix}".rstrip("/") for s in atlas.active for m in s.mounts if has_topics(m.layout)
    ]
    for topic in catalog.under(index, *folders):
        listing = atlas.index_of(topic.key) if topic.notes and topic.key not in named_elsewhere else None
        if listing and (chosen is None or topic.id in chosen) and os.path.lexists(atlas.path_of(topic.key)):
            yield _unindexed(atlas, listing, topic.key)


def _unindexed(atlas: Atlas, holder: Key, topic: Key) -> Finding:
    text = (current(atlas.path_of(topic)) or b"").decode(errors="replace")
    described = re.search(r"(?m)^description: *[\"']?(.+?)[\"']?\s*$", text)
    line = f"[{topic.name.removesuffix('.md')}]({quote(posixpath.relpath(topic, posixpath.dirname(holder)))})"
    line += f" — {described[1]}" if described and described[1].isprintable() else ""
    hint = f"memsync remember {shlex.quote(line)} --in {shlex.quote(atlas.path_of(holder))}"
    return Finding(
        "unindexed", topic, f"has no line in {holder.name}, so its agent does not know of it", hint
    )
