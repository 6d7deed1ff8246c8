"""Which scopes and files here are which on the remote, and which stay out of sync. Never on a guess."""

import os
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Mapping
from hashlib import sha256

from memsyncd.agents.lists import slug
from memsyncd.agents.table import PROJECTS, WORKSPACE
from memsyncd.disk.read import is_present
from memsyncd.disk.rules import allowed_in
from memsyncd.engine.atlas import locate
from memsyncd.engine.keys import key_for
from memsyncd.engine.session import Session
from memsyncd.engine.sync.state import Left, Link
from memsyncd.engine.traits import traits_of
from memsyncd.errors import Refused
from memsyncd.model import Scope, within
from memsyncd.store.index import KEY_UNDER
from memsyncd.store.project_git import Project, project_of

_CLASH = "its Claude Code auto memory has the same slug as another workspace's"
_URL = re.compile(r"(?:[\w+]+://(?:[^/]*@)?([^/:]*)(?::\d*)?|(?:[^/:]*@)?([^/:]+):)/*(.*?)(?:\.git)?/*")


def normalised(url: str) -> str:
    """The same by SSH and by HTTPS, and with no user, password or port."""
    if found := _URL.fullmatch(url.strip()):
        return f"{found[1] or found[2] or ''}/{found[3]}".lower()
    return url.rstrip("/").removesuffix(".git").lower()


def _identity(scope: Scope) -> str | None:
    if scope.identity or scope.layout != WORKSPACE:
        return scope.identity or None
    project = project_of(f"{scope.root}/.")
    url = project and not project.is_worktree() and project.remote_url()
    return f"git {normalised(url)} {os.path.relpath(scope.root, project.root)}" if project and url else None


def attach(
    session: Session, links: Mapping[str, Link], filled: set[str]
) -> tuple[dict[str, str], list[Left]]:
    """The published id of each scope that syncs, and why the others that have files do not."""
    atlas, wanted, apart = session.atlas, dict[str, str](), list[Left]()
    local_and_gone = {
        s.mounts[0].inode: s.name for s in atlas.scopes.values() if s.local and s.id in atlas.absent
    }
    for scope in atlas.scopes.values():
        # The folders of memsync's own memory are made by their first file, which may come from the remote.
        is_to_be_made = scope.is_own and scope.id not in atlas.absent
        if scope.id in atlas.retired or not (is_present(scope.mounts[0]) or is_to_be_made):
            continue
        link, identity = links.get(scope.id), _identity(scope)
        if scope.local:
            apart.append(Left(scope.root, "it is tracked with --local"))
        elif not link and (was := local_and_gone.get(scope.mounts[0].inode or -1)):
            apart.append(Left(scope.root, f"it seems to be {was}, renamed, which is tracked with --local"))
        elif link and identity == f"name {link.name}" and link.root != scope.root:
            wanted[scope.id] = link.shared  # Its name was given only to say where it has moved.
        elif identity:
            wanted[scope.id] = sha256(identity.encode(errors="replace")).hexdigest()[:24]
        elif scope.id in filled:
            apart.append(Left(scope.root, f"it has no git remote of its own; name it with {_naming(scope)}"))
    claims = Counter(wanted.values())
    holders = Counter(shared for s, shared in wanted.items() if s in links and links[s].shared == shared)
    for scope_id, shared in list(wanted.items()):
        if claims[shared] > 1 and not (
            holders[shared] == 1 and scope_id in links and links[scope_id].shared == shared
        ):
            del wanted[scope_id]
            reason = (
                f"another folder here is the same project; name one with {_naming(atlas.scopes[scope_id])}"
            )
            apart.append(Left(atlas.scopes[scope_id].root, reason))
    return wanted, apart + [
        Left(root, _CLASH) for root in clashing_roots(session) if _has_auto_memory(session, root)
    ]


def _naming(scope: Scope) -> str:
    return f"memsync track {shlex.quote(scope.root)} --name {shlex.quote(scope.name)}"


def clashing_roots(session: Session) -> list[str]:
    atlas = session.atlas
    active = [s for s in atlas.scopes.values() if s.id not in atlas.retired | atlas.absent]
    roots = [scope.root for scope in active if scope.layout in PROJECTS]
    slugs = Counter(map(slug, roots))
    return [root for root in roots if slugs[slug(root)] > 1]


def _has_auto_memory(session: Session, root: str) -> bool:
    mounts = (mount for scope in session.atlas.scopes.values() for mount in scope.mounts)
    return any(mount.folder.endswith(f"/{slug(root)}") and is_present(mount) for mount in mounts)


def folded(path: str) -> str:
    """Equal for two names that some disks take for one."""
    return unicodedata.normalize("NFC", path).casefold()


class Gate:
    """Decides for one round of sync whether a file may be sent or written."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._clashing = clashing_roots(session)
        self._projects: dict[str, Project | None] = {}
        self._local = [os.path.realpath(entry.path) for entry in session.config.tracked if entry.local]
        self._opted_in = [
            os.path.realpath(entry.path) for entry in session.config.tracked if entry.sync_git_files
        ]

    def refusal(self, key: str, *, by_checkout: bool = False) -> str | None:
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
        if mount.prefix and not is_present(mount) and self._had_files(f"{scope.id}/{mount.prefix}"):
            return "its folder is gone"  # Making it again would turn the files that it had into deletions.
        if mount.prefix == "@claude/" and scope.root in self._clashing:
            return _CLASH
        if why := traits_of(session.atlas.scopes, key)[1].history_only:
            return why
        try:
            if key_for(session, path) != key or session.atlas.owners.get(real, key) != key:
                return "it is recorded here under another name"
        except Refused:
            return "it is untracked here"
        if _has_case_twin(path):
            return "this disk takes its name for that of another file"
        if by_checkout or (scope.root not in self._opted_in and self._is_in_git(real)):
            return "its project's git carries it"
        return None

    def _had_files(self, prefix: str) -> bool:
        query = f"SELECT 1 FROM files WHERE {KEY_UNDER} AND blob IS NOT NULL"
        return bool(self._session.index.value(query, (prefix.removesuffix("/"),)))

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
