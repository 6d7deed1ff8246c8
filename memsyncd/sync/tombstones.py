"""Purging the remote, and heeding a purge that another machine made.

The rewritten history ends in a tombstone: a change id, a path and a range of bytes, with no text and no hash
of it. Only a machine that has the old history can tell from that what the text was.
"""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress

from memsyncd.errors import Damaged, MemsyncError, Refused
from memsyncd.model import Action, Change, Key, Origin, alert_id
from memsyncd.session import Session
from memsyncd.store import objects, rewrite, state, sync_state
from memsyncd.store.layout import AUTHOR, SHARED
from memsyncd.store.objects import Commit, Edit
from memsyncd.sync.mirror import Mirror, read_commit
from memsyncd.workspace.erasure import SHORTEST, eraser, exact_pattern

_TOMBSTONE = re.compile(r"([0-9a-f]{32}) (\d{1,9}) (\d{1,9}) (.+)")


def note_tombstones(session: Session, mirror: Mirror, old_tip: str, new_tip: str) -> None:
    marks = [_TOMBSTONE.fullmatch(mark) for each in mirror.history(new_tip) for mark in each.erased]
    wanted = {mark[1]: [other for other in marks if other and other[1] == mark[1]] for mark in marks if mark}
    texts = state.erased(session.places)
    known = {mark for each in mirror.history(old_tip) for mark in each.erased} if wanted else set()
    for published in mirror.history(old_tip) if wanted else ():
        for mark in wanted.get(published.change.id, ()):
            blob = mirror.objects.lookup(published.commit.tree, Key.unescape(mark[4]))
            with suppress(Refused):
                text = (mirror.content(blob) or b"")[int(mark[2]) : int(mark[3])]
                if mark[0] not in known and text not in texts.values() and len(text.strip()) >= SHORTEST:
                    texts[alert_id("erased", mark[0])] = text
    if texts:
        state.ERASED.save(session.places, texts)


def without_erased(session: Session) -> Callable[[Key, bytes], bytes]:
    """Takes out of what is to be sent whatever has been purged from the remote."""
    texts = state.erased(session.places).values()
    patterns = [exact_pattern(text, whole_word=False).pattern for text in texts]
    return eraser(session.atlas.scopes, re.compile(b"|".join(patterns) or b"(?!)"))


def _published_eraser(session: Session, pattern: re.Pattern[bytes]) -> Callable[[Key, bytes], bytes]:
    """Takes published keys. A file's format is known from the scope here that it belongs to."""
    erase = eraser(session.atlas.scopes, pattern)
    local = {link.shared: scope for scope, link in sync_state.links(session.places).items()}

    def by_published_key(key: Key, content: bytes) -> bytes:
        return erase(Key.of(local.get(key.scope, key.scope), key.path), content)

    return by_published_key


def places_of(session: Session, mirror: Mirror, pattern: re.Pattern[bytes]) -> dict[bytes, str]:
    """For each spelling of the text, a tombstone for the place where it was first published."""
    found, erase = dict[bytes, str](), _published_eraser(session, pattern)
    for published in mirror.history(mirror.tip):
        for edit in mirror.edits(published.commit):
            content = mirror.content(edit.after) if mirror.is_usable(edit.after) else None
            if content and erase(edit.key, content) != content:
                for match in pattern.finditer(content):
                    found[match[0]] = (
                        f"{published.change.id} {match.start()} {match.end()} {edit.key.escape()}"
                    )
    return found


def is_in(mirror: Mirror, pattern: re.Pattern[bytes]) -> bool:
    """Also in an object that is on no branch, such as that of a push whose fate is unknown."""
    return any(mirror.objects.has(oid) and pattern.search(mirror.objects.read(oid)) for oid in mirror.objects)


def purge_remote(
    session: Session, mirror: Mirror, pattern: re.Pattern[bytes], marks: list[str], url: str
) -> None:
    """The only push that is not a fast-forward. It fails if anyone has pushed since the fetch."""
    erase, path = _published_eraser(session, pattern), f"{mirror.path}.new"

    def content(_: Commit, edit: Edit) -> bytes:
        if not mirror.is_usable(edit.after):
            raise Damaged("a version is not a plain file")  # So that it is left out.
        return erase(edit.key, mirror.content(edit.after) or b"")

    tombstones = "".join(f"Erased: {mark}\n" for mark in marks)
    shutil.rmtree(path, ignore_errors=True)
    try:
        objects.create(path, SHARED)
        commits = [_with_id(each) for each in mirror.objects.ancestry(mirror.tip)][::-1]
        rewrite.copy(mirror.objects, path, SHARED, commits, content, session.progress)
        fresh = Mirror(path, url)
        tip = fresh.write(
            fresh.tip, Change.new(session.config.machine, Origin.SYNC, "all", Action.PURGE), {}, tombstones
        )
        if not fresh.remote.push(tip, replacing=mirror.tip):
            raise MemsyncError(
                "another machine has just pushed, so nothing was purged", "run the purge again"
            )
    finally:
        shutil.rmtree(path, ignore_errors=True)


def _with_id(commit: Commit) -> Commit:
    """A commit made by hand is known by its hash, which a rewrite changes."""
    change_id = read_commit(commit).change.id
    if change_id in commit.message:
        return commit._replace(author=AUTHOR)
    return commit._replace(author=AUTHOR, message=f"edit\n\nChange-Id: {change_id}\n")
