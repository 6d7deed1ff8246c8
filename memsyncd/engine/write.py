"""The one way in which commands change memory files."""

import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from memsyncd.disk.read import Busy, Missing, Present, Unreadable, is_present, read
from memsyncd.disk.survey import allowed_in, is_untracked, link_rules
from memsyncd.engine import swapping
from memsyncd.engine.atlas import locate
from memsyncd.engine.session import Session
from memsyncd.engine.swapping import Replacement
from memsyncd.errors import Refused
from memsyncd.model import MAX_FILE_SIZE, Change, Origin, scope_of

_BUSY_SECONDS = 3


class Written(NamedTuple):
    key: str
    before: bytes | None
    after: bytes | None


class Outcome(NamedTuple):
    changes: tuple[Change, ...]
    """One for each scope, and none in a dry run."""
    files: tuple[Written, ...]


class StillOpen(Refused):
    pass


class Draft:
    """The files as a command means to leave them. None is a file that is not there."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._rules = link_rules(session.places, session.config)
        self._files: dict[str, Replacement] = {}

    def __getitem__(self, key: str) -> bytes | None:
        return self._file(key).after

    def __setitem__(self, key: str, content: bytes | None) -> None:
        file = self._file(key)
        if content and len(content) > MAX_FILE_SIZE:
            raise Refused(
                f"{file.real} would pass the limit of {MAX_FILE_SIZE >> 20} MiB", "shorten it first"
            )
        self._files[file.real] = file._replace(after=content)

    def changed(self) -> list[Replacement]:
        return [file for file in self._files.values() if file.before != file.after]

    def _file(self, key: str) -> Replacement:
        atlas, shorten = self._session.atlas, self._session.places.shorten
        path = atlas.path_of(key)
        real = self._rules.follow(path)
        if isinstance(real, str) and real in self._files:
            return self._files[real]
        owner = self._owner(path)
        match real if isinstance(real, Unreadable) else read(real):
            case Present(content):
                found: bytes | None = content
            case Missing():
                found = None
            case Busy():
                raise StillOpen(
                    f"a program has {shorten(path)} open for writing", "let it finish, then try again"
                )
            case Unreadable(reason, hint):
                raise Refused(f"{shorten(path)} {reason}", hint)
        assert isinstance(real, str)
        return self._files.setdefault(real, Replacement(atlas.owners.get(real, owner), real, found, found))

    def _owner(self, path: str) -> str:
        """The key under which that path is recorded today, which an old change may not have used."""
        atlas, config, shown = self._session.atlas, self._session.config, self._session.places.shorten(path)
        for scope, mount, key in atlas.keys_at(path):
            found = locate(atlas.scopes, key)
            if scope.id in atlas.retired or not (found and allowed_in(scope, mount, config).allows(found[2])):
                continue
            if not is_present(mount) and not mount.prefix:
                hint = f"bring it back or, if it has moved: memsync track NEW-PATH --name {scope.name}"
                raise Refused(f"the folder {self._session.places.shorten(mount.folder)} is gone", hint)
            if not is_untracked(path, config.untracked, [entry.path for entry in config.tracked]):
                return key
        raise Refused(
            f"{shown} is not among the files that memsync records", f"add it with: memsync track {shown}"
        )


def write(
    session: Session,
    plan: Callable[[Draft], None],
    action: str,
    *,
    undoes: Mapping[str, tuple[str, ...]] = {},
    dry_run: bool = False,
) -> Outcome:
    """Runs `plan` under the lock, on the files as they are then. `undoes` is by scope."""
    scopes = session.atlas.scopes
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            with session.journal() as journal:
                draft = Draft(session)
                plan(draft)
                files = draft.changed()
                touched = [] if dry_run else list(dict.fromkeys(scope_of(file.key) for file in files))
                changes = [session.new_change(s, Origin.MEMSYNC, action, undoes.get(s, ())) for s in touched]
                if changes:
                    _check_writable(files)
                    journal.append((), [scopes[scope] for scope in touched if scope not in journal.scopes])
                    swapping.swap(session, journal, files, changes)
            break
        except StillOpen:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.002)
    if changes:
        swapping.settle(session)
        session.index.close()
    return Outcome(tuple(changes), tuple(Written(file.key, file.before, file.after) for file in files))


def _check_writable(files: list[Replacement]) -> None:
    """A rename would get past a file's own mode, which may be how its owner keeps it from changing."""
    for file in files:
        if file.before is not None and not os.access(file.real, os.W_OK):
            raise Refused(f"{file.real} is read-only", "make it writable with chmod u+w")
