"""Which scope here is which on the remote. It never guesses."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256

from memsyncd.agents.lists import slug
from memsyncd.agents.table import BY_SLUG, WORKSPACE, annex_layout
from memsyncd.disk.projects import Checkout, checkout_at
from memsyncd.disk.read import is_present
from memsyncd.model import NAMED, Scope
from memsyncd.store.project_git import is_shallow
from memsyncd.store.sync_state import Link, Project, Unsynced
from memsyncd.sync import directory
from memsyncd.sync.gate import LOCAL, Gate, clash, clashing_roots
from memsyncd.sync.identity import owners, project_of
from memsyncd.sync.mirror import Mirror
from memsyncd.workspace.atlas import Atlas


@dataclass
class Attached:
    links: dict[str, Link] = field(default_factory=dict)
    """For each scope that syncs."""
    unsynced: list[Unsynced] = field(default_factory=list)
    """Why the others that have files do not."""
    here: set[str] = field(default_factory=set)
    """The published ids that have a folder on this machine."""
    private: set[str] = field(default_factory=set)
    """Those of them that are local."""
    waiting: dict[str, Link] = field(default_factory=dict)
    """For each project that the user has still to let out."""


class Matcher:
    def __init__(self, atlas: Atlas, gate: Gate, mirror: Mirror, stored: Mapping[str, Link]) -> None:
        self._atlas, self._gate, self._stored = atlas, gate, stored
        self._listed, self._published = directory.read(mirror), mirror.scopes(mirror.tip)
        self._withdrawn, self._setup = directory.withdrawn(mirror), mirror.setup

    def attach(self, filled: set[str], *, any_owner: bool = False) -> Attached:
        atlas, found, left = self._atlas, Attached(), dict[str, Unsynced]()
        for scope in atlas.active:
            # A folder of memsync's own is made by its first file, which may come from the remote.
            is_here = is_present(scope.mounts[0]) or (scope.is_own and scope.id not in atlas.absent)
            result, private = self._link(scope) if is_here else None, self._why_private(scope)
            link = result if isinstance(result, Link) else self._stored.get(scope.id)
            ids = {link.shared, *link.aliases} if link else set()
            found.private |= ids if private else set()
            if not result:
                continue
            found.here |= ids
            if private:
                found.unsynced.append(Unsynced(scope.place, private, by_design=True))
            elif isinstance(result, Unsynced):
                left[scope.id] = result
            elif why := self._why_waiting(scope, result, any_owner):
                found.waiting[scope.id], left[scope.id] = result, Unsynced(scope.place, why)
            else:
                found.links[scope.id] = result
        for scope in self._second_clones(found.links):
            del found.links[scope.id]
            reason = f"another folder here is the same project; name this one with {_naming(scope)}"
            left[scope.id] = Unsynced(scope.place, reason)
        for scope_id, each in left.items():
            is_cut_off = scope_id in self._stored and scope_id not in found.waiting
            if is_cut_off or scope_id in filled:
                is_due = is_cut_off or self._gate.has_notes_to_send(atlas.scopes[scope_id])
                found.unsynced.append(each if is_due else each._replace(by_design=True))
        found.unsynced += _clashes(atlas)
        return found

    def _why_waiting(self, scope: Scope, link: Link, any_owner: bool) -> str | None:
        if link.shared in self._published or link.shared in self._setup.added:
            return None
        named = owners(link.project) if link.project and not scope.identity else []
        if link.shared in self._withdrawn:
            why = "another machine has taken it off the remote"
        elif named and not any_owner and set(named).isdisjoint(self._setup.owners):
            why = f"it belongs to {named[-1]}, and waits for your yes"
        else:
            return None
        path = shlex.quote(scope.root)
        return (
            f"{why}; to let it out: memsync sync --add {path}; to keep it here: memsync track {path} --local"
        )

    def has_another_remote(self, scope: Scope) -> bool:
        return scope.id in self._stored and isinstance(self._link(scope), Unsynced)

    def _why_private(self, scope: Scope) -> str | None:
        if scope.local or self._gate.is_local(scope.root):
            return LOCAL
        gone = map(self._atlas.scopes.__getitem__, () if scope.id in self._stored else self._atlas.absent)
        was = next((s for s in gone if s.local and 0 != s.mounts[0].inode == scope.mounts[0].inode), None)
        return (
            f"it seems to be {was.name}, renamed, which is tracked with --local"
            if was and was != scope
            else None
        )

    def _link(self, scope: Scope) -> Link | Unsynced:
        old, checkout = self._stored.get(scope.id), _checkout_of(scope)
        project = checkout and project_of(checkout, self._atlas.places.home, old.project if old else None)
        by_remote = _ids(scope, checkout, project)
        given = (_id(scope.identity),) if scope.identity else ()
        if old and given and given[0] in (old.shared, *old.aliases):
            link = replace(old, aliases=old.aliases or given)
        elif old and scope.identity == NAMED + old.name:  # The user has said that it is still the same scope.
            link = _known_as(old, given + by_remote)
        elif given or (project and not old):
            link = Link("", "", scope.root, aliases=given or by_remote)
        elif not (old and project):
            return Unsynced(
                scope.place, f"it has no git remote to be known by; name it with {_naming(scope)}", not old
            )
        elif self._is_same(old, project, by_remote):
            link = _known_as(old, by_remote)
        else:
            reason = (
                f"its git remote is now {project.url}; if it is the same project, run {_naming(scope)},"
                f" and if it is another, run memsync sync --add {shlex.quote(scope.root)}"
            )
            return Unsynced(scope.place, reason)
        link.name, link.project = scope.name, project
        if not (shared := self._shared_id(link, bool(checkout and is_shallow(checkout)))):
            return Unsynced(
                scope.place, "its remote was once another project's, so it syncs after its first commit"
            )
        if shared == link.shared:
            return link
        return Link(shared, scope.name, scope.root, project=project, aliases=link.aliases, former=link.former)

    def _is_same(self, link: Link, now: Project, ids: tuple[str, ...]) -> bool:
        was, listing = link.project, self._listed.get(link.shared)
        if was and not set(was.names).isdisjoint(now.names):
            return True
        if was and was.first_commit and now.first_commit:
            if was.first_commit != now.first_commit:
                return False
            if not set(owners(was)).isdisjoint(owners(now)):
                return True
        return not set(ids).isdisjoint(listing.aliases if listing else (link.shared,))

    def _shared_id(self, link: Link, is_shallow: bool) -> str | None:
        """If machines have published one project under several ids, all go over to the earliest."""
        ids, first = set(link.aliases), link.project.first_commit if link.project else ""
        for listing in self._listed.values():
            if listing.id == link.shared or not ids.isdisjoint(listing.aliases):
                return listing.id
            # A name that a rename has freed may have gone to a new repository.
            if not ids.isdisjoint(listing.former) and (is_shallow or "" != first == listing.first_commit):
                return listing.id
        unlisted = (each for each in link.aliases if each in self._published and each not in self._listed)
        if (shared := link.shared or next(unlisted, link.aliases[0])) not in self._listed:
            return shared
        return _id(f"{shared} {first}") if first or not link.project else None

    def _second_clones(self, links: Mapping[str, Link]) -> list[Scope]:
        """Of several folders that are one scope on the remote, the one that has synced before goes on."""
        held = {s for s, link in links.items() if s in self._stored and self._stored[s].shared == link.shared}
        claims, holders = (Counter(links[s].shared for s in scopes) for scopes in (links, held))
        return [
            self._atlas.scopes[scope]
            for scope, link in links.items()
            if claims[link.shared] > 1 and not (scope in held and holders[link.shared] == 1)
        ]


def _checkout_of(scope: Scope) -> Checkout | None:
    checkout = checkout_at(scope.root) if scope.layout == WORKSPACE else None
    return checkout if checkout and checkout.main_root == checkout.root else None


def _id(identity: str) -> str:
    return sha256(identity.encode(errors="replace")).hexdigest()[:24]


def _ids(scope: Scope, checkout: Checkout | None, project: Project | None) -> tuple[str, ...]:
    if not (checkout and project):
        return ()
    return tuple(_id(f"git {name} {os.path.relpath(scope.root, checkout.root)}") for name in project.names)


def _known_as(link: Link, aliases: tuple[str, ...]) -> Link:
    is_renamed = set(link.aliases).isdisjoint(aliases)
    former = {*link.former, *(link.aliases if is_renamed else ())}.difference(aliases)
    return replace(link, aliases=aliases, former=tuple(sorted(former)))


def _naming(scope: Scope) -> str:
    return f"memsync track {shlex.quote(scope.place)} --name {shlex.quote(scope.name)}"


def _clashes(atlas: Atlas) -> Iterator[Unsynced]:
    for root in clashing_roots(atlas):
        for prefix, agent in BY_SLUG.items():
            mounts = (m for s in atlas.scopes.values() for m in s.mounts if m.layout == annex_layout(agent))
            if any(mount.folder.endswith(f"/{slug(root)}") and is_present(mount) for mount in mounts):
                yield Unsynced(root, clash(prefix))
