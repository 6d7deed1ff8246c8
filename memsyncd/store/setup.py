"""What the user has agreed to send, and under which key. People publish config.toml, so it is kept apart."""

from typing import NamedTuple

from memsyncd.places import Places
from memsyncd.store.layout import without_credentials
from memsyncd.store.state import StateFile

KEY_VARIABLE = "MEMSYNC_KEY"


class Setup(NamedTuple):
    key: str = ""
    """An age identity. Without one, the remote is plain."""
    proven: str = ""
    """The remote that this key has been seen to open."""
    owners: tuple[str, ...] = ()
    """The hosts and accounts whose projects go out unasked."""
    added: tuple[str, ...] = ()
    """The ids of further projects, and of lines with a local folder's path, that the user has let out."""
    next_remote: str = ""
    next_key: str = ""
    """For a move that is under way. It takes effect as config.toml names that remote."""
    old_keys: tuple[str, ...] = ()

    def with_key(self, key: str) -> Setup:
        if key == self.key:
            return self
        old = (*self.old_keys, self.key) if self.key else self.old_keys
        return Setup(key, "", self.owners, old_keys=old)


SETUP = StateFile("remote.json", Setup, precious=True)


def load(places: Places, url: str) -> Setup | None:
    setup = SETUP.load(places)
    is_moved = setup and setup.next_key and setup.next_remote == without_credentials(url)
    return setup.with_key(setup.next_key) if setup and is_moved else setup
