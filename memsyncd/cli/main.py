"""The entry points."""

import atexit
import gc
import os
import sys
from typing import Any

import click

from memsyncd.cli.lazy import LazyGroup
from memsyncd.errors import MemsyncError, explain
from memsyncd.notes.inert import safe

_GROUPS = {
    "See and undo": {
        "status": ("status", "Is it recording, and what needs me"),
        "review": ("review", "What was lost, changed and learned since I last looked"),
        "log": ("log", "What changed, newest first"),
        "diff": ("show", "One change, or a span of time, in full"),
        "revert": ("revert", "Undo a change or one note, and keep the rest"),
        "restore": ("revert", "Put a file or scope back as it was"),
    },
    "Find and correct": {
        "ui": ("ui", "All of this in a browser"),
        "show": ("show", "Scopes and files, or one file's notes"),
        "search": ("search", "Find notes, also removed ones"),
        "blame": ("search", "When and how a note arrived"),
        "remember": ("edit", ""),
        "edit": ("edit", ""),
        "forget": ("edit", "Remove a note"),
        "move": ("edit", ""),
        "resolve": ("resolve", ""),
        "purge": ("resolve", ""),
    },
    "Set up": {
        "init": ("track", "Find memory, record it, start the service"),
        "sync": ("sync", "Share memory between machines, through a git remote"),
        "agent": ("agent", "Serve memory to agents: context, MCP, hooks"),
        "track": ("track", ""),
        "untrack": ("track", ""),
        "doctor": ("status", ""),
        "service": ("service", ""),
        "scan": ("log", ""),
        "daemon": ("daemon", ""),
    },
}


class Commands(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (MemsyncError, OSError) as raised:
            error = explain(raised)
            click.echo(f"Error: {safe(error.message)}", err=True)
            for detail in error.details:
                click.echo("  " + "\n        ".join(map(safe, detail.split("\n"))), err=True)
            click.echo(f"Hint: {safe(error.hint)}", err=True)
            ctx.exit(1)


@click.group(
    cls=Commands,
    sections=_GROUPS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="memsync", prog_name="memsync")
def memsync() -> None:
    """Records every change to your agents' memory. Each command has --help."""


def main(arguments: list[str] | None = None) -> None:
    # Looking for cycles among freshly loaded modules, and again at exit, would only slow a command down.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    memsync(arguments, prog_name="memsync")


def daemon_main() -> None:
    main(["--version"] if sys.argv[1:] == ["--version"] else ["daemon", *sys.argv[1:]])
