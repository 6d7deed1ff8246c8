"""Looks at each version before it goes out."""

import os
import shlex
from collections.abc import Mapping
from hashlib import sha256

from memsyncd.model import Key, secret_id
from memsyncd.notes import flaws, secrets
from memsyncd.session import Session
from memsyncd.store import state
from memsyncd.store.sync_state import Link
from memsyncd.sync import privacy, tombstones
from memsyncd.sync.gate import Gate
from memsyncd.sync.mirror import Mirror


class Screen:
    def __init__(self, session: Session, gate: Gate, mirror: Mirror, links: Mapping[str, Link]) -> None:
        self._session, self._accepted = session, state.accepted(session.places)
        self._mention, self._added = privacy.mentions(session, gate.local), set(mirror.setup.added)
        self._suspects = tombstones.suspect_lines(session, mirror, links)
        self.erase = tombstones.without_erased(session)

    def objection(self, key: Key, content: bytes | None, published: bytes | None) -> str | None:
        if content is not None and published is None and secrets.find(os.fsencode(key.path)):
            return "its name looks like a secret; rename it"
        if content and b"\0" in content:
            return "it is not text, so it cannot be checked for secrets"
        for secret in secrets.find(content or b""):
            alert = secret_id(key, secret.value)
            if alert not in self._accepted and secret.value not in (published or b""):
                return f"it holds what looks like {secret.kind}; see memsync resolve {alert}"
        if self.doubts(content):
            why = "another machine has purged a text from it that may still be here; memsync purge that text"
        elif self.mentions(key, content) - self.mentions(key, published) - self._added:
            why = "it has the path of a --local folder; forget that note"
        else:
            return None
        return f"{why}, or run memsync sync --add {shlex.quote(self._session.atlas.path_of(key))}"

    def doubts(self, content: bytes | None) -> set[str]:
        """The files, named by tombstones, of whose unpublished lines it has some."""
        lines = set((content or b"").splitlines()) if self._suspects else set()
        return {key for key, suspect in self._suspects.items() if not lines.isdisjoint(suspect)}

    def mentions(self, key: Key, content: bytes | None) -> set[str]:
        """An id for each line that has the path of a local folder."""
        if not (self._mention and content and self._mention.search(content)):
            return set()
        lines = filter(self._mention.search, content.splitlines())
        return {sha256(os.fsencode(key) + b" ".join(line.split())).hexdigest()[:24] for line in lines}

    def is_fit(self, key: Key, content: bytes | None, published: bytes | None) -> bool:
        """For a version that is not the file as it stands, which no alert speaks for."""
        form = self._session.atlas.format(key)
        had = flaws.count(form, published or b"")
        is_worse = any(n > had.get(kind, 0) for kind, n in flaws.count(form, content or b"").items())
        return not is_worse and not self.objection(key, content, published)
