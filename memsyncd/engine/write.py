"""The one way in which commands change memory files."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import NamedTuple

from memsyncd.disk.read import Busy, Missing, Present, Unreadable, read
from memsyncd.disk.rules import link_rules
from memsyncd.engine import limits, swapping
from memsyncd.engine.keys import key_for
from memsyncd.engine.session import Session
from memsyncd.engine.swapping import Replacement
from memsyncd.engine.traits import traits_of
from memsyncd.errors import Refused
from memsyncd.model import MAX_FILE_SIZE, Change, Origin, scope_of
from memsyncd.notes.document import is_utf8
from memsyncd.notes.format import Malformed
from memsyncd.store.lock import locked

_BUSY_SECONDS = 3
_NEW_TEXT = ("remember", "promote", "edit", "move")
"""The commands that an agent's hard limit stops. Putting history back always works."""


class Outcome(NamedTuple):
    changes: tuple[Change, ...]
    """One for each scope, and none in a dry run."""
    files: tuple[Replacement, ...]


class OverLimit(Refused):
    def __init__(self, shown: str, usage: limits.Usage) -> None:
        super().__init__(f"{shown} would be at {usage}", "shorten the text, or forget some notes first")
        self.usage = usage


class StillOpen(Refused):
    pass


class Draft(ExitStack):
    """The files as a command means to leave them. None is a file that is not there.

    While it is open it holds the lock of each agent that has one for a file that was read.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._rules = link_rules(session.places, session.config)
        self._files: dict[str, Replacement] = {}

    def __getitem__(self, key: str) -> bytes | None:
        return self.replacement(key).after

    def __setitem__(self, key: str, content: bytes | None) -> None:
        file = self.replacement(key)
        if content and len(content) > MAX_FILE_SIZE:
            raise Refused(
                f"{file.real} would pass the limit of {MAX_FILE_SIZE >> 20} MiB", "shorten it first"
            )
        if content is None and file.before is not None and os.path.islink(self._session.atlas.path_of(key)):
            content = b""  # Deleting the target would leave the link dangling.
        self._files[file.real] = file._replace(after=content)

    def replace_last(self, key: str) -> None:
        """For the file that a note leaves, so that a crash can double the note but not drop it."""
        file = self._files.pop(self.replacement(key).real)
        self._files[file.real] = file

    def drop_spare(self, scope: str, path: str, content: bytes) -> None:
        """Deletes a copy that is no longer memory, if it is a plain file that holds just those bytes."""
        reading = read(path)
        is_plain = os.path.realpath(path) == path and os.access(os.path.dirname(path), os.W_OK)
        if is_plain and isinstance(reading, Present) and reading.content == content:
            self._files.setdefault(path, Replacement(scope, path, content, None))

    def is_same(self, key: str, other: str) -> bool:
        return self.replacement(key).real == self.replacement(other).real

    def changed(self) -> list[Replacement]:
        return [file for file in self._files.values() if file.before != file.after]

    def check_writable(self, key: str) -> None:
        file, shown = self.replacement(key), self._session.places.shorten(self.replacement(key).real)
        if why := traits_of(self._session.atlas.scopes, file.key)[1].history_only:
            hint = "change it in that agent; memsync show --at prints an old version"
            raise Refused(f"memsync only keeps the history of {shown}: {why}", hint)
        if (
            file.before is not None
            and (names := os.stat(file.real).st_nlink) > 1
            and not swapping.unsettled(self._session)
        ):
            hint = "make the other names symbolic links, which stay whole"
            raise Refused(f"{shown} has {names} hard links, and a safe replace would part them", hint)
        folder = os.path.dirname(file.real)
        while not os.path.lexists(folder):
            folder = os.path.dirname(folder)
        if not os.path.isdir(folder) or not os.access(folder, os.W_OK | os.X_OK):
            raise Refused(
                f"{folder} is not a folder that can be written to", "check its kind and its permissions"
            )
        # A rename would get past a file's own mode, which may be how its owner keeps it from changing.
        if file.before is not None and not os.access(file.real, os.W_OK):
            raise Refused(f"{shown} is read-only", "make it writable with chmod u+w")

    def replacement(self, key: str) -> Replacement:
        atlas, shorten = self._session.atlas, self._session.places.shorten
        path = atlas.path_of(key)
        real = self._rules.follow(path)
        if isinstance(real, Unreadable):
            raise Refused(f"{shorten(path)} {real.reason}", real.hint)
        if real not in self._files:
            owner = atlas.owners.get(real) or key_for(self._session, path)
            agent, trait = traits_of(atlas.scopes, owner)
            if trait.locked and os.path.isdir(os.path.dirname(path)):
                self.enter_context(locked(f"{path}.lock", 10, agent.title))
            content = _content(real, shorten(path))
            self._files[real] = Replacement(owner, real, content, content)
        return self._files[real]


def _content(real: str, shown: str) -> bytes | None:
    match read(real):
        case Present(content):
            return content
        case Missing():
            return None
        case Busy():
            raise StillOpen(f"a program has {shown} open for writing", "let it finish, then try again")
        case Unreadable(reason, hint):
            raise Refused(f"{shown} {reason}", hint)


def write(
    session: Session,
    plan: Callable[[Draft], None],
    action: str,
    *,
    undoes: Mapping[str, tuple[str, ...]] = {},
    dry_run: bool = False,
) -> Outcome:
    """Runs `plan` under the lock, on the files as they are then. `undoes` is by scope."""
    session.catch_up()
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            outcome = _attempt(session, plan, action, undoes, dry_run)
            break
        except StillOpen:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.002)
        except Malformed as error:
            raise Refused(f"that file cannot be split into notes: {error.message}", error.hint) from error
    if outcome.changes:
        session.index.close()
        session.when_done(swapping.settle)
    return outcome


def _attempt(
    session: Session,
    plan: Callable[[Draft], None],
    action: str,
    undoes: Mapping[str, tuple[str, ...]],
    dry_run: bool,
) -> Outcome:
    with session.journal() as journal, Draft(session) as draft:
        plan(draft)
        everything = draft.changed()
        files = [file for file in everything if not swapping.is_spare(file.key)]
        for file in files if action != "purge" else ():
            draft.check_writable(file.key)
            if action in _NEW_TEXT:
                _check_fits(session, file)
        touched = [] if dry_run else list(dict.fromkeys(scope_of(file.key) for file in everything))
        changes = [
            session.new_change(scope, Origin.MEMSYNC, action, undoes.get(scope, ())) for scope in touched
        ]
        if changes:
            journal.append((), [session.atlas.scopes[scope] for scope in touched])
            swapping.swap(session, journal, everything, swapping.entries_for(changes, files))
    return Outcome(tuple(changes), tuple(files))


def _check_fits(session: Session, file: Replacement) -> None:
    before, after, shown = file.before or b"", file.after or b"", session.places.shorten(file.real)
    agent, trait = traits_of(session.atlas.scopes, file.key)
    if trait.strict_text and not is_utf8(after):
        raise Refused(
            f"{shown} would not be valid UTF-8, which {agent.title} needs", "correct it with memsync edit"
        )
    usage = limits.usage(session.atlas, file.key, after)
    if (
        usage
        and usage.limit.hard
        and usage.share > 1
        and usage.used > limits.measure(before, usage.limit.unit)
    ):
        raise OverLimit(shown, usage)
