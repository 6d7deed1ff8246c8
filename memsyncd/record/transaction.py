"""The one way in which commands change memory files: plan on a draft, check it, replace."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from memsyncd.disk.read import Busy, Missing, Present, Unreadable, read
from memsyncd.disk.rules import link_rules
from memsyncd.errors import Refused
from memsyncd.model import MAX_FILE_SIZE, Action, Change, Key, Scope
from memsyncd.notes.document import is_utf8
from memsyncd.notes.format import Malformed
from memsyncd.notes.note import Note
from memsyncd.record import replace
from memsyncd.record.replace import Replacement
from memsyncd.record.repository import Repository
from memsyncd.store import intents
from memsyncd.store.journal import Journal
from memsyncd.store.lock import locked
from memsyncd.workspace import limits
from memsyncd.workspace.atlas import Atlas
from memsyncd.workspace.keys import key_for
from memsyncd.workspace.settings import Settings

_BUSY_SECONDS = 3
_NEW_TEXT = (Action.REMEMBER, Action.PROMOTE, Action.EDIT, Action.MOVE)
"""The commands that an agent's hard limit stops. Putting history back always works."""


class Outcome(NamedTuple):
    changes: tuple[Change, ...]
    """One for each scope, and none in a dry run."""
    files: tuple[Replacement, ...]
    notices: tuple[str, ...] = ()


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

    def __init__(self, atlas: Atlas, settings: Settings) -> None:
        super().__init__()
        self.atlas, self._settings = atlas, settings
        self._rules = link_rules(atlas.places, settings.config)
        self._files: dict[str, Replacement] = {}
        self.relocated: list[Scope] = []
        """Scopes with new folders, which history is to know even if no file changes."""

    def __getitem__(self, key: Key) -> bytes | None:
        return self.replacement(key).after

    def __setitem__(self, key: Key, content: bytes | None) -> None:
        file = self.replacement(key)
        self.check_size(key, content)
        if content is None and file.before is not None and os.path.islink(self.atlas.path_of(key)):
            content = b""  # Deleting the target would leave the link dangling.
        self._files[file.real] = file._replace(after=content)

    def notes(self, key: Key) -> list[Note]:
        return self.atlas.notes(key, self[key])

    def replace_last(self, key: Key) -> None:
        """For the file that a note leaves, so that a crash can double the note but not drop it."""
        file = self._files.pop(self.replacement(key).real)
        self._files[file.real] = file

    def drop_spare(self, scope: str, path: str, content: bytes) -> None:
        """Deletes a copy that is no longer memory, if it is a plain file that holds just those bytes."""
        reading = read(path)
        is_plain = os.path.realpath(path) == path and os.access(os.path.dirname(path), os.W_OK)
        if is_plain and isinstance(reading, Present) and reading.content == content:
            self._files.setdefault(path, Replacement(Key(scope), path, content, None))

    def is_same(self, key: Key, other: Key) -> bool:
        return self.replacement(key).real == self.replacement(other).real

    def changed(self) -> list[Replacement]:
        return [file for file in self._files.values() if file.before != file.after]

    def check_size(self, key: Key, content: bytes | None) -> None:
        if content and len(content) > MAX_FILE_SIZE:
            message = f"{self.replacement(key).real} would pass the limit of {MAX_FILE_SIZE >> 20} MiB"
            raise Refused(message, "shorten it first")

    def check_writable(self, key: Key) -> None:
        file, shown = self.replacement(key), self.atlas.places.shorten(self.replacement(key).real)
        if why := self.atlas.traits(file.key)[1].history_only:
            hint = "change it in that agent; memsync show --at prints an old version"
            raise Refused(f"memsync only keeps the history of {shown}: {why}", hint)
        if (
            file.before is not None
            and (names := os.stat(file.real).st_nlink) > 1
            and not intents.paths(self.atlas.places)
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

    def replacement(self, key: Key) -> Replacement:
        atlas, shorten = self.atlas, self.atlas.places.shorten
        path = atlas.path_of(key)
        real = self._rules.follow(path)
        if isinstance(real, Unreadable):
            raise Refused(f"{shorten(path)} {real.reason}", real.hint)
        if real not in self._files:
            owner = atlas.owners.get(real) or key_for(atlas, self._settings.config, path)
            agent, trait = atlas.traits(owner)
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
    repository: Repository,
    atlas: Atlas,
    plan: Callable[[Draft], None],
    action: Action,
    new_change: Callable[[str], Change] | None,
) -> Outcome:
    """Runs `plan` under the lock, on the files as they are then. Without `new_change` it is a dry run."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            with repository.journal() as journal, Draft(atlas, repository.settings) as draft:
                plan(draft)
                return _apply(journal, draft, action, new_change)
        except StillOpen:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.002)
        except Malformed as error:
            raise Refused(f"that file cannot be split into notes: {error.message}", error.hint) from error


def _apply(
    journal: Journal, draft: Draft, action: Action, new_change: Callable[[str], Change] | None
) -> Outcome:
    everything = draft.changed()
    files = tuple(file for file in everything if file.key.path)
    for file in files if action is not Action.PURGE else ():
        draft.check_writable(file.key)
        if action in _NEW_TEXT:
            _check_fits(draft.atlas, file)
    if new_change:
        journal.append((), draft.relocated)
    if not new_change or not everything:
        return Outcome((), files)
    changes = tuple(map(new_change, dict.fromkeys(file.key.scope for file in everything)))
    journal.append((), [draft.atlas.scopes[change.scope] for change in changes])
    replace.swap(journal, everything, replace.entries_for(changes, files))
    return Outcome(changes, files)


def _check_fits(atlas: Atlas, file: Replacement) -> None:
    before, after, shown = file.before or b"", file.after or b"", atlas.places.shorten(file.real)
    agent, trait = atlas.traits(file.key)
    if trait.strict_text and not is_utf8(after):
        raise Refused(
            f"{shown} would not be valid UTF-8, which {agent.title} needs", "correct it with memsync edit"
        )
    usage = limits.usage(atlas, file.key, after)
    if (
        usage
        and usage.limit.hard
        and usage.share > 1
        and usage.used > limits.measure(before, usage.limit.unit)
    ):
        raise OverLimit(shown, usage)
