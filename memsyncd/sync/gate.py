"""Which files may be sent or written."""

import os
import shlex
import unicodedata
from collections import Counter

from memsyncd.agents.lists import slug
from memsyncd.agents.table import BY_SLUG, PROJECTS
from memsyncd.disk.projects import checkout_at
from memsyncd.disk.read import is_present
from memsyncd.disk.rules import allowed_in
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.model import Key, Mount, Scope, locate, within
from memsyncd.session import Session
from memsyncd.store import project_git
from memsyncd.store.sync_state import Unsynced
from memsyncd.sync.privacy import local_paths
from memsyncd.workspace.atlas import Atlas

LOCAL = "it is tracked with --local"
CARRIED = "its project's git carries it"


def folded(path: str) -> str:
    """Equal for two names that some disks take for one."""
    return unicodedata.normalize("NFC", path).casefold()


class Gate:
    """Decides for one round of sync whether a file may be sent or written."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._clashing = clashing_roots(session.atlas)
        self.local = local_paths(session)
        self._opted_in = [
            os.path.realpath(entry.path) for entry in session.config.tracked if entry.sync_git_files
        ]

    def is_local(self, *paths: str) -> bool:
        return any(within(path, folder) for folder in self.local for path in paths)

    def has_notes_to_send(self, scope: Scope) -> bool:
        refusals = map(self.refusal, catalog.filled_files(self._session.index, scope))
        return any(not (refusal and refusal.by_design) for refusal in refusals)

    def refusal(self, key: Key) -> Unsynced | None:
        atlas, found = self._session.atlas, locate(self._session.atlas.scopes, key)
        path = atlas.path_of(key)
        if not found or not is_plain(found[2]) or (found[2].startswith("@") and not found[1].prefix):
            return Unsynced(path, "it has no place on this machine", by_design=True)
        if why := self._by_design(key, *found):
            return Unsynced(path, why, by_design=True)
        return Unsynced(path, why) if (why := self._obstacle(key, *found)) else None

    def _by_design(self, key: Key, scope: Scope, mount: Mount, relative: str) -> str | None:
        session, path = self._session, self._session.atlas.path_of(key)
        allowed, real = allowed_in(scope, mount, session.config), os.path.realpath(path)
        if mount.is_worktree:
            return "it is a worktree's own copy"
        if not allowed.allows(relative, nested=False) and not os.path.isdir(os.path.dirname(path)):
            return "its folder is not on this machine"
        if not allowed.allows(relative) or real == os.path.realpath(session.places.config):
            return "it is not a memory file here"
        if self.is_local(path, real, scope.root):
            return LOCAL
        if why := session.atlas.traits(key)[1].history_only:
            return why
        try:
            if session.key_for(path) != key or session.atlas.owners.get(real, key) != key:
                return "it is recorded here under another name"
        except Refused:
            return "it is untracked here"
        return CARRIED if scope.root not in self._opted_in and _is_carried(real) else None

    def _obstacle(self, key: Key, scope: Scope, mount: Mount, _: str) -> str | None:
        is_gone, folder = mount.prefix and not is_present(mount), f"{scope.id}/{mount.prefix[:-1]}"
        if is_gone and any(file.blob for file in catalog.under(self._session.index, folder)):
            # Making it again would turn the files that it had into deletions.
            return f"its folder is gone; run memsync restore {shlex.quote(mount.folder)} --at now"
        if mount.prefix in BY_SLUG and scope.root in self._clashing:
            return clash(mount.prefix)
        if _has_case_twin(self._session.atlas.path_of(key)):
            return "this disk takes its name for that of another file; rename one where both exist"
        return None


def _is_carried(real: str) -> bool:
    checkout = checkout_at(os.path.dirname(real))
    return bool(checkout and project_git.is_tracked(real) and project_git.remotes(checkout))


def is_plain(relative: str) -> bool:
    parts = relative.split("/")
    short = len(os.fsencode(relative)) < 1024 and all(len(os.fsencode(part)) < 256 for part in parts)
    return short and "\0" not in relative and {"", ".", "..", ".git"}.isdisjoint(parts)


def _has_case_twin(path: str) -> bool:
    folder, name = os.path.split(path)
    ignores_case = os.path.lexists(path) and os.path.lexists(f"{folder}/{name.swapcase()}")
    return ignores_case and unicodedata.normalize("NFC", name) not in {
        unicodedata.normalize("NFC", n) for n in os.listdir(folder)
    }


def clash(prefix: str) -> str:
    return (
        f"its {BY_SLUG[prefix].title} auto memory has the same slug as another workspace's; rename one folder"
    )


def clashing_roots(atlas: Atlas) -> list[str]:
    roots = [
        scope.root for scope in atlas.active if scope.layout in PROJECTS and scope.id not in atlas.absent
    ]
    slugs = Counter(map(slug, roots))
    return [root for root in roots if slugs[slug(root)] > 1]
