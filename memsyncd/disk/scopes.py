"""Gives each place that holds memory its scope, and keeps the ids that history already knows."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from glob import escape, glob
from itertools import chain, count

from memsyncd.agents.table import PROJECTS, WORKSPACE
from memsyncd.disk.candidates import Candidate, Discovery, place_of
from memsyncd.disk.read import is_present
from memsyncd.disk.renames import marked, renamed
from memsyncd.model import CONTEXT, NAMED, OWN, SINGLE, WORKTREES, Mount, Scope


def resolve(discovery: Discovery, known: Mapping[str, Scope]) -> list[Scope]:
    """A scope that history knows goes on being recorded after its agent has forgotten it."""
    found = _merged(discovery.candidates(known.values()))
    discovery.renamed = renamed(known.values(), found.values())
    # A renamed folder is no new scope. It is recorded again once its old one has been carried there.
    # Until then, nor is a folder that has taken its old name.
    displaced = [known[each] for each in discovery.renamed if is_present(known[each].mounts[0])]
    awaited = {*discovery.renamed.values(), *(scope.root for scope in displaced)}
    scopes = _identify({place: each for place, each in found.items() if place[0] not in awaited}, known, {})
    for scope in known.values():
        place = place_of(scope.mounts[0], scope.include)
        if (
            scope.id not in scopes
            and place not in found
            and scope.layout != SINGLE
            and scope not in displaced
        ):
            scopes[scope.id] = scope._replace(include=(), mounts=(marked(scope.mounts[0], scope),))
    _attach_annexes(scopes, discovery, known)
    _attach_project_folders(scopes, discovery, known)
    mounted = {mount.folder for scope in scopes.values() for mount in scope.mounts}
    mounted.update(mount.folder for folder in awaited for mount in discovery.annexes_of(folder))
    strays = {stray.place: stray for stray in discovery.all_annexes() if stray.place[0] not in mounted}
    return _with_distinct_names(_identify(strays, known, scopes).values())


def _with_distinct_names(scopes: Collection[Scope]) -> list[Scope]:
    """A name that the user chose goes before one that was made from a folder's."""
    taken, names = set[str](), {}
    wanted = {scope.name.casefold() for scope in scopes}
    for scope in sorted(scopes, key=lambda each: (not each.identity.startswith(NAMED), each.name != each.id)):
        others = (f"{scope.name[:56]}-{number}" for number in count(2))
        options = chain([scope.name], (name for name in others if name.casefold() not in wanted))
        names[scope.id] = next(name for name in options if name.casefold() not in taken)
        taken.add(names[scope.id].casefold())
    return [scope._replace(name=names[scope.id]) for scope in scopes]


def _attach_project_folders(
    scopes: dict[str, Scope], discovery: Discovery, known: Mapping[str, Scope]
) -> None:
    for scope in [scope for scope in scopes.values() if scope.layout in PROJECTS]:
        old = known.get(scope.id, scope)
        worktrees = {mount.prefix: mount for mount in old.mounts if mount.is_worktree}
        for folder in sorted(discovery.worktrees[scope.root] - old.folders.keys()):
            name = os.path.basename(folder)
            prefixes = (f"{WORKTREES}{name}{f'-{number}' if number > 1 else ''}/" for number in count(1))
            prefix = next(each for each in prefixes if each not in worktrees)
            worktrees[prefix] = Mount(prefix, folder, WORKSPACE)
        scopes[scope.id] = scope._replace(
            mounts=(*scope.mounts, *worktrees.values()),
            subfolders=tuple(sorted({*old.subfolders, *discovery.subfolders[scope.root]})),
        )


def _merged(candidates: Iterator[Candidate]) -> dict[tuple[str, tuple[str, ...]], Candidate]:
    """Of several candidates for one folder, the first gives the layout and the last the user's choices."""
    found: dict[tuple[str, tuple[str, ...]], Candidate] = {}
    for candidate in candidates:
        first = found.setdefault(candidate.place, candidate)
        name = candidate.name if candidate.named_by_user else first.name
        identity = NAMED + name if candidate.named_by_user else first.identity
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
        mount = marked(_noting_disk(candidate.mounts[0], old), old)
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
    return mount._replace(own_disk=unmounted or os.path.ismount(mount.folder))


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
            held = [m for m in old.mounts[1:] if not m.is_worktree] if old and old.root == scope.root else []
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
        held = list(known[scope_id].mounts) if scope_id in known else []
        annexes = [mount for _, mount in sorted(mounts.items()) if wanted[mount.folder] == 1 or mount in held]
        scopes[scope_id] = scopes[scope_id]._replace(mounts=(scopes[scope_id].mounts[0], *annexes))
    attached = {mount.folder for scope in scopes.values() for mount in scope.mounts[1:]}
    for scope in [scope for scope in scopes.values() if scope.root in attached]:
        del scopes[scope.id]
