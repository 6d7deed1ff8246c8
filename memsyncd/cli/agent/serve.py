"""agent context, mcp and hook."""

import json
import os
import signal
import sys
from datetime import date

import click

from memsyncd.agents.table import HOSTS
from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.model import Audience
from memsyncd.notes.inert import lines_safe
from memsyncd.ops.following import following
from memsyncd.places import Places
from memsyncd.session import Session
from memsyncd.store import presence

_HOOK_SECONDS = 4
_SYNCING_SECONDS = 9
_audience_option = click.option(
    "--audience",
    required=True,
    type=options.AUDIENCE,
    help="private: only you take part. group: others do too, so only daily notes are in reach.",
)


@click.command(epilog=example('agent context --audience private --query "release checklist"'))
@_audience_option
@options.scope_option
@click.option("--query", default="", metavar="Q", help="Add up to five excerpts of saved pages about this.")
@click.option(
    "--budget", type=click.IntRange(500), metavar="N", help="At most N characters. Default: 20,000."
)
@options.reports
def context(audience: str, place: str | None, query: str, budget: int | None, as_json: bool) -> None:
    """Print what an agent should load, labelled by source, and say what was left out."""
    from memsyncd.ops.targets import scope_for
    from memsyncd.serve import prompt
    from memsyncd.serve.access import Access

    session = options.open_session()
    enabled = prompt.is_on(session)
    access = Access(session, scope_for(session, place, allow_global=True), Audience(audience))
    found = prompt.build(access, date.today(), budget or session.config.memory.budget, query)
    if not as_json:
        return click.echo(lines_safe(str(found)).encode())  # An agent reads UTF-8, whatever the locale.
    parts = [
        {"source": p.source, "path": p.path, "line": p.line, "text": p.text, "url": p.url or None}
        for p in found.parts
    ]
    left_out = [each._asdict() for each in found.left_out]
    return terminal.emit({"enabled": enabled, "heading": found.heading, "parts": parts, "left_out": left_out})


@click.command(epilog=example("agent mcp --audience private --in ~/code/shop"))
@_audience_option
@options.scope_option
@click.option("--agent", metavar="NAME", help="The writer's name in history. Default: the client's own.")
def mcp(audience: str, place: str | None, agent: str | None) -> None:
    """Serve memory over MCP, on stdio. The audience and the scope hold until it ends."""
    from memsyncd.mcp.server import serve
    from memsyncd.ops.targets import scope_for

    options.end_in_order()
    session = following(Session.of_server(Places.of_user()))
    serve(session, scope_for(session, place), Audience(audience), agent)


@click.command()
@click.argument("agent", type=click.Choice(list(HOSTS)))
@click.option("--audience", type=options.AUDIENCE, help="Without it, no memory is loaded.")
def hook(agent: str, audience: str | None) -> None:
    """Answer one hook event, given as JSON on stdin. It ends within 9 s, and always with status 0.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart"}' | memsync agent hook claude --audience private
    """
    from memsyncd.serve import hooks

    # As safe as a crash, which memsync is built to survive at any step.
    previous = signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.alarm(_HOOK_SECONDS)
    try:
        event, session = json.loads(sys.stdin.buffer.read()), following(Session(Places.of_user()))
        name, host = event["hook_event_name"], HOSTS[agent]
        if name in ("SessionStart", host.after_turn) and not presence.is_recording(session.places):
            signal.alarm(_SYNCING_SECONDS)
        if name == "SessionStart" and audience:
            if text := hooks.at_start(session, agent, Audience(audience), event):
                terminal.emit({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})
        elif name == host.after_turn:
            hooks.after_turn(session)
        elif name == host.before_write[0]:
            hooks.before_write(session, agent, event)
        elif name == host.before_compaction and session.config.memory.enabled:
            terminal.say(hooks.BEFORE_COMPACTION)
    except Exception as error:
        terminal.remark(f"memsync: the hook did nothing: {getattr(error, 'message', type(error).__name__)}")
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)
