"""Erases a text from the memory files and from all that memsync has stored."""

import os
import re
import shutil
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from glob import escape, glob

from memsyncd.alerts.gather import pick
from memsyncd.disk import durable
from memsyncd.disk.read import current
from memsyncd.errors import Damaged, MemsyncError, Refused
from memsyncd.index import catalog, history, incidents, schema, vectors
from memsyncd.model import Action, AlertKind, Key, alert_id, secret_id
from memsyncd.notes import secrets
from memsyncd.notes.format import without
from memsyncd.ops.traces import drafts_with, traces
from memsyncd.record.recorder import STAMPS
from memsyncd.record.transaction import Draft
from memsyncd.session import Session
from memsyncd.store import intents, rewrite, state
from memsyncd.store.layout import MAIN
from memsyncd.store.lock import locked
from memsyncd.store.objects import Commit, Edit
from memsyncd.store.setup import Setup
from memsyncd.sync import directory, run, tombstones
from memsyncd.sync.mirror import Mirror
from memsyncd.sync.round import advance
from memsyncd.sync.transport import Forbidden, SyncFailed
from memsyncd.workspace.erasure import eraser, exact_pattern

_MOST_SAMPLES = 10
_CONTEXT = 40


@dataclass
class Plan:
    pattern: re.Pattern[bytes]
    versions: Counter[Key] = field(default_factory=Counter)
    """By key, how many recorded versions hold it."""
    live: list[Key] = field(default_factory=list)
    """The keys of the files that hold it now."""
    samples: dict[str, None] = field(default_factory=dict)
    """Some of the lines that hold it, with the text itself masked."""
    drafts: list[str] = field(default_factory=list)
    old_copies: list[str] = field(default_factory=list)
    """What a repair set aside. It cannot be rewritten, so it is deleted."""
    published: bool = False
    mirrored: bool = False
    """The copy of the published history holds it, on the branch or not."""
    stays: dict[str, None] = field(default_factory=dict)
    """Where a purge does not reach."""
    is_noted: bool = False
    """It is among the texts that another machine has purged from the remote."""


def pattern_of_alert(session: Session, prefix: str) -> re.Pattern[bytes]:
    found = session.alerts()
    alert = pick([each for each in found.open + found.accepted if each.kind is AlertKind.SECRET], prefix)
    if text := state.erased(session.places).get(alert.id):
        return exact_pattern(text, whole_word=False)
    for mark in state.UNPURGED.load(session.places) or ():
        if alert_id("unpurged", mark) == alert.id:
            return exact_pattern(_published_text(session, mark), whole_word=False)
    for key, blob in incidents.versions_with_secret(session.index, alert.id):
        for secret in secrets.find(content := session.repository.content(blob) or b""):
            if secret_id(key, secret.value) == alert.id:
                as_word = exact_pattern(secret.value, whole_word=True)
                is_glued = not as_word.search(content) or b" -p" + secret.value in content
                return exact_pattern(secret.value, whole_word=False) if is_glued else as_word
    raise Refused("that secret cannot be found again", "give its text to memsync purge")


def _published_text(session: Session, mark: str) -> bytes:
    with run.open_mirror(session) as mirror:
        advance(session, mirror)
        if any(mark in each.erased for each in mirror.history(mirror.tip)) or not (
            text := tombstones.texts_at(mirror, mirror.tip, [mark]).get(mark)
        ):
            state.UNPURGED.save(
                session.places, [m for m in state.UNPURGED.load(session.places) or () if m != mark]
            )
            raise Refused("that text has left the remote already", "nothing more is needed")
    return text


def plan(session: Session, pattern: re.Pattern[bytes]) -> Plan:
    session.catch_up()
    found, places = Plan(pattern), session.places
    _search_history(session, found)
    for key in found.versions:
        if (scope := key.scope) in session.atlas.absent:
            found.stays[f"any copy of {session.atlas.scopes[scope].root}, which has moved or is gone"] = None
        if pattern.search(current(path := session.atlas.path_of(key)) or b""):
            try:
                session.key_for(path)
                found.live.append(key)
            except Refused:
                found.stays[f"{path}, which is no longer tracked"] = None
    for file in catalog.listed(session.index):
        if pattern.search(os.fsencode(path := session.atlas.path_of(file.key))):
            found.stays[f"the name of {path}"] = None
    found.drafts = drafts_with(places, pattern)
    found.old_copies = glob(f"{escape(places.data)}/*.damaged-*")
    found.is_noted = any(map(pattern.search, state.erased(places).values()))
    _search_published(session, found)
    return found


def _search_history(session: Session, found: Plan) -> None:
    erase = eraser(session.atlas.scopes, found.pattern)
    rows = history.every_version(session.index)
    for number, (key, blob) in enumerate(rows):
        session.progress("Searching", number, len(rows))
        content = session.repository.content(blob) or b""
        if not found.pattern.search(content):
            continue
        if (erased := erase(key, content)) != content:
            found.versions[key] += 1
            _sample(found, content)
        if found.pattern.search(erased):
            found.stays[f"the ids, dates or structure of {session.atlas.path_of(key)}"] = None


def _sample(found: Plan, content: bytes) -> None:
    for line in found.pattern.sub(b"\0", content.replace(b"\0", b"")).splitlines():
        if len(found.samples) < _MOST_SAMPLES and b"\0" in line:
            before, _, after = line.decode(errors="replace").strip().partition("\0")
            found.samples[f"{before[-_CONTEXT:]}\0{after[:_CONTEXT]}".replace("\0", "████")] = None


