"""After a revert or a forget, looks again: what was taken out may still stand somewhere else."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain

from memsyncd.disk.read import current
from memsyncd.index import history, wordings
from memsyncd.index.catalog import Files
from memsyncd.model import Key
from memsyncd.notes import likeness
from memsyncd.notes.format import Malformed
from memsyncd.notes.inert import safe
from memsyncd.notes.note import Kind, Note
from memsyncd.notes.words import gist, unmarked
from memsyncd.ops.facts import listed_topic
from memsyncd.query import phrases
from memsyncd.query.diff import note_edits, of_outcome
from memsyncd.record.transaction import Outcome
from memsyncd.session import Session

_MOST_SOUGHT = 20
_LISTED = 5
_SPEAKS_OF = 0.4
"""The share of a description's or a note's telling words that both have, if the one describes the other."""

Found = tuple[Key, int | None, str]
"""A file, a line and the text there."""


def with_leftovers(session: Session, outcome: Outcome, text: str | None, within: Files = Files()) -> Outcome:
    """`text` is what the user asked to be rid of, beside the notes that went."""
    edits = note_edits(session.atlas, of_outcome(outcome))
    gone = {
        key: [gist(edit.before) for edit in found if edit.before and edit.after is None and not edit.move]
        for key, found in edits.items()
    }
    sought = [wordings.fold(each) for each in [*([text] if text else []), *chain(*gone.values())] if each]
    found = dict.fromkeys(_standing(session, outcome, list(dict.fromkeys(sought))[:_MOST_SOUGHT], within))
    found |= dict.fromkeys(each for key in gone for each in _descriptions(session, outcome, key, gone[key]))
    found |= dict.fromkeys(each for key in gone for each in _unlisted(session, outcome, key, gone[key]))
    name_of = partial(phrases.file_name, session.atlas)
    lines = [
        f"It still stands in {name_of(key)}{f':{line}' if line else ''}  {_excerpt(said)}"
        for key, line, said in found
    ]
    return outcome._replace(notices=tuple(phrases.listed(lines, _LISTED, "And in {} more notes.")))


def _excerpt(text: str) -> str:
    described = re.search(r"(?m)^description:.*", text)
    words = gist(described[0] if described else text)
    return safe(words if len(words) < 100 else f"{words[:99]}…")


def _notes_now(session: Session, outcome: Outcome, key: Key) -> list[Note]:
    written = [file.after for file in outcome.files if file.key == key]
    with suppress(Malformed):
        return session.atlas.notes(key, written[0] if written else current(session.atlas.path_of(key)))
    return []


def _standing(session: Session, outcome: Outcome, sought: list[str], within: Files) -> Iterator[Found]:
    """A dry run has not reached the index, so the files that it would write are read as they would be."""
    if not sought:
        return
    index, written = session.index, {file.key for file in outcome.files}
    # A short text may well be part of some other word. Chinese and Japanese have no such boundaries.
    has_text = re.compile(
        f"(?<![a-z0-9])(?:{'|'.join(re.escape(unmarked(each)) for each in sought)})(?![a-z0-9])"
    ).search
    for key in sorted(written):
        notes = _notes_now(session, outcome, key)
        yield from (
            (key, note.line, note.text) for note in notes if has_text(unmarked(note.words.casefold()))
        )
    for key in sorted({key for key, _ in wordings.files_with_heading(index, sought[0], within)} - written):
        headings = (note for note in _notes_now(session, outcome, key) if note.kind is Kind.HEADING)
        yield from (
            (key, note.line, note.text) for note in headings if has_text(unmarked(note.words.casefold()))
        )
    lines_of = cache(partial(history.note_lines, index))
    for folded in sought:
        for wording in wordings.with_words(index, folded, within)[:100]:
            is_loaded = wording.key not in written and wording.key.scope not in session.atlas.retired
            if is_loaded and has_text(unmarked(wording.folded)):
                yield wording.key, lines_of(wording.file).get(wording.id), wording.text


def _unlisted(session: Session, outcome: Outcome, index: Key, gone: list[str]) -> Iterator[Found]:
    """The topics that have lost their index line, and stay."""
    for topic in filter(None, (listed_topic(session.atlas, index, Note.of_text(words)) for words in gone)):
        body = [note for note in _notes_now(session, outcome, topic) if note.is_content]
        yield from ((topic, note.line, note.text) for note in body[:1])


def _descriptions(session: Session, outcome: Outcome, topic: Key, gone: list[str]) -> Iterator[Found]:
    """A topic with other notes keeps its description and index line, which may be about one that went."""
    if not gone or not (index := session.atlas.index_of(topic)):
        return
    about = [(topic, note) for note in _notes_now(session, outcome, topic) if note.kind is Kind.FRONT_MATTER]
    about += [(index, note) for note in _notes_now(session, outcome, index) if note.target(index) == topic]
    for key, note in about:
        own = likeness.telling_terms(_excerpt(note.text))
        if any(
            len(own & said) >= _SPEAKS_OF * max(min(len(own), len(said)), 1)
            for said in map(likeness.telling_terms, gone)
        ):
            yield key, note.line, note.text
