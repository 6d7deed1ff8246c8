"""Purging the remote, and heeding a purge that another machine made.

The rewritten history ends in a tombstone: a change id, a path and a range of bytes, with no text and no hash
of it. Only a machine that has the old history can tell from that what the text was.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from contextlib import suppress

from memsyncd.errors import MemsyncError, Refused
from memsyncd.index import history
from memsyncd.model import Action, Key, alert_id
from memsyncd.session import Session
from memsyncd.store import state, sync_state
from memsyncd.store.state import StateFile
from memsyncd.store.sync_state import Link
from memsyncd.sync.mirror import Mirror, of_no_scope
from memsyncd.sync.republish import rewritten
from memsyncd.workspace.erasure import SHORTEST, eraser, exact_pattern

_TOMBSTONE = re.compile(r"([0-9a-f]{32}) (\d{1,9}) (\d{1,9}) (.+)")
TOMBSTONES = StateFile("tombstones.json", dict[str, str], durable=True)
"""Those that this machine has seen, each with the key of the file that it holds, if any."""


def note_tombstones(session: Session, mirror: Mirror, old_tip: str | None, new_tip: str) -> None:
    """Without the old history the text cannot be known, so the file that a tombstone names is held."""
    places, marks = session.places, {mark for each in mirror.history(new_tip) for mark in each.erased}
    if not marks:
        return
    seen, texts = TOMBSTONES.load(places) or {}, state.erased(places)
    known = seen.keys() | {mark for each in mirror.history(old_tip) for mark in each.erased}
    local_key = sync_state.local_keys(places)
    found = texts_at(mirror, old_tip, marks - known)
    for mark in marks - known:
        if (text := found.get(mark)) and text not in texts.values():
            texts[alert_id("erased", mark)] = text
        elif not text and (parts := _TOMBSTONE.fullmatch(mark)):
            seen[mark] = local_key(Key.unescape(parts[4])) or ""
    if texts:
        state.ERASED.save(places, texts)
    TOMBSTONES.save(places, dict.fromkeys(marks, "") | seen)


def texts_at(mirror: Mirror, tip: str | None, marks: Collection[str]) -> dict[str, bytes]:
    """By tombstone, the text that it points to in that history."""
    wanted, found = defaultdict[str, list[re.Match[str]]](list), {}
    for mark in filter(None, map(_TOMBSTONE.fullmatch, marks)):
        wanted[mark[1]].append(mark)
    for published in mirror.history(tip) if wanted else ():
        for mark in wanted.get(published.change.id, ()):
            blob = mirror.objects.lookup(published.commit.tree, Key.unescape(mark[4]))
            with suppress(Refused):
                text = (mirror.content(blob) or b"")[int(mark[2]) : int(mark[3])]
                if len(text.strip()) >= SHORTEST:
                    found[mark[0]] = text
    return found


def suspect_lines(session: Session, mirror: Mirror, links: Mapping[str, Link]) -> dict[str, set[bytes]]:
    """For each file in doubt, the lines that it has had and the remote's version lacks.

    They stay suspect when they move to another file.
    """
    found: dict[str, set[bytes]] = {}
    doubted = {Key(key) for key in (TOMBSTONES.load(session.places) or {}).values() if key}
    for key, blob in history.every_version(session.index) if doubted else ():
        if key in doubted:
            found.setdefault(key, set()).update((session.repository.content(blob) or b"").splitlines())
    for key in (key for key in doubted if key in found and key.scope in links):
        with suppress(Refused):
            found[key] -= {
                b"",
                *(mirror.content(mirror.blob(links[key.scope].published(key))) or b"").splitlines(),
            }
    return found


def release(session: Session, keys: Container[str], marks: Iterable[str] = ()) -> None:
    """Those files are no longer in doubt, and those tombstones need no heeding."""
    seen = TOMBSTONES.load(session.places) or {}
    now = {mark: "" if key in keys else key for mark, key in seen.items()} | dict.fromkeys(marks, "")
    if now != seen:
        TOMBSTONES.save(session.places, now)


def without_erased(session: Session, more: Iterable[bytes] = ()) -> Callable[[Key, bytes], bytes]:
    """Takes out of what is to be sent whatever has been purged from the remote."""
    texts = [*state.erased(session.places).values(), *more]
    patterns = [exact_pattern(text, whole_word=False).pattern for text in texts]
    return eraser(session.atlas.scopes, re.compile(b"|".join(patterns) or b"(?!)"))


def _published_eraser(session: Session, pattern: re.Pattern[bytes]) -> Callable[[Key, bytes], bytes]:
    """Takes published keys. A file's format is known from the scope here that it belongs to."""
    erase, local_key = eraser(session.atlas.scopes, pattern), sync_state.local_keys(session.places)
    return lambda key, content: erase(local_key(key) or key, content)


def trailers(marks: Iterable[str]) -> str:
    return "".join(f"Erased: {mark}\n" for mark in marks)


def places_of(session: Session, mirror: Mirror, pattern: re.Pattern[bytes]) -> dict[str, bytes]:
    """A tombstone for the place where each spelling of the text was first published in each file."""
    found, erase = dict[tuple[Key, bytes], str](), _published_eraser(session, pattern)
    for published in mirror.history(mirror.tip):
        for edit in mirror.edits(published.commit):
            content = mirror.content(edit.after) if mirror.is_usable(edit.after) else None
            if content and erase(edit.key, content) != content:
                for match in pattern.finditer(content):
                    place = f"{published.change.id} {match.start()} {match.end()} {edit.key.escape()}"
                    found[edit.key, match[0]] = place
    return {mark: text for (_, text), mark in found.items()}


def is_in(mirror: Mirror, pattern: re.Pattern[bytes]) -> bool:
    """Also in an object that is on no branch, such as that of a push whose fate is unknown."""
    return any(mirror.objects.has(oid) and pattern.search(mirror.objects.read(oid)) for oid in mirror.objects)


def purge_remote(
    session: Session, mirror: Mirror, pattern: re.Pattern[bytes], marks: Collection[str]
) -> None:
    """The only push that is not a fast-forward. It fails if anyone has pushed since the fetch."""
    erase, tombstones = _published_eraser(session, pattern), trailers(marks)
    with rewritten(session, mirror, erase, mirror.url, mirror.setup) as fresh:
        change = of_no_scope(session.config.machine, Action.PURGE)
        tip = fresh.write(fresh.tip, change, {}, tombstones)
        if places_of(session, fresh, pattern):
            raise MemsyncError(
                "the text could not be cut out of the published history", "report this as a bug"
            )
        release(session, (), marks)
        if not fresh.remote.push(tip, replacing=mirror.head):
            raise MemsyncError(
                "another machine has just pushed, so nothing was purged", "run the purge again"
            )