def _search_published(session: Session, found: Plan) -> None:
    url, path, pattern = session.config.remote, session.places.mirror, found.pattern
    if not url:
        found.mirrored = os.path.isdir(path) and tombstones.is_in(Mirror(path, "", Setup()), pattern)
        if found.mirrored:
            found.stays["the remote that this machine used to sync with"] = None
        return
    with run.open_mirror(session) as mirror:
        try:
            advance(session, mirror)
            sure = True
        except (SyncFailed, Refused) as error:
            if not mirror.tip:
                message = (
                    f"whether the remote has that text cannot be told, so nothing was purged: {error.message}"
                )
                hint = "try again once sync works or, to purge here alone, first run: memsync sync --stop"
                raise Refused(message, hint) from error
            sure = found.is_noted
        found.mirrored = tombstones.is_in(mirror, pattern)
        if any(
            pattern.search(os.fsencode(f"{each.name} {each.url}")) for each in directory.read(mirror).values()
        ):
            found.stays[
                "the remote's list of scopes, until you make that scope --local and use sync --move-to"
            ] = None
        # Offline, what was ever made ready for a push may have arrived.
        found.published = found.mirrored and (
            not sure or bool(tombstones.places_of(session, mirror, pattern))
        )


def check(what: Plan, remote: bool) -> None:
    if not (what.versions or what.drafts or what.mirrored or what.is_noted):
        stays = tuple(f"It stays in {place}." for place in what.stays)
        message = "that text is in no note, version or draft, so nothing was purged"
        raise Refused(message, "memsync search --history finds how a note was worded", stays)
    if what.published and not remote:
        message = "that text has been published, and a purge here alone would leave it on the remote"
        raise Refused(message, "add --remote, to rewrite the remote's history too")


def purge(session: Session, what: Plan) -> None:
    """Holds sync off throughout, or the text could go out again before it has left the files."""
    places, forbidden = session.places, None
    with run.open_mirror(session) if session.config.remote else nullcontext() as mirror:
        if mirror and what.published:
            forbidden = _purge_remote(session, mirror, what.pattern)
        _purge_files(session, what)
        _purge_history(session, what)
        leftovers = [*glob(f"{escape(places.data)}/preview-*"), f"{places.mirror}.new"]
        for folder in [*leftovers, places.mirror] if what.mirrored else leftovers:
            shutil.rmtree(folder, ignore_errors=True)
        if erased := state.erased(places):
            state.ERASED.save(
                places, {key: text for key, text in erased.items() if not what.pattern.search(text)}
            )
        tombstones.release(session, what.versions)
        if left := list(dict.fromkeys(traces(session, what.pattern))):
            hint = "stop whatever writes it there, and run the purge again"
            raise MemsyncError("the purge is not complete, because the text is still in:", hint, tuple(left))
    if forbidden:
        hint = (
            "in the host's settings, allow force-pushes to the branch called shared; then run the command"
            " that memsync status gives"
        )
        raise MemsyncError(
            f"it is purged on this machine, but the remote still has it: {forbidden.message}", hint
        )


def _purge_remote(session: Session, mirror: Mirror, pattern: re.Pattern[bytes]) -> Forbidden | None:
    places = session.places
    advance(session, mirror)
    marks = tombstones.places_of(session, mirror, pattern)
    # Noted first, so that the text stays unsent even if this purge is cut off after the push.
    state.ERASED.save(
        places, state.erased(places) | {alert_id("erased", m): text for m, text in marks.items()}
    )
    unpurged = [mark for mark in state.UNPURGED.load(places) or () if mark not in marks]
    try:
        tombstones.purge_remote(session, mirror, pattern, marks)
    except Forbidden as error:
        state.UNPURGED.save(places, [*unpurged, *{text: mark for mark, text in marks.items()}.values()])
        return error
    state.UNPURGED.save(places, unpurged)
    return None


def _purge_files(session: Session, what: Plan) -> None:
    """These go first, so that after an interruption the same command still finds the text, and finishes."""
    erase = eraser(session.atlas.scopes, what.pattern)

    def erase_live(draft: Draft) -> None:
        for key in what.live:
            if content := draft[key]:
                draft[key] = erase(key, content)

    session.write(erase_live, Action.PURGE)
    for path in what.drafts:
        durable.save(path, without(durable.load(path) or b"", what.pattern))
    for path in what.old_copies:
        (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)


def _purge_history(session: Session, what: Plan) -> None:
    places, erase = session.places, eraser(session.atlas.scopes, what.pattern)
    session.settle()
    with locked(places.file("index.db.lock"), 600), session.repository.journal() as journal:
        if intents.paths(places):
            raise Refused(
                "another write is still under way, so history was not rewritten", "run the purge again"
            )

        def content(_: Commit, edit: Edit) -> bytes:
            return erase(edit.key, journal.objects.read(edit.after or ""))

        schema.discard(places.file("index.db"))
        vectors.discard(places)
        shutil.rmtree(places.file("claims"), ignore_errors=True)
        commits = list(journal.objects.ancestry(journal.tip))[::-1]
        with rewrite.rebuilt(places.repository) as fresh:
            if rewrite.copy(journal.objects, fresh, MAIN, commits, content, session.progress):
                raise Damaged("some versions cannot be read, and a purge would drop them")
    durable.remove(places.file(STAMPS.name))
    session.reopen()
