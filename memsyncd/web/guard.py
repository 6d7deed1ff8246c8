"""Keeps other local users and other web sites out.

The token is the first part of every path. A cookie would also go to every other port of this host.
"""

import hmac
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

_HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
]


class Guard:
    def __init__(self, application: WSGIApplication, token: str, port: int) -> None:
        self._application, self._token = application, token
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        token, _, path = environ["PATH_INFO"].removeprefix("/").partition("/")

        def start(status: str, headers: list[tuple[str, str]], *more: Any) -> Any:
            kept = [] if path.startswith("static/") else [("Cache-Control", "no-store")]
            return start_response(status, [*headers, *_HEADERS, *kept], *more)

        if not self._is_from_the_page(environ) or not hmac.compare_digest(
            token.encode(), self._token.encode()
        ):
            start("403 Forbidden", [("Content-Type", "text/plain")])
            return [b"Open the address that `memsync ui` printed. Each run has a new one.\n"]
        return self._application(environ | {"SCRIPT_NAME": f"/{token}", "PATH_INFO": f"/{path}"}, start)

    def _is_from_the_page(self, environ: WSGIEnvironment) -> bool:
        host = environ.get("HTTP_HOST")
        own, only_reads = f"http://{host}", environ["REQUEST_METHOD"] in ("GET", "HEAD")
        return host in self._hosts and environ.get("HTTP_ORIGIN", own if only_reads else None) == own
