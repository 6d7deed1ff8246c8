"""Gives each place that holds memory its scope, and keeps the ids that history already knows."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from glob import escape, glob
from itertools import count

from memsyncd.agents.table import PROJECTS, SINGLE, WORKSPACE
from memsyncd.disk.candidates import Candidate, Discovery, place_of
from memsyncd.disk.read import inode_of, is_present
from memsyncd.model import CONTEXT, OWN, Mount, Scope


def resolve(discovery: Discovery, known: Mapping[str, Scope]) -> list[Scope]:
    """A scope that history knows goes on being recorded after its agent has forgotten it."""
    found = _merged(discovery.candidates({scope.root for scope in known.values()}))
    scopes = _identify(found, known, {})
    for scope in known.values():
        place = place_of(scope.mounts[0], scope.include)
        if scope.id not in scopes and place not in found and scope.layout != SINGLE:
            scopes[scope.id] = scope._replace(include=())
    _attach_annexes(scopes, discovery, known)
    mounted = {mount.folder for scope in scopes.values() for mount in scope.mounts}
    strays = {stray.place: stray for stray in discovery.all_annexes() if stray.place[0] not in mounted}
    return list(_identify(strays, known, scopes).values())


def _merged(candidates: Iterator[Candidate]) -> dict[tuple[str, tuple[str, ...]], Candidate]:
    """Of several candidates for one folder, the first gives the layout and the last the user's choices."""
    found: dict[tuple[str, tuple[str, ...]], Candidate] = {}
    for candidate in candidates:
        first = found.setdefault(candidate.place, candidate)
        name = candidate.name if candidate.named_by_user else first.name
        identity = f"name {name}" if candidate.named_by_user else first.identity
        found[candidate.place] = candidate._replace(name=name, mounts=first.mounts, identity=identity)
    return found


def _identify(
    found: Mapping[tuple[str, tuple[str, ...]], Candidate],
    known: Mapping[str, Scope],
    scopes: dict[str, Scope],
) -> dict[str, Scope]:
    by_place = {place_of(scope.mounts[0], scope.include): scope for scope in known.values()}
    by_name = {scope.name: scope for scope in known.values()}
    by_identity = {scope.identity: scope for scope in known.values() if scope.is_own}
    taken = {label.casefold() for scope in (*known.values(), *scopes.values()) for label in scope[:2]}
    for candidate in sorted(found.values(), key=lambda candidate: not candidate.named_by_user):
        old = by_place.get(candidate.place)
        namesake = by_name.get(candidate.name) if candidate.named_by_user else None
        if namesake and namesake != old and _has_moved(namesake, candidate):
            old = namesake
        if namesake and not old and _may_be_its_folder(namesake, candidate):
            continue
        if candidate.layout in OWN:
            old = old or by_identity.get(candidate.identity)  # It has moved with the store.
        if old and old.id in scopes:
            old = None
        scope_id = old.id if old else _free_name(candidate, taken)
        chosen = candidate.named_by_user or candidate.layout == CONTEXT
        name = candidate.name if chosen else old.name if old else scope_id
        taken.update((scope_id.casefold(), name.casefold()))
        mount = _noting_disk(candidate.mounts[0], old)
        scopes[scope_id] = Scope(
            scope_id, name, (mount,), candidate.include, candidate.local, candidate.identity
        )
    return scopes


def _has_moved(scope: Scope, to: Candidate) -> bool:
    if SINGLE in (scope.layout, to.layout):
        return scope.layout == to.layout
    return not is_present(scope.mounts[0]) and is_present(to.mounts[0])


def _may_be_its_folder(scope: Scope, candidate: Candidate) -> bool:
    """A tracked path that is not there is taken for a single file, for want of knowing better."""
    is_file = candidate.layout == SINGLE and scope.layout != SINGLE
    return is_file and not glob(
        f"{escape(candidate.mounts[0].folder)}/{candidate.include[0]}", include_hidden=True
    )


def _noting_disk(mount: Mount, old: Scope | None) -> Mount:
    was_disk = bool(old and old.root == mount.folder and old.mounts[0].own_disk)
    unmounted = was_disk and not _has_entries(mount.folder)
    inode = (inode_of(mount.folder) or (old.mounts[0].inode if old else 0)) if mount.layout in PROJECTS else 0
    return mount._replace(own_disk=unmounted or os.path.ismount(mount.folder), inode=inode)


def _has_entries(folder: str) -> bool:
    try:
        return bool(os.listdir(folder))
    except OSError:
        return False


def _free_name(candidate: Candidate, taken: set[str]) -> str:
    def clean(name: str) -> str:
        return re.sub(r"[^\w.+-]+", "-", name).strip(".+-")[:56] or "workspace"

    def options() -> Iterator[str]:
        is_context = candidate.layout == CONTEXT
        yield (name := os.path.basename(candidate.place[0]) if is_context else clean(candidate.name))
        if candidate.layout == WORKSPACE:
            yield clean(f"{os.path.basename(os.path.dirname(candidate.place[0]))}-{name}")
        yield from (f"{name}-{number}" for number in count(2))

    return next(name for name in options() if name.casefold() not in taken)


def _attach_annexes(scopes: dict[str, Scope], discovery: Discovery, known: Mapping[str, Scope]) -> None:
    """A folder that two workspaces could claim stays with the one that has it, or else goes to neither."""
    claims: dict[str, dict[str, Mount]] = {}
    for scope in scopes.values():
        if scope.layout in PROJECTS:
            old = known.get(scope.id)
            held = old.mounts[1:] if old and old.root == scope.root else ()
            claims[scope.id] = {mount.prefix: mount for mount in discovery.annexes_of(scope.root)}
            claims[scope.id] |= {
                m.prefix: m for m in held if is_present(m) or m.prefix not in claims[scope.id]
            }
    wanted = Counter(mount.folder for mounts in claims.values() for mount in mounts.values())
    for scope_id, mounts in claims.items():
        for folder in (
            m.folder for m in mounts.values() if wanted[m.folder] > 1 and os.path.isdir(f"{m.folder}/memory")
        ):
            if is_present(scopes[scope_id].mounts[0]):
                discovery.shared_annexes[folder] = (
                    *discovery.shared_annexes.get(folder, ()),
                    scopes[scope_id].root,
                )
        held = known[scope_id].mounts if scope_id in known else ()
        annexes = [mount for _, mount in sorted(mounts.items()) if wanted[mount.folder] == 1 or mount in held]
        scopes[scope_id] = scopes[scope_id]._replace(mounts=(scopes[scope_id].mounts[0], *annexes))
    attached = {mount.folder for scope in scopes.values() for mount in scope.mounts[1:]}
    for scope in [scope for scope in scopes.values() if scope.root in attached]:
        del scopes[scope.id]
