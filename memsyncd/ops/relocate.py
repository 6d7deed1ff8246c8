"""Takes a scope's memory to its new folder, or a removed worktree's into its project."""

from collections.abc import Callable
from contextlib import suppress

from memsyncd.disk.projects import birthmark
from memsyncd.disk.read import inode_of
from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.model import WORKTREES, Action, Change, Key, Origin, Scope, locate, within
from memsyncd.notes.document import restyled
from memsyncd.notes.format import Format, Malformed
from memsyncd.notes.joining import join
from memsyncd.notes.matcher import match_alone
from memsyncd.ops.targets import annexes_of
from memsyncd.record.transaction import Draft
from memsyncd.session import Session
from memsyncd.store.layout import Entry
from memsyncd.store.project_git import is_tracked


def at_new_place(session: Session, scope: Scope, folder: str) -> Scope:
    """What an agent keeps for it stays where it is, unless that agent has a place for the new folder."""
    inner = (
        m._replace(folder=folder + m.folder[len(scope.root) :])
        for m in scope.mounts
        if within(m.folder, scope.root)
    )
    mounts = {mount.prefix: mount for mount in (*scope.mounts, *inner, *annexes_of(session, folder))}
    return scope._replace(mounts=tuple(mounts.values()))


def new_places(session: Session, scope: Scope, folder: str) -> Callable[[str], str | None]:
    """Tells where a path of the scope will be, once its folder is that one."""
    new = {mount.prefix: mount.folder for mount in at_new_place(session, scope, folder).mounts}

    def place_of(path: str) -> str | None:
        around = (mount for mount in reversed(scope.mounts) if within(path, mount.folder))
        return next((new[mount.prefix] + path[len(mount.folder) :] for mount in around), None)

    return place_of


def carry(
    session: Session, scope: Scope, folder: str, retarget: Callable[[], Scope], dry_run: bool
) -> list[str]:
    """Points the scope at its new folder and writes its memory there, under one lock.

    Between the two, the daemon would take the files that are not there yet for deletions.
    """
    files = [file for file in catalog.under(session.index, scope.id) if file.blob]
    old_paths = {file.key: session.atlas.path_of(file.key) for file in files}
    was_renamed = inode_of(folder) == scope.mounts[0].inode
    is_exact = was_renamed and 0 != birthmark(folder) == scope.mounts[0].birthmark

    def plan(draft: Draft) -> None:
        draft.relocated = [moved := retarget()]
        draft.atlas = session.atlas = session.atlas._replace(
            scopes={**session.atlas.scopes, scope.id: moved},
            absent=session.atlas.absent - {scope.id},
            retired=session.atlas.retired - {scope.id},
        )
        for key, blob, *_ in files:
            is_inside = within(old := old_paths[key], scope.root)
            if is_inside and is_exact:
                continue  # It came with its folder, and the next scan sees what has become of it.
            if not key.path.startswith(WORKTREES) and (is_inside or old != session.atlas.path_of(key)):
                with suppress(Malformed, Refused):
                    _bring(session, draft, blob, key, None if is_inside else old, was_renamed and is_inside)

    return [file.real for file in session.write(plan, Action.TRACK, dry_run=dry_run).files]


def absorb(session: Session, sources: list[Key], host: Scope, dry_run: bool) -> list[str]:
    """Joins the files under those keys, whose folders are gone, to their namesakes in the project."""
    atlas, moves = session.atlas, dict[Key, Key]()
    files = [file for file in catalog.under(session.index, *sources) if file.blob]
    for file in files:
        found = locate(atlas.scopes, file.key)
        moves[file.key] = Key.of(host.id, found[2] if found and found[1].is_worktree else file.key.path)

    def plan(draft: Draft) -> None:
        for key, blob, *_ in files:
            _bring(session, draft, blob, moves[key], atlas.path_of(key), False)

    written = session.write(plan, Action.TRACK, dry_run=dry_run).files
    if moves and not dry_run:
        with session.repository.journal() as journal:
            change = Change.new(journal.machine, Origin.MEMSYNC, sources[0].scope, Action.HANDOVER)
            journal.append([Entry(change, dict.fromkeys(moves), moves)])
    return [file.real for file in written]


def _bring(
    session: Session, draft: Draft, blob: str | None, key: Key, spare: str | None, has_moved: bool
) -> None:
    """`has_moved` is for a file that came with its folder, and may have changed since."""
    if is_tracked(session.atlas.path_of(key)):
        return
    form, then, now = session.atlas.format(key), session.repository.content(blob) or b"", draft[key]
    if not now:
        draft[key] = then
    elif not (has_moved and _share_a_note(form, then, now)):  # An inode alone can be chance.
        draft[key] = restyled(join(form, now, then)[0], now)
    if spare:
        # Left under the old folder's name, it would be memory of its own, with each note doubled.
        draft.drop_spare(key.scope, spare, then)


def _share_a_note(form: Format, then: bytes, now: bytes) -> bool:
    old, new = ([note for note in form.notes(content) if note.is_content] for content in (then, now))
    return bool(match_alone(old, new))
