"""Looks at each version before it goes out."""

import os

from memsyncd.model import Key, secret_id
from memsyncd.notes import flaws, secrets
from memsyncd.session import Session
from memsyncd.store import state
from memsyncd.sync import tombstones


class Screen:
    def __init__(self, session: Session) -> None:
        self._session, self._accepted = session, state.accepted(session.places)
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
        return None

    def is_fit(self, key: Key, content: bytes | None, published: bytes | None) -> bool:
        """For a version that is not the file as it stands, which no alert speaks for."""
        form = self._session.atlas.format(key)
        had = flaws.count(form, published or b"")
        is_worse = any(n > had.get(kind, 0) for kind, n in flaws.count(form, content or b"").items())
        return not is_worse and not self.objection(key, content, published)
