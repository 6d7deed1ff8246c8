"""One page of a long list."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from flask import request


class Page(NamedTuple):
    items: Sequence[Any]
    number: int
    last: int


def page_of(items: Sequence[Any], size: int, showing: int | None = None) -> Page:
    """The one that the request asks for or, with `showing`, the one with that item."""
    last = max(1, -(-len(items) // size))
    number = request.args.get("page", 1, type=int) if showing is None else showing // size + 1
    number = min(max(number, 1), last)
    return Page(items[(number - 1) * size : number * size], number, last)
