"""Decides what goes out, and writes it as commits on the published tip."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from memsyncd.engine import history
from memsyncd.engine.alerts import acceptance
from memsyncd.engine.alerts.gathering import gather
from memsyncd.engine.alerts.naming import secret_id
from memsyncd.engine.session import Session
from memsyncd.engine.sync.incoming import Pulled
from memsyncd.engine.sync.lookups import was_checked_out
from memsyncd.engine.sync.matching import Gate
from memsyncd.engine.sync.state import Left, Link
from memsyncd.engine.traits import format_of
from memsyncd.errors import Refused
from memsyncd.model import Alert, Change, Origin, scope_of
from memsyncd.notes import secrets
from memsyncd.notes.format import Malformed
from memsyncd.notes.joining import merge_versions, plain, restyled
from memsyncd.store import layout
from memsyncd.store.layout import escape, unescape
from memsyncd.store.mirror import Mirror

_START = "start"
"""The `upto` of a scope that met the remote before this machine had recorded anything."""
_HOLDS = {
    "wipe": "it lost many notes",
    "lost-update": "it was saved from an older copy",
    "returned": "a removed note is back in it",
    "unreadable": "it cannot be read",
    "too-large": "it is too large",
}


class Local(NamedTuple):
    """One local change to one file."""

    seq: int
    change: Change
    before: str | None
    after: str | None
    suspect: bool


class Candidate(NamedTuple):
    key: str
    changes: list[Local]
    local: bytes | None
    published: bytes | None
    hold: str | None


@dataclass
class Parcel:
    """One commit to publish. Its files are by local key."""

    change: Change
    files: dict[str, bytes | None] = field(default_factory=dict)


class Push:
    def __init__(
        self,
        session: Session,
        mirror: Mirror,
        links: dict[str, Link],
        gate: Gate,
        pulled: Pulled,
        erase: Callable[[str, bytes], bytes],
    ) -> None:
        self._session, self._mirror, self._links, self._gate = session, mirror, links, gate
        self._pulled, self._erase = pulled, erase
        self._accepted = acceptance.accepted(session.places)
        self._parcels: dict[tuple[float, str], Parcel] = {}
        self._staying: dict[str, dict[str, bool]] = {scope: {} for scope in links}
        self._upto = ""
        self.held: list[Left] = []
        self.apart: list[Left] = []

    @property
    def parcels(self) -> list[Parcel]:
        return [self._parcels[place] for place in sorted(self._parcels)]

    def plan(self) -> None:
        index = self._session.index
        index.close()
        # One view of the index, or a hold could be lifted by a change that is not among those sent.
        index.rows("BEGIN")
        try:
            self._upto = (
                index.value("SELECT id FROM changes WHERE origin != 'sync' ORDER BY seq DESC LIMIT 1")
                or _START
            )
            holds = {
                path: alert
                for alert in gather(self._session).open
                if self._holds(alert)
                for path in alert.files or (alert.path,)
            }
            files = []
            for scope, link in self._links.items():
                changed = self._changed(scope, link)
                for path in sorted(changed.keys() | link.waiting.keys()):
                    alert = holds.get(self._session.atlas.path_of(key := f"{scope}/{path}"))
                    if file := self._examine(key, link, changed.get(path, []), alert):
                        files.append(file)
            sources = self._sources_of([file.key for file in files if file.hold])
            for file in files:
                self._plan_file(file._replace(hold=file.hold or sources.get(file.key)))
        finally:
            index.close()

    def _holds(self, alert: Alert) -> bool:
        """What came from the remote cannot be kept from it."""
        query = "SELECT 1 FROM changes WHERE id = ? AND origin = 'sync'"
        return alert.kind in _HOLDS and not any(self._session.index.value(query, (c,)) for c in alert.changes)

    def _sources_of(self, held: list[str]) -> dict[str, str]:
        """Other machines would lose notes that moved into a held file, if their removal went out alone."""
        query = """
            SELECT DISTINCT source.key FROM files f CROSS JOIN edits e ON e.file = f.id
            CROSS JOIN wordings now ON now.born = e.seq AND now.file = f.id AND now.died IS NULL
            JOIN wordings old ON old.note = now.note AND old.removed AND old.file != f.id
            JOIN files source ON source.id = old.file WHERE f.key = ? AND e.seq > ?
        """
        found = {}
        for key in held:
            published = self._mirror.blob(self._links[scope_of(key)].published(key))
            last = "SELECT max(seq) FROM edits JOIN files ON id = file WHERE key = ? AND after = ?"
            since = self._session.index.value(last, (escape(key), published)) or 0
            for (source,) in self._session.index.rows(query, (escape(key), since)):
                found[unescape(source)] = f"some of its notes moved to {key.partition('/')[2]}, which is held"
        return found

    def _changed(self, scope: str, link: Link) -> dict[str, list[Local]]:
        index = self._session.index
        after = index.value("SELECT min(seq) FROM changes WHERE id = ?", (link.upto,)) or 0
        rows = index.rows(
            "SELECT key, before, after, e.fault IS NOT NULL OR l.gone > 1 OR l.kind = 'lost-update', c.*"
            " FROM changes c CROSS JOIN edits e ON e.seq = c.seq JOIN files f ON f.id = e.file"
            " LEFT JOIN losses l ON l.seq = e.seq AND l.file = e.file"
            " WHERE c.seq > ? AND c.scope = ? AND origin != 'sync' ORDER BY c.seq",
            (after, scope),
        )
        found: dict[str, list[Local]] = {}
        for key, before, blob, suspect, *row in rows:
            seq, change = history.logged(row)
            suspect = suspect or change.origin is Origin.CHECKOUT or not (after or link.upto == _START)
            found.setdefault(unescape(key).partition("/")[2], []).append(
                Local(seq, change, before, blob, suspect)
            )
        return found

    def _examine(self, key: str, link: Link, changes: list[Local], alert: Alert | None) -> Candidate | None:
        """None for a file that does not sync just now."""
        session, (scope, _, path) = self._session, key.partition("/")
        why = self._gate.refusal(key, by_checkout=was_checked_out(session, key))
        if why or path in link.behind:
            self._staying[scope][path] = True
            if why and os.path.lexists(session.atlas.path_of(key)):
                self.apart.append(Left(session.atlas.path_of(key), why))
            return None
        local = session.content(session.index.value("SELECT blob FROM files WHERE key = ?", (escape(key),)))
        if not self._pulled.changes:
            local = self._pulled.files.get(key, local)  # In a preview, what came in is not in the journal.
        published = self._published(link.published(key))
        local = local and restyled(self._erase(key, local), published)
        hold = self._secret_in(key, local, published)
        if alert and not hold:
            hold = f"{_HOLDS[alert.kind]}; see memsync resolve {alert.id}"
        return Candidate(key, changes, local, published, hold)

    def _plan_file(self, file: Candidate) -> None:
        (key, changes, local, published, hold), (scope, _, path) = file, file.key.partition("/")
        link = self._links[scope]
        if hold:
            if plain(local) != plain(published):
                self.held.append(Left(self._session.atlas.path_of(key), hold))
            self._staying[scope][path] = True
            return
        steps = None if link.waiting.get(path) else self._replayed(key, changes, published, local)
        if steps is None and plain(local) != plain(published):
            steps = [(float("inf"), self._squash(scope, link), local)]
        for seq, change, content in steps or ():
            parcel = self._parcels.setdefault((seq, scope), Parcel(change))
            parcel.change = change if change.action == "conflict" else parcel.change
            parcel.files[key] = content

    def _published(self, key: str) -> bytes | None:
        with suppress(Refused):
            return self._mirror.content(self._mirror.blob(key))
        return None

    def _squash(self, scope: str, link: Link) -> Change:
        return self._session.new_change(scope, Origin.SYNC, "merge" if link.upto else "first")

    def _secret_in(self, key: str, content: bytes | None, published: bytes | None) -> str | None:
        if content is not None and published is None and secrets.find(os.fsencode(key.partition("/")[2])):
            return "its name looks like a secret; rename it"
        if content and b"\0" in content:
            return "it is not text, so it cannot be checked for secrets"
        for secret in secrets.find(content or b""):
            alert = secret_id(key, secret.value)
            if alert not in self._accepted and secret.value not in (published or b""):
                return f"it holds what looks like {secret.kind}; see memsync resolve {alert}"
        return None

    def _replayed(
        self, key: str, changes: list[Local], published: bytes | None, final: bytes | None
    ) -> list[tuple[float, Change, bytes | None]] | None:
        """Each change as it looks on the published tip, or None if they must go out as one."""
        if ours := self._pulled.ours.get(key):
            ids = [each.change.id for each in changes]
            if not ours.issubset(ids):
                return None
            changes = changes[max(map(ids.index, ours)) + 1 :]
        if not changes or any(each.suspect for each in changes):
            return None
        form, current = format_of(self._session.atlas.scopes, key), published
        steps: list[tuple[float, Change, bytes | None]] = []
        for each in changes:
            try:
                before, after = map(self._session.content, (each.before, each.after))
                after, overruled = merge_versions(form, before, after, current)
            except Malformed:
                return None
            after = after and restyled(self._erase(key, after), published)
            if each is changes[-1]:
                # Other machines merge every step, so a replay that strays from the file would mislead them.
                if _words(after) != _words(final):
                    return None
                after = final
            if self._secret_in(key, after, published):
                return None
            if plain(after) != plain(current):
                change = each.change._replace(action="conflict") if overruled is not None else each.change
                steps.append((each.seq, change, current := after))
        return steps

    def commit(self) -> str | None:
        """The new tip, or None if there is nothing to send."""
        tip, witness = self._mirror.tip, f"Witness: {layout.read_ref(self._session.places.repository)}\n"
        for parcel in self.parcels:
            link = self._links[scope_of(next(iter(parcel.files)))]
            files = {link.published(key): content for key, content in parcel.files.items()}
            tip = self._mirror.write(tip, parcel.change._replace(scope=link.shared), files, witness)
        return tip if self._parcels else None

    def settle_links(self) -> None:
        """Once the remote has all that was planned."""
        for scope, link in self._links.items():
            link.upto, link.waiting = self._upto, self._staying[scope]
            if self._parcels:
                link.at = self.parcels[-1].change.id


def _words(content: bytes | None) -> list[bytes]:
    return sorted((plain(content) or b"").split())
