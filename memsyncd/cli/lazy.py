"""A group of commands, each of whose modules is imported only when that command runs."""

from importlib import import_module
from typing import Any

import click

Sections = dict[str, dict[str, tuple[str, str]]]
"""Under each title, a command's module and its summary. One with no summary is only named in the help."""


class LazyGroup(click.Group):
    def __init__(self, *arguments: Any, sections: Sections, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._sections = sections
        self._modules = {name: entry[0] for section in sections.values() for name, entry in section.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            return None
        command: click.Command = getattr(import_module(f"memsyncd.cli.{self._modules[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in self._sections.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", text) for name, (_, text) in section.items() if text])
                if others := [name for name, (_, text) in section.items() if not text]:
                    formatter.write_text(f"also: {', '.join(others)}")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)


def example(*commands: str) -> str:
    """The end of a command's help."""
    return "\n  memsync ".join(["\b\nExamples:" if commands[1:] else "\b\nExample:", *commands])
