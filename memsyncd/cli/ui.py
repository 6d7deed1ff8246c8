"""ui."""

import threading
import webbrowser
from contextlib import nullcontext

import click

from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.index import history


@click.command(epilog=example("ui"))
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def ui(port: int, no_browser: bool) -> None:
    """Open the memory page, where you can read, correct and go back. It runs until Ctrl-C."""
    from memsyncd.web.server import Server

    session = options.open_session()
    session.catch_up()
    history.latest_seq(session.index)  # Any indexing happens here, where its progress shows.
    session.reopen()
    server = Server(session.places, port)
    options.end_in_order()
    terminal.say(server.address)
    terminal.remark(
        "Whoever has that address on this machine can read and change your memory. Ctrl-C ends it."
    )
    with nullcontext("") if no_browser else server.doorway() as doorway:
        if doorway:
            threading.Thread(target=webbrowser.open, args=(doorway,), daemon=True).start()
        server.run()
