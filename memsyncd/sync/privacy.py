"""What `--local` covers. Privacy belongs to a project, so it holds in every clone of it."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from memsyncd.agents.lists import slug
from memsyncd.agents.table import has_fixed_place
from memsyncd.disk.projects import Checkout, project_at
from memsyncd.model import within
from memsyncd.session import Session
from memsyncd.store import sync_state
from memsyncd.store.project_git import first_commit
from memsyncd.store.state import StateFile
from memsyncd.store.sync_state import Project
from memsyncd.sync.identity import normalised, project_of


class LocalPart(NamedTuple):
    """A place in a project that is tracked with --local."""

    root: str
    relative: str
    project: Project | None
    first_commit: str


LOCAL_PARTS = StateFile("local.json", dict[str, LocalPart], durable=True)
"""By path. It outlives that folder, whose project may be cloned again."""


def _remember(session: Session) -> list[LocalPart]:
    places, chosen = session.places, _chosen(session)
    known = LOCAL_PARTS.load(places) or {}
    paths = {*chosen, *known, *(scope.root for scope in session.atlas.active)}
    found = {}
    for path in sorted(path for path in paths if any(within(path, each) for each in chosen)):
        old = known.get(path)
        if os.path.lexists(path) and (checkout := project_at(path, places.home)):
            project = project_of(checkout, places.home, old.project if old else None)
            first = project.first_commit if project else first_commit(checkout)
            if old and old.first_commit not in ("", first):
                found[f"{path}/{old.first_commit}"] = old  # Its project has moved, and is still private.
            found[path] = LocalPart(checkout.main_root, path[len(checkout.root) :], project, first)
        elif old:
            found[path] = old
    if found != known:
        LOCAL_PARTS.save(places, found)
    return list(found.values())


def _chosen(session: Session) -> list[str]:
    return [os.path.realpath(entry.path) for entry in session.config.tracked if entry.local]


def local_paths(session: Session) -> list[str]:
    """Those that the user chose, and the same places in the other clones and worktrees of their projects."""
    return list(dict.fromkeys([*_chosen(session), *_in_other_clones(session, _remember(session))]))


def _in_other_clones(session: Session, parts: list[LocalPart]) -> Iterator[str]:
    home, links = session.places.home, sync_state.links(session.places) if parts else {}
    for scope in session.atlas.active if parts else ():
        if not has_fixed_place(scope.layout) and (checkout := project_at(scope.root, home)):
            link = links.get(scope.id)
            project = project_of(checkout, home, link.project if link else None)
            for part in parts:
                if _is_clone(checkout, project, part, is_published=bool(link and link.described)):
                    worktrees = (mount.folder for mount in scope.mounts if mount.is_worktree)
                    yield from (root + part.relative for root in (checkout.root, *worktrees))


def _is_clone(checkout: Checkout, project: Project | None, part: LocalPart, *, is_published: bool) -> bool:
    """Projects from one template share a first commit, so that alone stops none that syncs already."""
    names = {normalised(part.root), *(part.project.names if part.project else ())}
    if checkout.main_root == part.root or (project and not names.isdisjoint(project.names)):
        return True
    first = "" if is_published else project.first_commit if project else first_commit(checkout)
    return "" != first == part.first_commit


def mentions(session: Session, local: list[str]) -> re.Pattern[bytes] | None:
    """Finds the path of a local folder. That of the home folder or of an agent's own tells nothing."""
    places = session.places
    agents = {scope.root for scope in session.atlas.scopes.values() if has_fixed_place(scope.layout)}
    written = [entry.path for entry in session.config.tracked if entry.local]
    folders = [p for p in {*local, *written} - agents if not (os.path.isfile(p) or within(places.home, p))]
    spellings = {
        spelling
        for folder in folders
        for short in [places.shorten(folder)]
        for spelling in (folder, slug(folder), short, short.replace("~", "$HOME", 1))
    }
    either = b"|".join(re.escape(os.fsencode(each)) for each in sorted(spellings))
    return re.compile(rb"(?:%s)(?![\w-]|\.\w)" % either) if either else None
