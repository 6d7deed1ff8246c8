"""The commands that change what is recorded. They edit config.toml and keep the user's comments."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NamedTuple

import tomlkit

from memsyncd import config
from memsyncd.agents.table import SINGLE
from memsyncd.disk import durable
from memsyncd.disk.candidates import variables
from memsyncd.disk.read import inode_of, is_present, stamp_of
from memsyncd.disk.survey import Survey, Surveyor
from memsyncd.engine.atlas import Atlas, literal, not_recorded
from memsyncd.engine.history import recorded_files
from memsyncd.engine.session import Session
from memsyncd.engine.sync import state
from memsyncd.engine.traits import format_of
from memsyncd.engine.write import Draft, write
from memsyncd.errors import Refused
from memsyncd.model import Scope, scope_of, within
from memsyncd.notes.format import Format, Malformed
from memsyncd.notes.note import compare
from memsyncd.notes.policy import Policy
from memsyncd.store.index import KEY_UNDER
from memsyncd.store.layout import unescape
from memsyncd.store.lock import locked
from memsyncd.store.project_git import project_of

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

    def retarget() -> None:
        durable.make_folders(path, 0o777)
        _add(session, path, name, include, local, dry_run)

    if gone and (is_remade or os.path.isdir(path)):
        return path, _carry(session, gone, path, retarget, dry_run)
    if namesake and os.path.isdir(path) and namesake.root != path and is_present(namesake.mounts[0]):
        raise _taken(namesake.name, places.shorten(namesake.root))
    _add(session, path, name, include, local, dry_run)
    return path, []


def _carry(
    session: Session, scope: Scope, folder: str, retarget: Callable[[], None], dry_run: bool
) -> list[str]:
    """Points the scope at its new folder and writes its memory there, under one lock.

    Between the two, the daemon would take the files that are not there yet for deletions.
    """
    files = recorded_files(session, scope)
    old_paths = {key: session.atlas.path_of(key) for key in files}
    was_renamed = inode_of(folder) == scope.mounts[0].inode

    def plan(draft: Draft) -> None:
        retarget()
        moved = survey(session).scopes[scope.id]
        session.atlas = session.atlas._replace(
            scopes={**session.atlas.scopes, scope.id: moved}, absent=session.atlas.absent - {scope.id}
        )
        for key, blob in files.items():
            path = session.atlas.path_of(key)
            project = project_of(path)
            if not os.path.isabs(path) or (project and project.tracks(path)):
                continue
            with suppress(Malformed, Refused):
                form = format_of(session.atlas.scopes, key)
                then, now = session.content(blob) or b"", draft[key]
                is_kept_elsewhere = not within(old_paths[key], scope.root)
                # A file that moved with its folder may have changed since. An inode alone can be chance.
                if not (now and was_renamed) or is_kept_elsewhere or not _share_a_note(form, then, now):
                    draft[key] = form.merge(b"", now or b"", then, Policy()).content
                if is_kept_elsewhere:
                    # Left under the old folder's name, it would be memory of its own, with each note doubled.
                    draft.drop_spare(scope.id, old_paths[key], then)

    return [file.real for file in write(session, plan, "track", dry_run=dry_run).files]


def _share_a_note(form: Format, then: bytes, now: bytes) -> bool:
    notes = form.notes(now)
    return len(compare(form.notes(then), notes).added) < sum(not note.is_frame for note in notes)


def _add(
    session: Session, path: str, name: str | None, include: Sequence[str], local: bool, dry_run: bool
) -> None:
    places = session.places
    with editing(session, dry_run) as document:
        for other in [entry for entry in document.get("track", ()) if name and entry.get("name") == name]:
            if not os.path.lexists(places.expand(other["path"])):
                document["track"].remove(other)
            elif other not in _entries(document, session, path):
                raise _taken(other["name"], other["path"])
        for listed in list(document.get("untracked", ())):
            if _place(places.expand(listed)) == path:
                document["untracked"].remove(listed)
            if not (name or include or local) and _is_part_of_a_scope(session, path):
                return
        if not _entries(document, session, path):
            document.setdefault("track", tomlkit.aot()).append({"path": places.shorten(path)})
        entry = _entries(document, session, path)[0]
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
