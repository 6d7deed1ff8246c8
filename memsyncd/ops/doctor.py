"""A full check of the store, and the repair of a damaged repository."""

import os
import shutil
import time
from collections.abc import Iterator
from typing import NamedTuple

from memsyncd.alerts.status import Status
from memsyncd.disk.read import Present, read
from memsyncd.disk.survey import Surveyor
from memsyncd.errors import Damaged, MemsyncError
from memsyncd.index import schema
from memsyncd.model import locate
from memsyncd.session import Session
from memsyncd.store import git, intents, presence, rewrite, upkeep
from memsyncd.store.journal import surviving_commits
from memsyncd.store.layout import MAIN
from memsyncd.store.lock import locked
from memsyncd.store.objects import Commit, Edit, blob_id
from memsyncd.sync import run

_LOW_SPACE = 100 << 20


class Finding(NamedTuple):
    check: str
    message: str
    hint: str | None = None
    """Set when something is wrong."""


class Repair(NamedTuple):
    commits: int
    lost: int
    old_copy: str


def examine(session: Session, report: Status) -> Iterator[Finding]:
    places = session.places
    for alert in report.alerts:
        yield Finding(alert.kind, f"{places.shorten(alert.path)}: {alert.message}", alert.hint)
    yield Finding("files", f"{report.files} recorded in {report.scopes} scopes")
    for path, why in Surveyor(places).survey(session.config, {}, ()).unreadable_lists.items():
        message = f"the list of workspaces in {places.shorten(path)} cannot be read: {why}"
        yield Finding("discovery", message, "correct that file, or add workspaces with memsync track")
    yield _repository(session)
    if intents.paths(places):
        hint = "close the program that has the file open; the .memsync-* file beside it is then merged in"
        yield Finding("writes", "a replaced file may still hold another program's write", hint)
    free = shutil.disk_usage(places.data).free
    yield Finding("disk", f"{free >> 20:,} MiB free", "free some disk space" if free < _LOW_SPACE else None)
    if os.stat(places.data).st_mode & 0o077:
        yield Finding("privacy", "other users can enter the history's folder", f"chmod 700 {places.data}")
    yield _git_settings(session)


def _git_settings(session: Session) -> Finding:
    result = git.run(session.places.repository, "config", "--list", "--name-only", users_config=True)
    if not result.returncode:
        return Finding(
            "git settings", "recording needs no git identity, signing key or SSH agent, and runs no hook"
        )
    message = f"your own git config has a fault, which stops sync but not recording: {result.stderr.strip()}"
    return Finding("git settings", message, "correct the line or the setting that git names")


def try_remote(session: Session) -> Iterator[Finding]:
    """The daemon tries it all the time in its own environment, and its failures are among the alerts."""
    if session.atlas.remote and not presence.pulse(session.places):
        try:
            run.remote_has_moved(session)
        except MemsyncError as error:
            yield Finding("remote", error.message, error.hint)


def _repository(session: Session) -> Finding:
    try:
        if faults := upkeep.faults(session.places.repository):
            raise Damaged(faults[0])
    except MemsyncError as error:
        return Finding("repository", error.message, error.hint)
    return Finding("repository", f"{session.places.shorten(session.places.repository)} passes git fsck")


def repair(session: Session) -> Repair | None:
    """Rebuilds the repository from all that can still be read, and keeps the damaged one beside it."""
    places = session.places
    old_copy = f"{places.repository}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    scopes = session.atlas.scopes
    if not _repository(session).hint:
        schema.discard(places.file("index.db"))
        return None
    with locked(places.file("index.db.lock"), 600), session.repository.journal() as journal:

        def content(_: Commit, edit: Edit) -> bytes:
            try:
                return journal.objects.read(edit.after or "")
            except Damaged:
                found = locate(scopes, edit.key)
                live = found and read(os.path.realpath(os.path.join(found[1].folder, found[2])))
                if isinstance(live, Present) and blob_id(live.content) == edit.after:
                    return live.content
                raise

        commits = surviving_commits(journal.objects)
        with rewrite.rebuilt(places.repository, keep_old_as=old_copy) as fresh:
            lost = rewrite.copy(journal.objects, fresh, MAIN, commits, content, session.progress)
        schema.discard(places.file("index.db"))
    session.reopen()
    session.scan()
    return Repair(len(commits), lost, old_copy)
