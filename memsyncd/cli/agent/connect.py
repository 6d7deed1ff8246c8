"""agent connect and model."""

import json
from collections.abc import Iterator

import click

from memsyncd.agents.table import HOSTS
from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.terminal import paint
from memsyncd.index import embedding
from memsyncd.model import Audience
from memsyncd.notes.inert import safe
from memsyncd.query.phrases import count
from memsyncd.serve import install
from memsyncd.session import Session


@click.command(epilog=example("agent connect claude"))
@click.argument("agent", type=click.Choice(list(HOSTS)))
@click.option("--audience", type=options.AUDIENCE, default="private", help="Default: private.")
@click.option("--undo", is_flag=True, help="Take the server and the hooks out again.")
@options.asks_then_writes
def connect(agent: str, audience: str, undo: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Register the MCP server and the hooks in an agent's own settings, after showing the edit."""
    session = options.open_session()
    session.catch_up()
    audience = install.connected_as(session, agent) if undo else audience
    planned = install.plan(session, agent, Audience(audience), undo=undo)
    lines = list(_lines(session, planned, undo))
    if audience == "private" and lines and not undo:
        lines.append(
            "It will be given its workspace's memory and your global memory, other agents' included."
        )
    if planned.files and not dry_run:
        if not yes:
            terminal.confirm(lines, "Make this edit?")
            lines = []
        install.apply(planned)
    if as_json:
        settings = [setting._asdict() for setting in planned.settings]
        return terminal.emit(
            {"change": None, "files": [{"path": f} for f in planned.files], "settings": settings}
        )
    if not planned.files:
        return terminal.say(f"{agent} is {'not connected' if undo else 'connected already'}.")
    if dry_run:
        return terminal.say(*lines, terminal.DRY_RUN)
    done = f"{'Disconnected' if undo else 'Connected'}, from its next conversation on."
    back = f" --audience {audience}" if undo else " --undo"
    notices = [HOSTS[agent].notice] if HOSTS[agent].notice and not undo else []
    return terminal.say(*lines, f"{done} Undo: memsync agent connect {agent}{back}", *notices)


def _lines(session: Session, planned: install.Plan, undo: bool) -> Iterator[str]:
    """Only our own entries, because the rest of those files holds credentials."""
    sign, colour = ("-", "red") if undo else ("+", "green")
    for file in planned.files:
        yield paint(safe(session.places.shorten(file)), bold=True)
        for _, table, name, value in (setting for setting in planned.settings if setting.file == file):
            yield paint(f"  {sign} {table}.{name}: {json.dumps(value)}", colour)


@click.command(epilog=example("agent model"))
@click.argument("source", required=False, default=embedding.DEFAULT, metavar="[FOLDER|HUB-NAME]")
@click.option("--remove", is_flag=True, help="Go back to search by words alone.")
@options.writes
def model(source: str, remove: bool, dry_run: bool, as_json: bool) -> None:
    """Install a small embedding model, so that search finds notes by meaning too. It runs on this machine.

    By default it downloads all-MiniLM-L6-v2 (90 MB, English) from the Hugging Face Hub.
    """
    from memsyncd.index import meaning

    session, embedded = options.open_session(), 0
    session.catch_up()
    if dry_run:
        said = f"Would {'remove the model' if remove else f'install {safe(source)}'}."
    elif remove:
        embedding.remove(session.places)
        said = "Search is by words alone. Undo: memsync agent model"
    else:
        embedding.install(session.places, source)
        embedded = meaning.embed_all(session.index)
        said = f"Search is by meaning too, over {count(embedded, 'note')}. Undo: memsync agent model --remove"
    return (
        terminal.emit({"change": None, "files": [], "embedded": embedded}) if as_json else terminal.say(said)
    )
