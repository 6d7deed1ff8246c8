"""service."""

from collections.abc import Callable

import click

from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.daemon.service import Service, for_user
from memsyncd.notes.inert import safe
from memsyncd.places import Places


@click.group(epilog=example("service logs"))
def service() -> None:
    """Manage the user service: systemd, launchd or, with neither, a detached process."""


def start_service(places: Places) -> list[str]:
    manager = for_user(places)
    manager.start()
    if manager.lasts:
        return [f"Recording, as a {manager.name} user service. Undo: memsync service uninstall"]
    return [
        "Recording in the background. Undo: memsync service stop",
        "With no systemd user manager here, it will not outlast a reboot. Then run: memsync service start",
    ]


def _action(name: str, summary: str, act: Callable[[Service], list[str]]) -> None:
    @service.command(name, help=f"{summary}.", epilog=example(f"service {name}"))
    @options.writes
    def command(dry_run: bool, as_json: bool) -> None:
        manager = for_user(Places.of_user())
        lines = [f"Would {name} {manager.file or manager.name}."] if dry_run else act(manager)
        if as_json:
            terminal.emit(
                {"manager": manager.name, "file": manager.file, "installed": manager.is_installed()}
            )
        else:
            terminal.say(*map(safe, lines))


def _stop(manager: Service) -> list[str]:
    manager.stop()
    return ["Stopped. Undo: memsync service start"]


def _uninstall(manager: Service) -> list[str]:
    manager.uninstall()
    return [
        f"Stopped and removed. Your history stays in {manager.places.data}. Undo: memsync service install"
    ]


_action("install", "Install the service and start it", lambda manager: start_service(manager.places))
_action("start", "Start the daemon", lambda manager: start_service(manager.places))
_action("stop", "Stop the daemon", _stop)
_action("uninstall", "Stop the daemon and remove the service", _uninstall)


@service.command(epilog=example("service logs -n 20"))
@click.option("-n", "lines", type=click.IntRange(1), default=100, metavar="N", help="The last N lines.")
@options.reports
def logs(lines: int, as_json: bool) -> None:
    """Print the daemon's log, which never holds a note's text."""
    found = for_user(Places.of_user()).logs(lines)
    if as_json:
        terminal.emit(found)
    else:
        terminal.page(map(safe, found))
