"""Adds notes to long-term memory and to the day's notes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from memsyncd.agents.table import ARCHIVE, LONG_TERM, MAIN_FILES, PROJECTS, is_daily
from memsyncd.errors import BadRequest
from memsyncd.index import catalog, wordings
from memsyncd.index.fingerprints import fingerprint_of
from memsyncd.model import Action, Key, Scope
from memsyncd.notes import typed
from memsyncd.notes.distilling import distil
from memsyncd.notes.format import NewNote
from memsyncd.notes.note import NOTE_DEPTH, Kind, Note, family
from memsyncd.notes.words import bare_essence, essence, gist
from memsyncd.ops.notes import current_notes, lifted, new_note
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session

MOST_BYTES = 1 << 20
_NO_HEADING = "Other notes"


@dataclass
class Remembered:
    """Each list holds what the notes say."""

    added: list[str] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    archived: list[str] = field(default_factory=list)
    outcome: Outcome = Outcome((), ())


def new_notes(
    session: Session, key: Key, text: str, category: str | None, *, distill: bool, by_line: bool = False
) -> list[NewNote]:
    """With `distill`, a message may well hold none."""
    if len(text.encode(errors="replace")) > MOST_BYTES:
        raise BadRequest(f"that text is over the limit of {MOST_BYTES >> 20} MiB", "give less at a time")
    blank = new_note(session, key, "")._replace(category=category)
    if distill:
        return [
            blank._replace(text=said, category=category or kind) for said, kind in distil(typed.clean(text))
        ]
    by_line = by_line or typed.is_list(text)
    pieces = typed.pieces(text) if by_line else [(typed.unbulleted(typed.clean(text).strip()), False)]
    notes = [
        blank._replace(text=said, is_block=is_block, category=None if is_block else category)
        for said, is_block in pieces
        if said
    ]
    if not notes:
        raise BadRequest("there is nothing to remember", "give the note's text")
    return notes


def remember(
    session: Session,
    key: Key,
    notes: Sequence[NewNote],
    action: Action = Action.REMEMBER,
    *,
    for_scope: bool = False,
    dry_run: bool = False,
) -> Remembered:
    """With `for_scope`, the file was not chosen by name, so a note that another main file has stays there."""
    result = Remembered()
    known = _in_other_main_files(session, key, notes) if for_scope else set()

    def plan(draft: Draft) -> None:
        nonlocal result
        result = put(session, draft, key, [note for note in notes if note not in known])

    outcome = session.write(plan, action, dry_run=dry_run)
    result.outcome = outcome
    result.refreshed += [gist(note.text) for note in notes if note in known]
    return result


def _in_other_main_files(session: Session, key: Key, notes: Sequence[NewNote]) -> set[NewNote]:
    """Those are loaded along with a workspace's main file."""
    index, names = session.index, MAIN_FILES if session.atlas.scopes[key.scope].layout in PROJECTS else ()
    if not (
        others := catalog.files_under(index, *(Key.of(key.scope, n) for n in names if n != key.path))
    ).ids:
        return set()
    said = [fingerprint_of(note.text) for note in notes]
    only_there = wordings.present(index, said, others) - wordings.present(
        index, said, catalog.file_with(index, key)
    )
    return {note for note, each in zip(notes, said, strict=True) if each in only_there}


def put(session: Session, draft: Draft, key: Key, notes: Sequence[NewNote]) -> Remembered:
    """A daily file is only ever appended to. In a context, the order of notes is that of their last use."""
    scope, form = session.atlas.scopes[key.scope], session.atlas.format(key)
    if is_daily(key.path) and notes:
        draft[key] = form.add(form.closed(draft[key] or b""), *notes)
        return Remembered([gist(note.labelled) for note in notes])
    by_use = scope.is_context and key.path == LONG_TERM
    known, result, new = _known(draft, key), Remembered(), dict[str, NewNote]()
    for note in notes:
        said = bare_essence(note.text)
        if said not in known and said not in new:
            new[said] = note
            result.added.append(gist(note.labelled))
            continue
        result.refreshed.append(gist(note.text))
        if said in known:
            before = draft[key]
            _refresh(session, draft, key, known[said], note, to_the_end=by_use)
            known = known if draft[key] == before else _known(draft, key)
    if new:
        draft[key] = form.add(draft[key] or b"", *new.values())
    if by_use:
        result.archived = _archive(session, draft, scope, set(new))
    return result


