"""track and untrack: the commands that change what is recorded."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import tomlkit

from memsyncd import config
from memsyncd.disk import durable
from memsyncd.disk.projects import birthmark
from memsyncd.disk.read import inode_of, is_present, stamp_of
from memsyncd.disk.survey import Survey, Surveyor
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.model import SINGLE, WORKTREES, Key, Scope, within
from memsyncd.ops import relocate
from memsyncd.ops.settings import checked_name, editing
from memsyncd.session import Session
from memsyncd.store import state
from memsyncd.workspace.atlas import ATLAS, literal, not_recorded


class Found(NamedTuple):
    scope: Scope
    paths: list[str]
    size: int


def _entries(document: Any, session: Session, path: str) -> list[Any]:
    return [
        entry for entry in document.get("track", ()) if _place(session.places.expand(entry["path"])) == path
    ]


def _place(path: str) -> str:
    return os.path.realpath(path) if os.path.isdir(path) else literal(path)


def track(
    session: Session, argument: str, name: str | None, include: Sequence[str], local: bool, dry_run: bool
) -> tuple[str, list[str]]:
    """Returns the place, and the files that were carried there if the scope has moved."""
    places = session.places
    path = _place(places.expand(argument))
    namesake = session.atlas.named(name) if name and os.path.exists(places.repository) else None
    gone = namesake if namesake and namesake.id in session.atlas.absent else None
    is_remade = bool(gone and gone.root == path and not gone.mounts[0].own_disk and not os.path.lexists(path))
    if gone and is_remade and dry_run:
        return path, [session.atlas.path_of(key) for key in catalog.filled_files(session.index, gone)]
    if not is_remade:
        _check_trackable(session, path, argument, include)

    host = session.atlas.scope_in(path) if namesake and birthmark(path) else None
    if host and host.id not in session.atlas.retired and (sources := _to_absorb(session, namesake, host)):
        return path, _absorb(session, sources, host, local, dry_run)
    if gone and (is_remade or os.path.isdir(path)):

        def retarget() -> Scope:
            durable.make_folders(path, 0o777)
            with editing(session, dry_run) as document:
                _bring_choices(document, session, gone, path)
                _add(document, session, path, name, include, local)
            return survey(session).scopes[gone.id]

        return path, relocate.carry(session, gone, path, retarget, dry_run)
    if namesake and os.path.isdir(path) and namesake.root != path and is_present(namesake.mounts[0]):
        raise _taken(namesake.name, places.shorten(namesake.root))
    with editing(session, dry_run) as document:
        _add(document, session, path, name, include, local)
    return path, []


def _to_absorb(session: Session, named: Scope | None, host: Scope) -> list[Key]:
    """A removed worktree joins the project at that folder, and never takes its place."""
    if not named:
        return []
    if named.id == host.id:
        return [key for key in session.atlas.absent_annexes if key.startswith(f"{host.id}/{WORKTREES}")]
    mount = named.mounts[0]
    is_another = (
        named.id in session.atlas.absent and not mount.birthmark and mount.inode != inode_of(host.root)
    )
    return [Key(named.id)] if is_another else []


def _absorb(session: Session, sources: list[Key], host: Scope, local: bool, dry_run: bool) -> list[str]:
    gone = session.atlas.scopes[sources[0].scope]
    if gone.local and not (host.local or local):
        message = f"{gone.name} is tracked with --local, and its notes would go out with those of {host.name}"
        raise Refused(message, "add --local, or give another folder")
    with editing(session, dry_run) as document:
        for entry in _entries(document, session, gone.root) if gone.id != host.id else ():
            document["track"].remove(entry)
        if local:
            _entry(document, session, host.root)["local"] = True
    return relocate.absorb(session, sources, host, dry_run)


def follow_renames(session: Session, renamed: Mapping[str, str]) -> None:
    def retarget(scope: Scope, folder: str) -> Scope:
        with editing(session, False) as document:
            _bring_choices(document, session, scope, folder)
        return relocate.at_new_place(session, scope, folder)

    for scope_id, folder in renamed.items():
        with session.repository.journal() as journal:
            scope = journal.scopes[scope_id]
        if scope.root != folder:  # Another process may have been quicker.
            relocate.carry(session, scope, folder, partial(retarget, scope, folder), False)
            state.add_started(session.places, folder)


def _bring_choices(document: Any, session: Session, scope: Scope, folder: str) -> None:
    """What was untracked or local at the old place is so at the new."""
    settings, place_of = session.config, relocate.new_places(session, scope, folder)
    for new in filter(None, map(place_of, map(_place, settings.untracked))):
        if new not in settings.untracked:
            document["untracked"].append(session.places.shorten(new))
    for old in (_place(entry.path) for entry in settings.tracked if entry.local):
        if place := folder if within(scope.root, old) else place_of(old):
            _entry(document, session, place)["local"] = True
    for entry in _entries(document, session, scope.root) if folder != scope.root else ():
        document["track"].remove(entry)
        _entry(document, session, folder).update(
            {key: entry[key] for key in entry.keys() - {"path", "local"}}
        )


def _entry(document: Any, session: Session, path: str) -> Any:
    if not _entries(document, session, path):
        document.setdefault("track", tomlkit.aot()).append({"path": session.places.shorten(path)})
    return _entries(document, session, path)[0]


def _add(
    document: Any, session: Session, path: str, name: str | None, include: Sequence[str], local: bool
) -> None:
    places = session.places
    for other in [entry for entry in document.get("track", ()) if name and entry.get("name") == name]:
        if not os.path.lexists(places.expand(other["path"])):
            document["track"].remove(other)
            local = local or other.get("local", False)
        elif other not in _entries(document, session, path):
            raise _taken(other["name"], other["path"])
    excluding = [listed for listed in document.get("untracked", ()) if _place(places.expand(listed)) == path]
    for listed in excluding:
        document["untracked"].remove(listed)
    if excluding and not (name or include or local) and _is_part_of_a_scope(session, path):
        return
    entry = _entry(document, session, path)
    chosen = {
        "name": name and checked_name(name),
        "include": list(dict.fromkeys([*entry.get("include", ()), *include])),
        "local": local,
    }
    entry.update({key: value for key, value in chosen.items() if value})


def _is_part_of_a_scope(session: Session, path: str) -> bool:
    atlas = session.atlas
    return (
        os.path.isdir(path)
        and any(atlas.keys_at(path))
        and all(s.root != path for s in atlas.scopes.values())
    )


def _taken(name: str, where: str) -> Refused:
    return Refused(f"the name {name} belongs to {where}, which still exists", "choose another name")


def _check_trackable(session: Session, path: str, argument: str, include: Sequence[str]) -> None:
    if not os.path.exists(path):
        raise Refused(f"{argument} does not exist", "check the path, or create it first")
    if not (os.path.isdir(path) or os.path.isfile(path)):
        raise Refused(
            f"{argument} is neither a folder nor a regular file", "give a workspace or a memory file"
        )
    if within(os.path.realpath(path), os.path.realpath(session.places.data)):
        raise Refused(f"{argument} is part of memsync's own store", "give a workspace or a memory file")
    if include and not os.path.isdir(path):
        raise Refused("--include applies to a folder", "give the folder, or leave --include out")
    try:
        for pattern in include:
            config.check_pattern(pattern)
    except ValueError as error:
        raise Refused(str(error), "give the pattern relative to the folder") from error


def untrack(session: Session, argument: str, *, dry_run: bool) -> str:
    """History stays, and so do the files."""
    places, atlas = session.places, session.atlas
    scope = None if os.path.lexists(places.expand(argument)) else atlas.named(argument)
    path = _place(places.expand(argument))
    if scope:
        files = catalog.under(session.index, scope.id)
        path = atlas.path_of(files[0].key) if files and scope.layout == SINGLE else scope.root
    elif not (os.path.lexists(path) or atlas.scope_in(path) or any(atlas.keys_at(path))):
        raise not_recorded(argument)
    with editing(session, dry_run) as document:
        for entry in _entries(document, session, path):
            document["track"].remove(entry)
            if entry.get("local"):  # It still covers other clones, and this one if it is tracked again.
                document["track"].append({"path": entry["path"], "local": True})
        if places.shorten(path) not in document.setdefault("untracked", []):
            document["untracked"].append(places.shorten(path))
    return path


def survey(session: Session) -> Survey:
    """What would be recorded under `session.config`. Writes nothing."""
    atlas = ATLAS.load(session.places)
    return Surveyor(session.places).survey(session.config, atlas.scopes if atlas else {}, ())


def found_in(found: Survey, under: str = "/") -> list[Found]:
    paths: dict[str, list[str]] = {}
    for file in found.files.values():
        if (within(file.path, under) or found.scopes[file.key.scope].root == under) and os.path.isfile(
            file.real
        ):
            paths.setdefault(file.key.scope, []).append(file.path)
    return [
        Found(found.scopes[scope], sorted(listed), sum(stamp[1] for stamp in map(stamp_of, listed) if stamp))
        for scope, listed in sorted(paths.items())
    ]
