"""Which scope here is which on the remote. It never guesses."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping
from hashlib import sha256

from memsyncd.agents.lists import slug
from memsyncd.agents.table import BY_SLUG, PROJECTS, WORKSPACE, annex_layout
from memsyncd.disk.read import is_present
from memsyncd.model import Scope
from memsyncd.store.project_git import project_of
from memsyncd.store.sync_state import Link, Unsynced
from memsyncd.workspace.atlas import Atlas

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
    atlas: Atlas, links: Mapping[str, Link], filled: set[str]
) -> tuple[dict[str, str], list[Unsynced]]:
    """The published id of each scope that syncs, and why the others that have files do not."""
    wanted, excluded = dict[str, str](), list[Unsynced]()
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
            excluded.append(Unsynced(scope.root, "it is tracked with --local"))
        elif not link and (was := local_and_gone.get(scope.mounts[0].inode or -1)):
            excluded.append(
                Unsynced(scope.root, f"it seems to be {was}, renamed, which is tracked with --local")
            )
        elif link and identity == f"name {link.name}" and link.root != scope.root:
            wanted[scope.id] = link.shared  # Its name was given only to say where it has moved.
        elif identity:
            wanted[scope.id] = sha256(identity.encode(errors="replace")).hexdigest()[:24]
        elif scope.id in filled:
            excluded.append(
                Unsynced(scope.root, f"it has no git remote of its own; name it with {_naming(scope)}")
            )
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
            excluded.append(Unsynced(atlas.scopes[scope_id].root, reason))
    annexes = [
        (prefix, mount)
        for prefix, agent in BY_SLUG.items()
        for scope in atlas.scopes.values()
        for mount in scope.mounts
        if mount.layout == annex_layout(agent)
    ]
    for root in clashing_roots(atlas):
        excluded += [
            Unsynced(root, clash(prefix))
            for prefix, m in annexes
            if m.folder.endswith(f"/{slug(root)}") and is_present(m)
        ]
    return wanted, excluded


def _naming(scope: Scope) -> str:
    return f"memsync track {shlex.quote(scope.root)} --name {shlex.quote(scope.name)}"


def clash(prefix: str) -> str:
    return f"its {BY_SLUG[prefix].title} auto memory has the same slug as another workspace's"


def clashing_roots(atlas: Atlas) -> list[str]:
    roots = [
        scope.root for scope in atlas.active if scope.layout in PROJECTS and scope.id not in atlas.absent
    ]
    slugs = Counter(map(slug, roots))
    return [root for root in roots if slugs[slug(root)] > 1]
