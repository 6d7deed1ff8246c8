"""Undoes changes, and keeps everything written since."""

from collections.abc import Sequence
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import history, wordings
from memsyncd.index.catalog import Files
from memsyncd.index.history import FileEdit, Logged
from memsyncd.index.wordings import Wording
from memsyncd.model import Action
from memsyncd.notes.document import gist
from memsyncd.notes.format import Format, Malformed
from memsyncd.notes.note import Note, compare
from memsyncd.notes.policy import Conflict, Policy, Selection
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


class Reverted(NamedTuple):
    outcome: Outcome
    undone: list[Logged]
    later: int
    """How many later changes to those files were kept."""


def revert(session: Session, request: Request, *, dry_run: bool = False) -> Reverted:
    files = request.files
    undone = sorted(
        {part for prefix in request.changes for part in history.parts_of(session.index, prefix)}, reverse=True
    )
    wording = None
    if request.note is not None:
        wording, seq = _pick(session, request.note, files, undone)
        undone, files = [history.at_seq(session.index, seq)], Files((wording.file,))
    if any(each.change.action is Action.MOVE for each in undone):
        undone, files, wording = _whole_moves(session, undone, request.files), request.files, None
    edits = [
        (each, history.from_last_readable(session.index, edit))
        for each in undone
        for edit in history.edits_of(session.index, each.seq, files)
    ]
    if any(each.change.action is Action.HANDOVER for each in undone):
        raise Refused("that change only noted where a file is recorded now", "no file needs putting back")
    if not edits:
        raise Refused("that change did not touch that path", "memsync diff CHANGE shows what it did")

    policies = [
        Policy(
            undo=True,
            gone=wordings.plainly_removed(session.index, edit),
            force=request.force,
            theirs_first=True,
        )
        for _, edit in edits
    ]

    def plan(draft: Draft) -> None:
        conflicts = [
            (edit, conflict)
            for (each, edit), policy in zip(edits, policies, strict=True)
            for conflict in _undo(session, draft, each, edit, policy, request.removed_only, wording)
        ]
        if conflicts and not request.force:
            raise Conflicting(conflicts)
        if not draft.changed():
            what = (
                "removed no note that is still missing"
                if request.removed_only
                else "is no longer in the file"
            )
            raise Refused(
                f"there is nothing to undo: that change {what}", "memsync log shows what happened since"
            )

    since = history.count_since(session.index, undone[-1].seq, Files(tuple({edit.file for _, edit in edits})))
    try:
        outcome = session.write(plan, Action.REVERT, undoes=[each.change for each in undone], dry_run=dry_run)
    except Conflicting as error:
        raise _refusal(session, error.conflicts) from None
    return Reverted(outcome, undone, max(0, since - len(undone)))


def _whole_moves(session: Session, undone: list[Logged], files: Files) -> list[Logged]:
    """A move between scopes is two changes, and undoing only its arrival would drop the note."""
    moves = [each.seq for each in undone if each.change.action is Action.MOVE]
    halves = {seq for each in moves for seq in wordings.halves_of_move(session.index, each)}
    if any(
        history.edits_of(session.index, seq, files) != history.edits_of(session.index, seq) for seq in halves
    ):
        message = "that note was moved between files, and undoing it in one alone would lose or double it"
        raise Refused(message, "revert the whole change, with memsync revert and no --path")
    return sorted({*undone, *(history.at_seq(session.index, seq) for seq in halves)}, reverse=True)


class Conflicting(Exception):
    """Carries conflicts out of the lock, to be explained from the index."""

    def __init__(self, conflicts: list[tuple[FileEdit, Conflict]]) -> None:
        self.conflicts = conflicts


