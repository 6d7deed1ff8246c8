"""Finds the files that may have something to send, with their changes and whatever holds them back."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from memsyncd.errors import Refused
from memsyncd.index import catalog, unsent
from memsyncd.index.unsent import LocalEdit
from memsyncd.model import Action, Key, Origin
from memsyncd.notes.document import restyled
from memsyncd.session import Session
from memsyncd.store.sync_state import Link, Unsynced
from memsyncd.sync.gate import CARRIED, Gate
from memsyncd.sync.holds import Holds
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.pull import Pulled
from memsyncd.sync.screen import Screen

START = "start"
"""The cursor of a scope that met the remote before this machine had recorded anything."""


class FileToPush(NamedTuple):
    key: Key
    changes: list[LocalEdit]
    owed: list[LocalEdit]
    """Earlier ones, from the first that was held. Those after it count too, since they may undo it."""
    is_diverged: bool = False
    """A checkout has changed it."""
    refusal: Unsynced | None = None
    local: bytes | None = None
    published: bytes | None = None
    hold: str | None = None
    doubt: str | None = None
    """Set if some of its changes are held, while the others go out."""
    is_behind: bool = False
    """It lacks published changes."""

    @property
    def is_apart(self) -> bool:
        """Whether it must never go out as it stands, but only as its own changes."""
        return self.is_diverged or self.is_behind


class Outbox:
    def __init__(
        self, session: Session, mirror: Mirror, gate: Gate, pulled: Pulled, screen: Screen, holds: Holds
    ) -> None:
        self._session, self._mirror, self._gate = session, mirror, gate
        self._pulled, self._screen, self._holds = pulled, screen, holds

    def files(self, links: Mapping[str, Link], withheld: Mapping[Key, str]) -> list[FileToPush]:
        found = [
            file._replace(hold=file.hold or withheld.get(file.key))
            for scope, link in links.items()
            for file in self._of_scope(scope, link)
        ]
        # Other machines would lose notes that moved into a held file, if their removal went out alone.
        sources = {
            source: f"some of its notes moved to {key.path}, which is held"
            for key in (file.key for file in found if file.hold)
            for source in unsent.moved_from(
                self._session.index, key, self._mirror.blob(links[key.scope].published(key))
            )
        }
        return [file._replace(hold=file.hold or sources.get(file.key)) for file in found]

    def _of_scope(self, scope: str, link: Link) -> Iterator[FileToPush]:
        index = self._session.index
        sent, seen = (unsent.seq_of(index, cursor) for cursor in (link.upto, link.seen or link.upto))
        firsts = [unsent.seq_of(index, ids[0]) - 1 for ids in link.owed.values()]
        changed: dict[Key, list[LocalEdit]] = {Key.of(scope, path): [] for path in link.waiting}
        for key, edit in unsent.edits_after(index, scope, min([sent, *firsts])):
            if edit.seq > sent or key.path in link.owed:
                is_past = edit.seq <= sent or not (sent or link.upto == START)
                changed.setdefault(key, []).append(edit._replace(is_suspect=True) if is_past else edit)
        for key, edits in sorted(changed.items()):
            if edits and edits[-1].change.action is Action.HANDOVER:
                continue  # The file is still there, so other machines must not delete theirs.
            new, ids = [each for each in edits if each.seq > seen], set(link.owed.get(key.path, ()))
            own = [each for each in new if each.change.origin is not Origin.CHECKOUT]
            owed = [each for each in edits if each.seq <= seen and each.change.id in ids]
            if last := max((each.seq for each in new if each.change.origin is Origin.CHECKOUT), default=0):
                owed, own = [], [each for each in own if each.seq > last or self._is_harmless(key, each)]
            was_left = not link.seen and unsent.was_checked_out(index, key)
            is_diverged = bool(last) or was_left or key.path in link.diverged
            yield self._examine(FileToPush(key, own, owed, is_diverged), link)

    def _is_harmless(self, key: Key, edit: LocalEdit) -> bool:
        """A checkout ends the alerts of the changes before it, and may be how the user undid them."""
        read = self._session.repository.content
        return not edit.removes and self._screen.is_fit(key, read(edit.after), read(edit.before))

    def _examine(self, file: FileToPush, link: Link) -> FileToPush:
        session, key = self._session, file.key
        blob = self._mirror.blob(link.published(key))
        if refusal := self._gate.refusal(key):
            # A file that only its project has ever had goes out as it stands, once git no longer tracks it.
            is_diverged = file.is_diverged and bool(blob or refusal.reason != CARRIED)
            return file._replace(refusal=refusal, is_diverged=is_diverged)
        local, published = session.repository.content(catalog.blob_of(session.index, key)), None
        if not self._pulled.changes:
            local = self._pulled.files.get(key, local)  # In a preview, what came in is not in the journal.
        local = self._pulled.unwritten.get(key, local)
        with suppress(Refused):
            published = self._mirror.content(blob)
        local = local and restyled(self._screen.erase(key, local), published)
        hold, doubt = self._holds.files.get(session.atlas.path_of(key)), self._holds.touched.get(key)
        if doubt and not link.upto and published is not None:
            hold = doubt  # A file that joins has no changes to tell apart.
        if not self._mirror.is_usable(blob) and key.path in link.behind:
            hold = "the remote's version is too large, or not a plain file; remove it from the remote"
        return file._replace(
            local=local,
            published=published,
            hold=self._screen.objection(key, local, published) or hold,
            doubt=doubt,
            is_behind=key.path in link.behind and key not in self._pulled.unwritten,
        )
