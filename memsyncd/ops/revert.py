"""Undoes changes, and keeps everything written since."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import catalog, history, incidents, tracing, wordings
from memsyncd.index.catalog import Files
from memsyncd.index.history import FileEdit, Logged
from memsyncd.index.wordings import Wording
from memsyncd.model import Action, Key
from memsyncd.notes.excising import without_statement
from memsyncd.notes.policy import Address, Conflict, Selection
from memsyncd.notes.words import gist
from memsyncd.ops import facts
from memsyncd.ops.leftovers import with_leftovers
from memsyncd.ops.notes import Picked
from memsyncd.ops.revert_text import Removal, plan_for_text
from memsyncd.ops.topics import Topics
from memsyncd.ops.undoing import Planner, Undo, address_of
from memsyncd.query.pick import only_one
from memsyncd.record.transaction import Draft, Outcome
from memsyncd.session import Session

_SHOWN_CONFLICTS = 5


class Request(NamedTuple):
    changes: Sequence[str] = ()
    note: str | None = None
    files: Files = Files()
    removed_only: bool = False
    force: bool = False
    note_id: int | None = None
    """In place of `note`, for a caller that knows which note it means."""
    within: Files = Files()
    """The files that notes may be followed into."""


class Reverted(NamedTuple):
    outcome: Outcome
    undone: list[Logged]
    later: int
    """How many later changes to those files were kept."""


class ChangedSince(Refused):
    """`force` gets past it."""


class _Conflicting(Exception):
    """Carries conflicts out of the lock, to be explained from the index."""

    def __init__(self, conflicts: list[Conflict]) -> None:
        self.conflicts = conflicts


def revert(session: Session, request: Request, *, dry_run: bool = False) -> Reverted:
    index = session.index
    named = sorted(
        {part for prefix in request.changes for part in history.parts_of(index, prefix)}, reverse=True
    )
    if any(each.change.action is Action.HANDOVER for each in named):
        raise Refused("that change only noted where a file is recorded now", "no file needs putting back")
    reachable = (
        None if request.within.ids is None else {file.key for file in catalog.listed(index, request.within)}
    )
    planner = Planner(
        session, lambda key: reachable is None or key in reachable, {each.seq for each in named}
    )
    steps: Sequence[Undo | Removal]
    if not named:
        steps = plan_for_text(session, planner, request.note or "", request.files)
    elif request.note is not None or request.note_id:
        steps = _plan_for_note(session, planner, request, named)
    else:
        steps = [undo for each in named for undo in _plan_for_change(session, planner, request, each.seq)]
    if not steps:
        raise Refused("that change did not touch that path", "memsync diff CHANGE shows what it did")
    topics = Topics(session, planner, steps)

    def plan(draft: Draft) -> None:
        forced = (step._replace(force=step.force or request.force) for step in steps)
        found = [(step, step.run(session, draft)) for step in forced]
        if conflicts := [each for step, some in found for each in some if not step.force]:
            raise _Conflicting(conflicts)
        if not draft.changed():
            what = (
                "removed no note that is still missing"
                if request.removed_only
                else "is no longer in the file"
            )
            raise Refused(
                f"there is nothing to undo: that change {what}", "memsync log shows what happened since"
            )
        topics.make_whole(draft)

    seqs = sorted({seq for step in steps for seq in step.seqs}, reverse=True)
    undone = [history.at_seq(index, seq) for seq in seqs]
    touched = catalog.files_under(index, *{key for step in steps for key in step.keys})
    later = max(0, history.count_since(index, seqs[-1], touched) - len(seqs))
    try:
        outcome = session.write(plan, Action.REVERT, undoes=[each.change for each in undone], dry_run=dry_run)
    except _Conflicting as error:
        raise _refusal(session, error.conflicts, seqs[-1]) from None
    return Reverted(
        with_leftovers(session, outcome, None if named else request.note, request.within), undone, later
    )


def _plan_for_change(session: Session, planner: Planner, request: Request, seq: int) -> list[Undo | Removal]:
    index, edits = session.index, planner.edits(seq)
    chosen = [edit for edit in edits if request.files.ids is None or edit.file in request.files.ids]
    if not chosen:
        return []
    if request.removed_only:
        spoilt = [pair for edit in chosen for pair in incidents.spoilt(index, seq, edit.file)]
        originals, copies = ([wordings.with_id(index, pair[side]) for pair in spoilt] for side in (0, 1))
        lost = _removed_by(session, chosen) | {(each.key, each.last_number or 0) for each in originals}
        return [planner.undo(edits, Selection(frozenset(map(address_of, copies)), frozenset(lost)), copies)]
    keys = frozenset(edit.key for edit in chosen)
    # A move is undone in both of its files, also where one of them was written by another change.
    halves = sorted(
        (old.died, new.born, old, new)
        for edit in chosen
        if edit.moved or edit.moved_out
        for old, new in wordings.moves_between_files(index, edit)
        if old.died != new.born
    )
    undos = []
    for _, group in groupby(halves, lambda half: half[:2]):
        _, _, ended, written = zip(*group, strict=True)
        undos.append(planner.of_notes(written, ended))
    moved = {new for *_, new in halves if new.born == seq}
    own = [each for edit in chosen for each in wordings.written_by(index, edit) if each not in moved]
    own += [
        new
        for edit in chosen
        if edit.moved_out
        for _, new in wordings.moves_between_files(index, edit)
        if new.born == seq and new.key not in keys
    ]
    parts = _merged_since(session, own) if request.force else {}
    only = None if chosen == edits else Selection(files=keys)
    return [*undos, *parts.values(), planner.undo(edits, only, own, [*moved, *parts])]


def _merged_since(session: Session, written: Sequence[Wording]) -> dict[Wording, Removal]:
    """A new note that has since been merged with others is cut out of them, so that they stay."""
    found = {}
    for wording in (each for each in written if each.died and not each.previous):
        later = tracing.descendants(session.index, wording)
        now = [each for each in later if each.died is None]
        is_merged = len(now) == 1 and any(tracing.is_merged(session.index, each) for each in later)
        if is_merged and without_statement(now[0].text, gist(wording.text)):
            picked = Picked(now[0].key, now[0].folded, None)
            found[wording] = Removal(frozenset({wording.born}), picked, "", wording.text, is_part=True)
    return found


def _removed_by(session: Session, edits: Sequence[FileEdit]) -> set[Address]:
    """The notes, whose headings come with them, and the frame that had nothing under it."""
    addresses = set()
    for edit in edits:
        removed = wordings.removed_by(session.index, edit)
        addresses |= {(edit.key, each.last_number or 0) for each in removed}
        if removed:
            before, after = (
                session.atlas.notes(edit.key, session.repository.content(b))
                for b in (edit.before, edit.after)
            )
            parents, kept = {note.parent for note in before}, {note.words for note in after}
            bare = (n for n in before if n.is_frame and n.number not in parents and n.words not in kept)
            addresses |= {(edit.key, note.number) for note in bare}
    return addresses


def _plan_for_note(
    session: Session, planner: Planner, request: Request, named: list[Logged]
) -> list[Undo | Removal]:
    index, seqs = session.index, [each.seq for each in named]
    if request.note_id:
        found = [
            each for each in wordings.of_note(index, request.note_id) if {each.born, each.died} & {*seqs}
        ]
    else:
        found = wordings.matching(index, request.note or "", request.files, wordings.touched_by(seqs))
    found = sorted(facts.as_one(session.atlas, found), key=lambda each: each.born not in seqs)
    # Of a merge or a split, any part stands for the whole step.
    steps = [each if each.born in seqs else _successor(session, each) for each in found]
    wording = only_one(index, session.atlas, request.note or "", steps, "give more of its text, or --path")
    if wording.previous and (wording.born in seqs or wording not in found):
        return [planner.of_step(wording)]
    if wording.born not in seqs:
        return [planner.of_notes((), _nested_removed(session, planner, wording))]
    written = [wording, *_nested(session, planner, wording)]
    ended = [source for each in written for source in wordings.sources(index, each)]
    parts = _merged_since(session, [wording]) if request.force else {}
    return [*parts.values()] or [planner.of_notes(written, ended)]


def _successor(session: Session, wording: Wording) -> Wording:
    """What it was reworded or moved to. For one that was removed, itself."""
    heirs = wordings.heirs(session.index, wording)
    return next((each for each in heirs if each.previous), wording)


def _nested(session: Session, planner: Planner, wording: Wording) -> list[Wording]:
    """The notes that the same change wrote as part of it."""
    edit = next(edit for edit in planner.edits(wording.born) if edit.file == wording.file)
    parts = _parts(session, edit.key, edit.after, wording.first_number)
    return [each for each in wordings.written_by(session.index, edit) if each.first_number in parts[1:]]


def _nested_removed(session: Session, planner: Planner, wording: Wording) -> list[Wording]:
    """It, and the notes that the same change removed as part of it."""
    edit = next(edit for edit in planner.edits(wording.died or 0) if edit.file == wording.file)
    parts = _parts(session, edit.key, edit.before, wording.last_number or 0)
    return [each for each in wordings.removed_by(session.index, edit) if each.last_number in parts]


def _parts(session: Session, key: Key, blob: str | None, number: int) -> range:
    notes = session.atlas.notes(key, session.repository.content(blob))
    return range(number, facts.parts(session.atlas, key, notes, notes[number])[-1].number + 1)


def _refusal(session: Session, conflicts: list[Conflict], since: int) -> Refused:
    first = conflicts[0]
    seq = wordings.next_change(session.index, first.key, gist(first.base or "").casefold(), since)
    where = f", in {history.short_id_at(session.index, seq)}" if seq else ""
    details: list[str] = []
    for conflict in conflicts[:_SHOWN_CONFLICTS]:
        now = "(removed)" if conflict.ours is None else conflict.ours
        if conflict.ours == conflict.base:
            now += "  (with later notes nested under it)"
        details += [f"then  {conflict.base}", f"now   {now}"]
    if len(conflicts) > _SHOWN_CONFLICTS:
        details.append(f"and {len(conflicts) - _SHOWN_CONFLICTS} more")
    what = "removed" if first.ours is None else "reworded"
    subject = (
        f"that note was {what}" if len(conflicts) == 1 else f"{len(conflicts)} of those notes were changed"
    )
    remedy = (
        "remove it as it stands now" if first.theirs is None else "put back the earlier wording all the same"
    )
    return ChangedSince(
        f"{subject} later{where}. Nothing was changed.", f"to {remedy}, add --force.", tuple(details)
    )