def _pick(session: Session, text: str, files: Files, among: list[Logged]) -> tuple[Wording, int]:
    """A note, and the change to it that is to be undone."""
    hint = "give more of its text, or the id of its change"
    if among:
        seqs = [each.seq for each in among]
        found = wordings.matching(session.index, text, files, wordings.touched_by(seqs))
        wording = only_one(session.index, session.atlas, text, found, "give more of its text, or --path")
        return wording, wording.died if wording.died in seqs else wording.born
    found = wordings.matching(session.index, text, files, wordings.CURRENT)
    if not found:
        # A note that was removed several times is still one note to the user.
        gone = wordings.matching(session.index, text, files, wordings.REMOVED)
        found = list({(wording.file, wording.folded): wording for wording in reversed(gone)}.values())
    if not found and (old := wordings.matching(session.index, text, files, wordings.EVER)):
        reworded = only_one(session.index, session.atlas, text, old, hint)
        change = history.short_id_at(session.index, reworded.died or reworded.born)
        hint = f"pick it by its text today or, to bring that wording back: memsync revert {change}"
        raise Refused(f"that note was reworded later, in {change}. Nothing was changed.", hint)
    wording = only_one(session.index, session.atlas, text, found, hint)
    return wording, wording.died or wording.born


def _undo(
    session: Session,
    draft: Draft,
    logged: Logged,
    edit: FileEdit,
    policy: Policy,
    removed_only: bool,
    wording: Wording | None,
) -> tuple[Conflict, ...]:
    before, after, now = (
        session.repository.content(edit.before),
        session.repository.content(edit.after),
        draft[edit.key],
    )
    form, was_there = session.atlas.format(edit.key), logged.change.action is Action.FIRST
    try:
        if wording or removed_only:
            only = _selection(form, before or b"", after or b"", wording, removed_only, logged.change.action)
            policy = policy._replace(only=only)
        if now == after and not policy.only:
            draft[edit.key] = before
            return ()
        if now == b"":
            form.notes(now)  # In some formats that is half of a write, not an empty file.
        merged = form.merge(after or b"", now or b"", before or b"", policy)
    except Malformed as error:
        path = session.atlas.shown(edit.key)
        hint = f"{error.hint}, or put back a whole version: memsync restore {path} --at CHANGE"
        raise Refused(f"a version of {path} cannot be split into notes: {error.message}", hint) from error
    gone = now is None or (before is None and not was_there and not removed_only)
    draft[edit.key] = None if gone and not merged.content.strip() else merged.content
    return merged.conflicts


def _selection(
    form: Format, before: bytes, after: bytes, wording: Wording | None, removed_only: bool, action: Action
) -> Selection | None:
    """None if what was picked is all that the change did."""
    old, new = form.notes(before), form.notes(after)
    difference, keep_frame = compare(old, new, loose=action is Action.CONFLICT), action is Action.FIRST
    pairs: list[tuple[Note | None, Note | None]] = [(note, None) for note in difference.removed]
    if not removed_only:
        pairs += [*difference.edited, *((None, note) for note in difference.added)]
    if wording:
        pairs = [
            pair for pair in pairs if any(note and note.key.casefold() == wording.folded for note in pair)
        ][:1]
        inside = {note.number for _, note in pairs if note and note in difference.added}
        for note in difference.added:
            if note.parent in inside:
                inside.add(note.number)
                pairs.append((None, note))
    total = len(difference.added) + len(difference.removed) + len(difference.edited)
    if 0 < len(pairs) == total and not keep_frame and not (removed_only and after):
        return None
    taken = {note.number for _, note in pairs if note}
    for number in () if keep_frame else tuple(taken):
        while (number := new[number].parent) >= 0 and new[number].is_frame and difference.source[number] < 0:
            taken.add(number)
    return Selection(frozenset(taken), frozenset(note.number for note, _ in pairs if note))


class ChangedSince(Refused):
    """`force` gets past it."""


def _refusal(session: Session, conflicts: list[tuple[FileEdit, Conflict]]) -> Refused:
    edit, first = conflicts[0]
    seq = wordings.next_change(session.index, edit, gist(first.base or "").casefold())
    where = f", in {history.short_id_at(session.index, seq)}" if seq else ""
    details: list[str] = []
    for _, conflict in conflicts[:_SHOWN_CONFLICTS]:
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
