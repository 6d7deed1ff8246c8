"""Decides what goes out, and writes it as commits on the published tip."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import dropwhile, groupby

from memsyncd.index import catalog, unsent
from memsyncd.index.unsent import LocalEdit
from memsyncd.model import Action, Change, Key, Origin
from memsyncd.notes.document import plain
from memsyncd.notes.merge import Unmergeable
from memsyncd.notes.policy import Policy
from memsyncd.session import Session
from memsyncd.store import layout
from memsyncd.store.sync_state import Link, Unsynced
from memsyncd.sync.gate import Gate
from memsyncd.sync.holds import holds
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.outbox import START, FileToPush, Outbox
from memsyncd.sync.pull import Pulled
from memsyncd.sync.rebase import Patch, Rebase
from memsyncd.sync.screen import Screen

_DIVERGED = "a git checkout has changed it here, and only what is written since goes out"
_UNMERGEABLE = "its changes cannot be merged into the published version; correct it with memsync edit"

Replayed = tuple[float, Change, bytes | None]


@dataclass
class PlannedCommit:
    """One commit to publish. Its files are by local key."""

    change: Change
    files: dict[Key, bytes | None] = field(default_factory=dict)


class Push:
    def __init__(
        self,
        session: Session,
        mirror: Mirror,
        links: dict[str, Link],
        gate: Gate,
        pulled: Pulled,
        withheld: Mapping[Key, str],
    ) -> None:
        """Makes the plan. `withheld` has further files to hold, each with its reason."""
        self._session, self._mirror, self._links, self._pulled = session, mirror, links, pulled
        self._screen, self._unmergeable = Screen(session, gate, mirror, links), set[Key]()
        self._parcels: dict[tuple[float, str], PlannedCommit] = {}
        self._staying: defaultdict[str, dict[str, bool]] = defaultdict(dict)
        self._owed: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        self._diverged: defaultdict[str, set[str]] = defaultdict(set)
        self.held: list[Unsynced] = []
        self.unsynced: list[Unsynced] = []
        self.incomplete: dict[Key, str | None] = {}
        """The blob of each file that has sent all its changes, and may lack notes since a checkout."""
        index = session.index
        # One view of the index, or a hold could be lifted by a change that is not among those sent.
        with index.snapshot():
            self._upto, self._holds = unsent.last_local_change(index) or START, holds(session)
            files = Outbox(session, mirror, gate, pulled, self._screen, self._holds).files(links, withheld)
            for scope, group in groupby(files, lambda file: file.key.scope):
                self._plan_scope(scope, list(group))

    @property
    def parcels(self) -> list[PlannedCommit]:
        return [self._parcels[place] for place in sorted(self._parcels)]

    @property
    def files(self) -> dict[Key, bytes | None]:
        return {key: content for parcel in self.parcels for key, content in parcel.files.items()}

    def _plan_scope(self, scope: str, files: list[FileToPush]) -> None:
        link = self._links[scope]
        free = [file for file in files if not (file.hold or file.refusal)]
        unpublished = ((file, self._unpublished(file, link)) for file in free)
        replayed = self._replayed(
            scope, [f._replace(changes=own) for f, own in unpublished if own is not None]
        )
        for file in files:
            if file.refusal:
                self._keep(file, [] if file.refusal.by_design else file.owed + file.changes)
                self.unsynced += [file.refusal] if os.path.lexists(file.refusal.path) else []
                continue
            erase = self._screen.erase
            steps = [(*step[:2], step[2] and erase(file.key, step[2])) for step in replayed.get(file.key, [])]
            goal = self._goal(file, steps) if file.hold or file.doubt or file.is_apart else file.local
            if file.key in self._pulled.unwritten:
                self._keep(file, [])
            if not self._lead_to(goal, file, steps):
                steps = [(float("inf"), self._squash(scope, link), goal)]
            steps[-1], before = (*steps[-1][:2], goal), file.published
            for position, change, content in steps:
                if plain(content) != plain(before):
                    self._parcels.setdefault((position, scope), PlannedCommit(change)).files[file.key] = (
                        content
                    )
                before = content

    def _goal(self, file: FileToPush, steps: list[Replayed]) -> bytes | None:
        """What is published of a file that cannot go out as it stands."""
        key, path, screen = file.key, self._session.atlas.path_of(file.key), self._screen
        goal = steps[-1][2] if steps else file.published
        hold = file.hold or (_UNMERGEABLE if key in self._unmergeable else None)
        if steps and not hold:
            is_unfit = file.doubt and not screen.is_fit(key, goal, file.published)
            hold = file.doubt if is_unfit else screen.objection(key, goal, file.published)
        goal = file.published if hold else goal
        differs = plain(goal) != plain(file.local)
        owed = list(dropwhile(lambda e: not (hold or e.seq in self._holds.changes), file.owed + file.changes))
        self._keep(file._replace(is_diverged=file.is_diverged and differs), owed if differs else [])
        if differs and (reason := hold or file.doubt):
            self.held.append(Unsynced(path, reason))
        elif differs and file.is_diverged:
            self.unsynced.append(Unsynced(path, _DIVERGED, by_design=True))
            self.incomplete[key] = catalog.blob_of(self._session.index, key)
        return goal

    def _keep(self, file: FileToPush, owed: list[LocalEdit]) -> None:
        """For the next round to look at again."""
        scope, path = file.key.scope, file.key.path
        self._staying[scope][path] = True
        if owed:
            self._owed[scope][path] = [each.change.id for each in owed]
        if file.is_diverged:
            self._diverged[scope].add(path)

    def _unpublished(self, file: FileToPush, link: Link) -> list[LocalEdit] | None:
        """Its changes that the remote lacks and may have, or None if the file must go out as it stands."""
        changes, ids = file.changes, [each.change.id for each in file.changes]
        ours = self._pulled.ours.get(file.key, set())
        if known := ours.intersection(ids):
            changes = changes[max(map(ids.index, known)) + 1 :]
        if file.doubt and (link.upto or file.is_apart):
            return [each for each in changes if each.seq not in self._holds.changes]
        if file.is_apart:
            return file.owed + changes
        is_plain = link.upto and ours == known and not link.waiting.get(file.key.path)
        return changes if is_plain and not any(each.is_suspect for each in changes) else None

    def _lead_to(self, goal: bytes | None, file: FileToPush, steps: list[Replayed]) -> bool:
        """Other machines merge every step, so a replay that strays from the file would mislead them."""
        if not steps or _words(steps[-1][2]) != _words(goal):
            return False
        if file.doubt and any(change.action is Action.CONFLICT for _, change, _ in steps):
            return False  # It only collides with what is held.
        if file.is_apart and file.owed:
            return False
        if (file.doubt or file.is_apart) and any(
            each.is_suspect and each.seq not in self._holds.changes for each in file.changes
        ):
            return False
        return all(self._screen.is_fit(file.key, content, file.published) for *_, content in steps[:-1])

    def _replayed(self, scope: str, files: list[FileToPush]) -> dict[Key, list[Replayed]]:
        """Each change as it looks on the published tip."""
        session, patches = self._session, dict[int, Patch]()
        for file in files:
            for seq, change, before, after, *_ in file.changes:
                patches.setdefault(seq, Patch(seq, change, {})).blobs[file.key] = before, after
        if not patches:
            return {}
        read, first = session.repository.content, min(patches)
        base = {file.key: read(unsent.blob_before(session.index, file.key, first)) for file in files}
        policy = Policy(
            theirs_first=True,
            forgotten=(unsent.forgotten_after(session.index, scope, first - 1), frozenset()),
        )
        published = {file.key: file.published for file in files}
        rebase = Rebase(
            session.atlas.format, read, base, published, policy, session.config.machine, is_push=True
        )
        found: defaultdict[Key, list[Replayed]] = defaultdict(list)
        try:
            for position, change, contents in rebase.run([patches[seq] for seq in sorted(patches)]):
                for key, content in contents.items():
                    found[key].append((position, change, content))
        except Unmergeable as error:
            self._unmergeable.add(error.key)
            return self._replayed(scope, [file for file in files if file.key != error.key])
        return found

    def _squash(self, scope: str, link: Link) -> Change:
        return Change.new(
            self._session.config.machine, Origin.SYNC, scope, Action.MERGE if link.upto else Action.FIRST
        )

    def commit(self) -> str | None:
        """The new tip, or None if there is nothing to send."""
        tip, witness = self._mirror.tip, f"Witness: {layout.read_ref(self._session.places.repository)}\n"
        for parcel in self.parcels:
            link = self._links[next(iter(parcel.files)).scope]
            files = {link.published(key): content for key, content in parcel.files.items()}
            renames = {
                link.published(key): link.published(new)
                for key, content in parcel.files.items()
                if content is None and (new := self._new_name(key))
            }
            tip = self._mirror.write(tip, parcel.change._replace(scope=link.shared), files, witness, renames)
        return tip if self._parcels else None

    def _new_name(self, key: Key) -> Key | None:
        """A name that the remote is not to have stays out of the trailer too."""
        new = unsent.renamed_to(self._session.index, key)
        is_sent = any(new in parcel.files for parcel in self._parcels.values())
        return new if new and (is_sent or self._mirror.blob(self._links[key.scope].published(new))) else None

    def mark_pushed(self) -> None:
        """Once the remote has all that was planned."""
        for scope, link in self._links.items():
            link.upto = link.seen = self._upto
            link.waiting, link.owed = self._staying[scope], self._owed[scope]
            link.diverged = frozenset(self._diverged[scope])
            if self._parcels:
                link.at = self.parcels[-1].change.id


def _words(content: bytes | None) -> list[bytes]:
    return sorted((plain(content) or b"").split())
