"""What one run of the page keeps: its session, the ids that it has given out, and what it has to say."""

from typing import Any, NamedTuple

from flask import abort, current_app, redirect, url_for
from werkzeug import Response

from memsyncd.index import catalog, history
from memsyncd.index.catalog import Files
from memsyncd.model import Key
from memsyncd.ops.notices import notices_of
from memsyncd.query import phrases
from memsyncd.record.transaction import Outcome
from memsyncd.session import Session

LARGEST = 1 << 60
"""Of the numbers that a request may give, so that the index can take them."""


class Notice(NamedTuple):
    text: str
    changes: tuple[str, ...] = ()
    """What its Undo reverts."""
    reopens: str = ""


class Site:
    """The browser names a file or a scope only by a number that was given to it, never by a path."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.notices: list[Notice] = []
        self._ids: dict[str, int] = {}
        self._keys: list[Key] = []

    def id_of(self, key: str) -> int:
        if key not in self._ids:
            self._ids[key] = len(self._keys)
            self._keys.append(Key(key))
        return self._ids[key]

    def key_of(self, number: int, *, is_file: bool = True) -> Key:
        if not 0 <= number < len(self._keys) or bool(self._keys[number].path) != is_file:
            abort(404)
        return self._keys[number]

    def file(self, key: Key) -> Files:
        return catalog.file_with(self.session.index, key)

    def say(self, notice: Notice, endpoint: str, **values: Any) -> Response:
        self.notices.append(notice)
        return redirect(url_for(endpoint, said=len(self.notices), **values), 303)

    def wrote(self, outcome: Outcome, done: str, endpoint: str, **values: Any) -> Response:
        ids = tuple(change.id for change in outcome.changes)
        named = ", ".join(history.short_id(self.session.index, each) for each in ids)
        sentences = [f"{done} as {named}.", phrases.STALE_CONVERSATIONS, *notices_of(self.session, outcome)]
        return self.say(Notice(" ".join(sentences) if ids else "Nothing changed.", ids), endpoint, **values)


def site() -> Site:
    found: Site = current_app.extensions["site"]
    return found
