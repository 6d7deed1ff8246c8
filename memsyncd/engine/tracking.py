"""The commands that change what is recorded. They edit config.toml and keep the user's comments."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import tomlkit

from memsyncd import config
from memsyncd.agents.table import SINGLE
from memsyncd.disk import durable
from memsyncd.disk.candidates import variables
from memsyncd.disk.read import is_present, stamp_of
from memsyncd.disk.survey import Survey, Surveyor
from memsyncd.engine import carrying
from memsyncd.engine.atlas import Atlas, literal, not_recorded
from memsyncd.engine.history import recorded_files
from memsyncd.engine.session import Session
from memsyncd.engine.sync import state
from memsyncd.errors import Refused
from memsyncd.model import Scope, scope_of, within
from memsyncd.store.index import KEY_UNDER
from memsyncd.store.layout import unescape
from memsyncd.store.lock import locked

_HEADER = "# memsync's settings. Edits take effect at once. See docs/configuration.md.\n"


class Found(NamedTuple):
    scope: Scope
    paths: list[str]
    size: int


@contextmanager
def editing(session: Session, dry_run: bool) -> Iterator[Any]:
    """Afterwards `session.config` is the edited one, saved or not."""
    places = session.places
    if not dry_run:
        durable.make_folders(places.data)
    with nullcontext() if dry_run else locked(places.file("config.lock"), 30):
        before = durable.load(places.config) or b""
        old = config.parse(before, places)
        document = tomlkit.parse(before.decode("utf-8-sig") or _HEADER)
        yield document
        try:
            after = tomlkit.dumps(document).encode()
        except UnicodeEncodeError as error:
            raise Refused(
                "config.toml cannot hold a path that is not UTF-8", "rename it, or give its folder"
            ) from error
        session.config = config.parse(after, places)
        if after != before and not dry_run:
            if _privacy(session.config) != _privacy(old):
                state.keep_the_past_here(places)
            durable.save(places.config, after)


def _privacy(settings: config.Config) -> tuple[str, list[str]]:
    return settings.remote, [entry.path for entry in settings.tracked if entry.local]


def initialise(session: Session, machine: str | None, *, dry_run: bool) -> None:
    """Also saves the agents' overrides, because a service does not see the shell's environment."""
    with editing(session, dry_run) as document:
        if machine or "machine" not in document:
            document["machine"] = _name(machine) if machine else session.config.machine
        for name in variables(session.config.agents):
            if value := os.environ.get(name):
                plain = name.endswith("PROFILE")
                document.setdefault("environment", {})[name] = (
                    value if plain else session.places.expand(value)
                )


def set_remote(session: Session, url: str | None, *, dry_run: bool) -> None:
    with editing(session, dry_run) as document:
        if url:
            document["remote"] = url
        else:
            del document["remote"]


def _name(name: str) -> str:
    if not config.NAME.fullmatch(name):
        raise Refused(f'"{name}" cannot be a name', config.NAME_RULE)
    return name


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
        return path, [session.atlas.path_of(key) for key in recorded_files(session, gone)]
    if not is_remade:
        _check_trackable(session, path, argument, include)

    if gone and (is_remade or os.path.isdir(path)):

        def retarget() -> Scope:
            durable.make_folders(path, 0o777)
            with editing(session, dry_run) as document:
                _bring_choices(document, session, gone, path)
                _add(document, session, path, name, include, local)
            return survey(session).scopes[gone.id]

        return path, carrying.carry(session, gone, path, retarget, dry_run)
    if namesake and os.path.isdir(path) and namesake.root != path and is_present(namesake.mounts[0]):
        raise _taken(namesake.name, places.shorten(namesake.root))
    with editing(session, dry_run) as document:
        _add(document, session, path, name, include, local)
    return path, []


def _bring_choices(document: Any, session: Session, scope: Scope, folder: str) -> None:
    """What was untracked or local at the old place is so at the new."""
    settings, place_of = session.config, carrying.new_places(session, scope, folder)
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
        "name": name and _name(name),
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
        single = scope.layout == SINGLE
        key = session.index.value(f"SELECT key FROM files WHERE {KEY_UNDER}", (scope.id,))
        path = atlas.path_of(unescape(key)) if single else scope.root
    elif not os.path.lexists(path) and not any(each.root == path for each in atlas.scopes.values()):
        raise not_recorded(argument)
    with editing(session, dry_run) as document:
        for entry in _entries(document, session, path):
            document["track"].remove(entry)
        if places.shorten(path) not in document.setdefault("untracked", []):
            document["untracked"].append(places.shorten(path))
    return path


def survey(session: Session) -> Survey:
    """What would be recorded under `session.config`. Writes nothing."""
    atlas = Atlas.load(session.places)
    return Surveyor(session.places).survey(session.config, atlas.scopes if atlas else {}, ())


def found_in(found: Survey, under: str = "/") -> list[Found]:
    paths: dict[str, list[str]] = {}
    for file in found.files.values():
        if (within(file.path, under) or found.scopes[scope_of(file.key)].root == under) and os.path.isfile(
            file.real
        ):
            paths.setdefault(scope_of(file.key), []).append(file.path)
    return [
        Found(found.scopes[scope], sorted(listed), sum(stamp[1] for stamp in map(stamp_of, listed) if stamp))
        for scope, listed in sorted(paths.items())
    ]
