"""daemon."""

import logging
import os

import click

from memsyncd.cli.lazy import example
from memsyncd.places import Places


@click.command(epilog=example("daemon"))
@click.option("--log", "log_file", type=click.Path(dir_okay=False), help="Log to this file, kept under 2 MB.")
def daemon(log_file: str | None) -> None:
    """Record in the foreground until stopped. This is what the service runs; memsyncd is the same."""
    from memsyncd.daemon.loop import Daemon

    handler: logging.Handler = logging.StreamHandler()
    if log_file:
        from logging.handlers import RotatingFileHandler

        handler = RotatingFileHandler(log_file, "a", 1_000_000, 1)
    stamped_by_journal = "JOURNAL_STREAM" in os.environ and not log_file
    form = "%(message)s" if stamped_by_journal else "%(asctime)s %(message)s"
    logging.basicConfig(level=logging.INFO, format=form, handlers=[handler])
    logging.raiseExceptions = False  # A full disk is reported by status, and must not stop the daemon.
    Daemon(Places.of_user()).run()
