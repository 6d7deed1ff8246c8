"""Undoes, in a draft, what one change did to some notes. It is a merge with the version before as theirs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import history, tracing, wordings
from memsyncd.index.catalog import Files
from memsyncd.index.history import FileEdit
from memsyncd.index.wordings import Wording
from memsyncd.model import Action, Key
from memsyncd.notes.format import Malformed
from memsyncd.notes.merge import Unmergeable, merge
from memsyncd.notes.note import Note
from memsyncd.notes.policy import Address, Conflict, Policy, Selection, Winner
from memsyncd.record.transaction import Draft
from memsyncd.session import Session


class Standing(NamedTuple):
    """A note as it was last recorded."""

    key: Key
    number: int
    folded: str


class Undo(NamedTuple):
    """All that the index has to say, because it must not be asked under the journal's lock."""

    seqs: frozenset[int]
    action: Action
    blobs: dict[Key, tuple[str | None, str | None]]
    """Each file before and after."""
    only: Selection | None
    followed: dict[Address, Standing | None]
    force: bool = False

    @property
    def keys(self) -> Iterable[Key]:
        return self.blobs

    def run(self, session: Session, draft: Draft) -> tuple[Conflict, ...]:
        read, atlas = session.repository.content, session.atlas
        before, after = ({key: read(pair[n]) for key, pair in self.blobs.items()} for n in (0, 1))
        if self.action is Action.FIRST:
            before = {
                key: b"" if content is None and after[key] is not None else content
                for key, content in before.items()
            }
        now = {key: draft[key] for key in self.blobs}
        winner = Winner.THEIRS if self.force else Winner.OURS
        policy = Policy(
            winner, undo=True, theirs_first=True, only=self.only, loose=self.action is Action.CONFLICT
        )
        try:
            if now != after:
                policy = policy._replace(followed=self._found_in(draft))
            files, conflicts = merge(atlas.format, after, now, before, policy)
        except Unmergeable as error:
            path = atlas.shown(error.key)
            hint = f"{error.hint}, or put back a whole version: memsync restore {path} --at CHANGE"
            raise Refused(f"a version of {path} cannot be split into notes: {error.message}", hint) from error
        # A file that gains is replaced first, so that a crash can double a note that moves, but not drop it.
        for key, content in files.items():
            draft[key] = content
            if len(content or b"") < len(now[key] or b""):
                draft.replace_last(key)
        return conflicts

    def _found_in(self, draft: Draft) -> dict[Address, Address | None]:
        """A note that is no longer as it was last recorded is left to the matcher."""
        notes_of = cache(lambda key: _notes(draft, key))
        found: dict[Address, Address | None] = {}
        for address, standing in self.followed.items():
            if standing is None:
                found[address] = None
                continue
            if standing.key not in self.blobs:
                continue
            there = notes_of(standing.key)[standing.number : standing.number + 1]
            if there and there[0].words.casefold() == standing.folded:
                found[address] = standing.key, standing.number
        return found


def _notes(draft: Draft, key: Key) -> list[Note]:
    with suppress(Malformed):
        return draft.notes(key)
    return []


class Planner:
    """Works out undos from the index."""

    def __init__(self, session: Session, reaches: Callable[[Key], bool], undone: set[int]) -> None:
        """`undone` has the changes that are undone together, whose effects no longer count."""
        self._index, self._reaches, self._undone = session.index, reaches, undone
        self._retired = session.atlas.retired | session.atlas.absent
        self._path_of = cache(session.atlas.path_of)
        self._numbers = cache(partial(wordings.numbers_now, session.index))

    def edits(self, seq: int) -> list[FileEdit]:
        found = history.edits_of(self._index, seq)
        return [history.from_last_readable(self._index, edit) for edit in found if self._reaches(edit.key)]

    def undo(
        self,
        edits: Sequence[FileEdit],
        only: Selection | None,
        written: Iterable[Wording],
        ignored: Iterable[Wording] = (),
    ) -> Undo:
        """`written` are the notes of the later version that are to be followed to where they are now."""
        seq = max(edit.seq for edit in edits)
        blobs = {edit.key: (edit.before, edit.after) for edit in edits}
        followed: dict[Address, Standing | None] = {}
        # A note that comes back goes to its section, which may have moved to another file.
        others = dict(
            each for e in edits if e.removed for each in wordings.destinations(self._index, e.file, seq)
        )
        for wording in written:
            later = tracing.descendants(self._index, wording) if wording.died else [wording]
            later = [
                each for each in later if self._reaches(each.key) and each.key.scope not in self._retired
            ]
            others |= {each.key: each.file for each in later}
            if not any(each.died in self._undone for each in later):
                now = next((each for each in later if each.died is None), None)
                standing = now and Standing(now.key, self._numbers(now.file)[now.id], now.folded)
                followed[address_of(wording)] = standing
        for key, file in others.items():
            # A file that has passed to another scope has two keys, and takes part under the earlier.
            is_new = self._path_of(key) not in map(self._path_of, blobs)
            if is_new and self._reaches(key) and key.scope not in self._retired:
                then = history.state_at(self._index, seq, Files((file,)))
                blobs[key] = (blob := then[0].after if then else None, blob)
        followed |= dict.fromkeys(map(address_of, ignored))
        return Undo(
            frozenset(edit.seq for edit in edits),
            history.at_seq(self._index, seq).change.action,
            blobs,
            only,
            followed,
        )

    def of_notes(self, written: Sequence[Wording], ended: Sequence[Wording]) -> Undo:
        """Undoes only the step from the wordings `ended` to those `written`, in one change or in two."""
        steps = {(each.born, each.key) for each in written} | {(each.died or 0, each.key) for each in ended}
        edits = [
            edit
            for seq in sorted({seq for seq, _ in steps})
            for edit in self.edits(seq)
            if (seq, edit.key) in steps
        ]
        if len(edits) < len(steps):
            raise Refused(
                "that note was moved to or from a file that is out of reach", "ask the user to undo it"
            )
        earlier = frozenset((each.key, each.last_number or 0) for each in ended)
        return self.undo(edits, Selection(frozenset(map(address_of, written)), earlier), written)

    def of_step(self, wording: Wording) -> Undo:
        """Undoes the rewording, move, merge or split that wrote it."""
        ended = wordings.sources(self._index, wording)
        pieces = (each for source in ended for each in wordings.heirs(self._index, source))
        return self.of_notes(list(dict.fromkeys([wording, *pieces])), ended)


def address_of(wording: Wording) -> Address:
    return wording.key, wording.first_number
