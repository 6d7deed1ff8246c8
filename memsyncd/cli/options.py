"""The options and arguments that several commands share."""

import sys
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from memsyncd.cli.terminal import ProgressLine, remark
from memsyncd.index.history import Point
from memsyncd.model import CATEGORIES, Audience
from memsyncd.ops.following import following
from memsyncd.places import Places
from memsyncd.query import times
from memsyncd.session import Session

if TYPE_CHECKING:
    from memsyncd.sync.elsewhere import Elsewhere

PATH = click.Path(readable=False)
reports = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
since_option = click.option("--since", metavar="TIME", help='From then on, as in "2 days ago" or 2027-01-05.')
until_option = click.option("--until", metavar="TIME", help="Up to then.")


def _only_one(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(given) > 1:
        raise click.BadParameter("give it only once")
    return given[0] if given else None


_place_option = partial(click.option, "--in", "place", type=PATH, multiple=True, callback=_only_one)
in_option = _place_option(help="A file, a folder or a scope.")
scope_option = _place_option(help="A workspace or a context. Default: this folder's, or the active context.")
category_option = click.option("--category", type=click.Choice(CATEGORIES, case_sensitive=False))
AUDIENCE = click.Choice([audience.value for audience in Audience])
TAKES_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
"""For a command whose argument may be a note that starts with a dash."""


def asks_then_writes[Command: Callable[..., Any]](command: Command) -> Command:
    return writes(command, asks=True)


def writes[Command: Callable[..., Any]](command: Command, *, asks: bool = False) -> Command:
    command = click.option("--yes", is_flag=True, expose_value=asks, help="Do not ask.")(reports(command))
    return click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing.")(
        command
    )


def open_session() -> Session:
    session = following(Session(Places.of_user(), ProgressLine()))
    context = click.get_current_context()
    session.when_done = lambda work: context.call_on_close(lambda: work(session))
    return session


def open_for_reading(path: str | None) -> Session:
    """PATH may also name a published scope that has no folder here, or one of its files."""
    session = open_session()
    if not (path and session.atlas.remote):
        return session
    from memsyncd.sync.elsewhere import holding

    return holding(session, path)


def elsewhere(session: Session) -> Elsewhere | None:
    if not session.atlas.remote:
        return None
    from memsyncd.sync import elsewhere

    return elsewhere.elsewhere(session)


def run(command: str) -> None:
    """A command of memsync's own that was offered to the user."""
    import shlex

    root = click.get_current_context().find_root()
    root.command.main(shlex.split(command)[1:], root.info_name, standalone_mode=False)


def end_in_order() -> None:
    """For a server, which is to finish its writes when it is told to stop."""
    import signal

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(0))


def _now() -> datetime:
    return datetime.now().astimezone()


def _echo(label: str, moment: datetime) -> None:
    remark(f"{label} {moment:%a %Y-%m-%d %H:%M:%S %z}")


def time_of(label: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    moment = times.parse_time(text, _now(), end_of_day=label == "Until")
    _echo(label, moment)
    return moment


def point_of(session: Session, text: str) -> Point:
    point = times.point(session.index, text, _now())
    if point.time:
        _echo("As of", point.time)
    return point