def _known(draft: Draft, key: Key) -> dict[str, Note]:
    """The first note that says each thing. An item of a numbered list is also known with its number."""
    sayings = reversed(_sayings(current_notes(draft, key)).items())
    return {read(text): note for text, note in sayings for read in (bare_essence, essence)}


def _sayings(notes: list[Note]) -> dict[str, Note]:
    """Each note alone, and with those nested in it, as a text of several lines becomes once it is written."""
    found = {note.text: note for note in notes}
    by_number = {note.number: note for note in notes}
    nested: dict[int, list[str]] = {}
    for note in notes:
        head = note
        while head.parent in by_number:
            head = by_number[head.parent]
        nested.setdefault(head.number, []).append(note.text)
    return found | {"\n".join(texts): by_number[number] for number, texts in nested.items()}


def _refresh(
    session: Session, draft: Draft, key: Key, note: Note, again: NewNote, *, to_the_end: bool
) -> None:
    form = session.atlas.format(key)
    content = draft[key] = form.refresh(draft[key] or b"", note, again)
    notes = form.notes(content) if to_the_end else []
    if not notes or note.depth != NOTE_DEPTH or (moved := family(notes, notes[note.number]))[-1] is notes[-1]:
        return
    content_after = form.remove(content, _with_emptied_headings(notes, moved))
    draft[key] = form.add(
        content_after, *_under_their_headings(session, key, content, [moved], content_after)
    )


def _with_emptied_headings(notes: list[Note], gone: list[Note]) -> list[Note]:
    numbers = {note.number for note in gone}
    above = (notes[parent] for parent in {note.parent for note in gone} - numbers if parent >= 0)
    return gone + [head for head in above if all(n.number in numbers for n in family(notes, head)[1:])]


def _under_their_headings(
    session: Session, key: Key, source: bytes | None, families: list[list[Note]], target: bytes | None
) -> Iterator[NewNote]:
    """For the end of `target`. Under another heading a note could mean something else, even the opposite."""
    form = session.atlas.format(key)
    section = _section(form.notes((target or b"") + b"\n\n- x")[-1])
    for notes in families:
        if section != (section := _section(notes[0])):
            yield new_note(session, key, f"# {section or _NO_HEADING}", is_block=True)
        yield lifted(session, key, notes, source)


def _section(note: Note) -> str:
    return "" if note.section == _NO_HEADING else note.section


def _archive(session: Session, draft: Draft, scope: Scope, arrived: set[str]) -> list[str]:
    """Moves out the least recently used notes, and takes out of the archive those that have come back."""
    key, archive = Key.of(scope.id, LONG_TERM), Key.of(scope.id, ARCHIVE)
    form = session.atlas.format(key)
    notes, kept = draft.notes(key), draft.notes(archive)
    outermost = (n for n in notes if n.is_content and (n.parent < 0 or notes[n.parent].kind is Kind.HEADING))
    counted = list(outermost)
    leaving = [family(notes, note) for note in counted[: -session.config.memory.notes]]
    arrived = arrived - {essence(each[0].text) for each in leaving}
    back = [n for n in kept if essence(n.text) in arrived and not _section(n) and len(family(kept, n)) == 1]
    if back:
        draft[archive] = form.remove(draft[archive] or b"", back)
    there = {
        (_section(note), essence(text))
        for text, note in _sayings([n for n in kept if not n.is_frame]).items()
    }
    said = ["\n".join(note.text for note in each) for each in leaving]
    new = [
        each
        for each, text in zip(leaving, said, strict=True)
        if (_section(each[0]), essence(text)) not in there
    ]
    if new:
        placed = _under_their_headings(session, archive, draft[key], new, draft[archive])
        draft[archive] = form.add(draft[archive] or b"", *placed)
    if leaving:
        gone = _with_emptied_headings(notes, [note for each in leaving for note in each])
        draft[key] = form.remove(draft[key] or b"", gone)
        draft.replace_last(key)
    return list(map(gist, said))
