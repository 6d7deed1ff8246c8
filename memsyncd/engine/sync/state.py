"""Where sync stands, and how it last went.

The state only says where to resume. Whether a change is published is read from the fetched history, so a
state that is stale, after a crash or a restore from a backup, sends and applies nothing twice.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from memsyncd.disk import durable
from memsyncd.places import Places


@dataclass
class Link:
    """One scope's place in the published history. Paths are within the scope."""

    shared: str
    name: str
    root: str
    """Where the scope was when it first met the remote."""
    at: str = ""
    """The id of the last published change that was taken in."""
    upto: str = ""
    """The id of the last local change that was dealt with."""
    behind: dict[str, str | None] = field(default_factory=dict)
    """Files that could not take in a change, each with its own `at`, or None before it first meets."""
    waiting: dict[str, bool] = field(default_factory=dict)
    """Files that may differ from the published version. True if their past is to stay here."""

    def published(self, key: str) -> str:
        """A local key as the remote has it."""
        return f"{self.shared}/{key.partition('/')[2]}"


class Left(NamedTuple):
    """A file or scope that did not sync."""

    path: str
    reason: str


@dataclass
class Standing:
    worked: float | None = None
    failure: tuple[str, str] | None = None
    held: list[Left] = field(default_factory=list)
    """Files that go out once the user has decided."""
    apart: list[Left] = field(default_factory=list)
    """Files and scopes that are neither sent nor written to."""
    elsewhere: int = 0
    """Published scopes that are not on this machine."""


def load_links(places: Places) -> dict[str, Link]:
    try:
        return {
            scope: Link(**link)
            for scope, link in json.loads(durable.load(places.file("sync.json")) or b"").items()
        }
    except (ValueError, TypeError, AttributeError):
        return {}


def save_links(places: Places, links: dict[str, Link]) -> None:
    content = json.dumps({scope: asdict(link) for scope, link in links.items()}).encode()
    if content != durable.load(places.file("sync.json")):
        durable.save(places.file("sync.json"), content)


def keep_the_past_here(places: Places) -> None:
    """Whatever is sent next goes as it then stands, without the versions that led to it."""
    if links := load_links(places):
        save_links(places, {scope: replace(link, upto="") for scope, link in links.items()})


def load_standing(places: Places) -> Standing:
    try:
        worked, failure, held, apart, elsewhere = json.loads(
            durable.load(places.file("sync-status.json")) or b""
        )
        return Standing(
            worked, failure and tuple(failure), [Left(*x) for x in held], [Left(*x) for x in apart], elsewhere
        )
    except (ValueError, TypeError):
        return Standing()


def save_standing(places: Places, standing: Standing) -> None:
    with suppress(OSError):
        durable.save(
            places.file("sync-status.json"), json.dumps(list(vars(standing).values())).encode(), durable=False
        )


def load_erased(places: Places) -> dict[str, bytes]:
    """By alert id, the texts that another machine purged, and that may still be stored here."""
    stored = json.loads(durable.load(places.file("erased.json")) or b"{}")
    return {alert: text.encode("latin-1") for alert, text in stored.items()}


def save_erased(places: Places, texts: dict[str, bytes]) -> None:
    stored = {alert: text.decode("latin-1") for alert, text in texts.items()}
    durable.save(places.file("erased.json"), json.dumps(stored).encode())
