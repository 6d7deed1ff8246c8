"""Serves the page on the loopback interface."""

import logging
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from waitress.server import create_server

from memsyncd.disk import durable
from memsyncd.errors import Refused
from memsyncd.model import MAX_FILE_SIZE
from memsyncd.ops.following import following
from memsyncd.places import Places
from memsyncd.session import Session
from memsyncd.web.app import create
from memsyncd.web.guard import Guard


class Server:
    def __init__(self, places: Places, port: int) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise Refused(f"port {port} cannot be used: {error.strerror}", "leave --port out") from error
        token, port, self._places = secrets.token_urlsafe(24), listener.getsockname()[1], places
        self.address = f"http://127.0.0.1:{port}/{token}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        # One thread, since a session is for one. A draft in the request stays in memory, out of /tmp.
        most = 10 * MAX_FILE_SIZE
        self._server = create_server(
            Guard(create(following(Session.of_server(places))), token, port),
            sockets=[listener],
            threads=1,
            max_request_body_size=most,
            inbuf_overflow=most,
            outbuf_overflow=most,
        )

    @contextmanager
    def doorway(self) -> Iterator[str]:
        """A private file that leads to the page. Any user can read a browser's command line."""
        path = self._places.file(f"open-{secrets.token_hex(4)}.html")
        page = (
            f'<meta http-equiv="refresh" content="0;url={self.address}"><a href="{self.address}">memsync</a>'
        )
        durable.save(path, page.encode(), durable=False)
        try:
            yield Path(path).as_uri()
        finally:
            durable.remove(path)

    def run(self) -> None:
        self._server.run()
