"""Output that suits where it goes, and in which a note's text is only ever text."""

import json
import os
import sys
import time
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any, BinaryIO

import click

from memsyncd.errors import Refused
from memsyncd.notes.inert import safe

DRY_RUN = "Dry run: nothing was changed."


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, colour: str | None = None, **style: bool) -> str:
    return click.style(text, fg=colour, **style) if has_colour() else text


def width() -> int | None:
    """None when output is not for a screen, and is not to be cut."""
    return max(os.get_terminal_size().columns or 80, 60) if sys.stdout.isatty() else None


def say(*lines: str) -> None:
    _write(line + "\n" for line in lines)


def _write(pieces: Iterable[str]) -> None:
    for piece in pieces:
        sys.stdout.buffer.write(piece.encode(sys.stdout.encoding, "backslashreplace"))
    sys.stdout.buffer.flush()


def remark(text: str) -> None:
    """For what is not part of the result."""
    click.echo(safe(text), err=True)


def tell(lines: Iterable[str], as_json: bool) -> None:
    """For what the user must see in any case. It goes to stderr where stdout is for JSON."""
    click.echo("\n".join(lines), err=as_json)


def text_from(source: BinaryIO, most: int) -> str:
    """Reads a little more than `most`, so that it is seen to be too long."""
    return source.read(most + 4).decode("utf-8-sig", "surrogateescape")


def confirm(lines: Iterable[str], question: str) -> None:
    click.echo("\n".join(lines), err=True)
    if not sys.stdin.isatty():
        raise Refused("there is no terminal to ask on. Nothing was changed.", "to go ahead, add --yes")
    if not click.confirm(question, err=True):
        raise Refused("you said no. Nothing was changed.", "--dry-run shows what would happen")


def page(lines: Iterable[str]) -> None:
    remaining = (line + "\n" for line in lines)
    if not sys.stdout.isatty():
        return _write(remaining)
    height = os.get_terminal_size().lines or 24
    first = list(islice(remaining, height))
    if len(first) < height:
        return _write(first)
    return click.echo_via_pager(chain(first, remaining), color=has_colour())


def emit(data: Any) -> None:
    say(json.dumps(data))


def emit_list(items: Iterable[Any]) -> None:
    """A JSON list that is never held in memory whole."""
    body = ((",\n " if number else "") + json.dumps(item) for number, item in enumerate(items))
    _write(chain("[", body, ["]\n"]))


class ProgressLine:
    """Shows on a terminal once the work has gone on for a moment."""

    def __init__(self) -> None:
        self._next = time.monotonic() + 0.5
        self._shown = False

    def __call__(self, work: str, done: int, total: int) -> None:
        if done + 1 >= total and self._shown:
            click.echo("\r\x1b[K", err=True, nl=False)
            self._shown = False
        elif done + 1 < total and time.monotonic() > self._next and sys.stderr.isatty():
            click.echo(f"\r{work} {done:,} of {total:,}\x1b[K", err=True, nl=False)
            self._next, self._shown = time.monotonic() + 0.1, True
