"""Which files may be sent or written."""

import os
import unicodedata

from memsyncd.agents.table import BY_SLUG
from memsyncd.disk.read import is_present
from memsyncd.disk.rules import allowed_in
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.model import Key, locate, within
from memsyncd.session import Session
from memsyncd.store.project_git import Project, project_of
from memsyncd.sync.scopes import clash, clashing_roots


def folded(path: str) -> str:
    """Equal for two names that some disks take for one."""
    return unicodedata.normalize("NFC", path).casefold()


class Gate:
    """Decides for one round of sync whether a file may be sent or written."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._clashing = clashing_roots(session.atlas)
        self._projects: dict[str, Project | None] = {}
        self._local = [os.path.realpath(entry.path) for entry in session.config.tracked if entry.local]
        self._opted_in = [
            os.path.realpath(entry.path) for entry in session.config.tracked if entry.sync_git_files
        ]

    def refusal(self, key: Key, *, by_checkout: bool = False) -> str | None:
        session, found = self._session, locate(self._session.atlas.scopes, key)
        if not found or not _is_plain(found[2]) or (found[2].startswith("@") and not found[1].prefix):
            return "it has no place on this machine"
        (scope, mount, relative), path = found, session.atlas.path_of(key)
        allowed, real = allowed_in(scope, mount, session.config), os.path.realpath(path)
        if not allowed.allows(relative) or real == os.path.realpath(session.places.config):
            return "it is not a memory file here"
        if not allowed.allows(relative, nested=False) and not os.path.isdir(os.path.dirname(path)):
            return "its folder is not on this machine"
        if any(within(each, folder) for folder in self._local for each in (path, real, scope.root)):
            return "it is tracked with --local"
        if (
            mount.prefix
            and not is_present(mount)
            and any(file.blob for file in catalog.under(session.index, f"{scope.id}/{mount.prefix[:-1]}"))
        ):
            return "its folder is gone"  # Making it again would turn the files that it had into deletions.
        if mount.prefix in BY_SLUG and scope.root in self._clashing:
            return clash(mount.prefix)
        if why := session.atlas.traits(key)[1].history_only:
            return why
        try:
            if session.key_for(path) != key or session.atlas.owners.get(real, key) != key:
                return "it is recorded here under another name"
        except Refused:
            return "it is untracked here"
        if _has_case_twin(path):
            return "this disk takes its name for that of another file"
        if by_checkout or (scope.root not in self._opted_in and self._is_in_git(real)):
            return "its project's git carries it"
        return None

    def _is_in_git(self, real: str) -> bool:
        folder = os.path.dirname(real)
        if folder not in self._projects:
            self._projects[folder] = project_of(real)
        project = self._projects[folder]
        return bool(project and project.tracks(real))


def _is_plain(relative: str) -> bool:
    parts = relative.split("/")
    short = len(os.fsencode(relative)) < 1024 and all(len(os.fsencode(part)) < 256 for part in parts)
    return short and "\0" not in relative and {"", ".", "..", ".git"}.isdisjoint(parts)


def _has_case_twin(path: str) -> bool:
    folder, name = os.path.split(path)
    ignores_case = os.path.lexists(path) and os.path.lexists(f"{folder}/{name.swapcase()}")
    return ignores_case and unicodedata.normalize("NFC", name) not in {
        unicodedata.normalize("NFC", n) for n in os.listdir(folder)
    }
