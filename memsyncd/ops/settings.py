"""Edits config.toml, and keeps the user's comments."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import tomlkit

from memsyncd import config
from memsyncd.disk import durable
from memsyncd.disk.candidates import variables
from memsyncd.errors import Refused
from memsyncd.session import Session
from memsyncd.store import sync_state
from memsyncd.store.lock import locked
from memsyncd.store.sync_state import LINKS

_HEADER = "# memsync's settings. Edits take effect at once. See docs/configuration.md.\n"


@contextmanager
def editing(session: Session, dry_run: bool) -> Iterator[Any]:
    """Afterwards `session.config` is the edited one, saved or not."""
    places = session.places
    if not dry_run:
        durable.make_folders(places.data)
    with nullcontext() if dry_run else locked(places.file("config.lock"), 30):
        before = durable.load(places.config) or b""
        old = config.parse(before, places)
        document = tomlkit.parse(before.decode("utf-8-sig") or _HEADER)
        yield document
        try:
            after = tomlkit.dumps(document).encode()
        except UnicodeEncodeError as error:
            raise Refused(
                "config.toml cannot hold a path that is not UTF-8", "rename it, or give its folder"
            ) from error
        session.settings.config = config.parse(after, places)
        if after != before and not dry_run:
            if _privacy(session.config) != _privacy(old):
                # What is sent next goes as it then is, without the versions that led to it.
                LINKS.save(
                    places,
                    {
                        scope: dataclasses.replace(link, upto="")
                        for scope, link in sync_state.links(places).items()
                    },
                )
            durable.save(places.config, after)


def _privacy(settings: config.Config) -> tuple[str, list[str]]:
    return settings.remote, [entry.path for entry in settings.tracked if entry.local]


def initialise(session: Session, machine: str | None, *, dry_run: bool) -> None:
    """Also saves the agents' overrides, because a service does not see the shell's environment."""
    with editing(session, dry_run) as document:
        if machine or "machine" not in document:
            document["machine"] = checked_name(machine) if machine else session.config.machine
        for name in variables(session.config.agents):
            if value := os.environ.get(name):
                plain = name.endswith("PROFILE")
                document.setdefault("environment", {})[name] = (
                    value if plain else session.places.expand(value)
                )


def set_remote(session: Session, url: str | None, *, dry_run: bool) -> None:
    with editing(session, dry_run) as document:
        if url:
            document["remote"] = url
        else:
            del document["remote"]


def checked_name(name: str) -> str:
    if not config.NAME.fullmatch(name):
        raise Refused(f'"{name}" cannot be a name', config.NAME_RULE)
    return name
