"""A running `memsync ui`, and a plain HTTP client for it."""

import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from helpers.machine import MEMSYNC


class Served:
    def __init__(self, address):
        self.address, self.host, self.root = address, *urlsplit(address)[1:3]

    def request(self, path, form=None, **headers):
        """A POST if there is a form. A header that is None is left out."""
        usual = {"Origin": f"http://{self.host}", "Content-Type": "application/x-www-form-urlencoded"}
        sent = {k: v for k, v in ((usual if form is not None else {}) | headers).items() if v is not None}
        connection = HTTPConnection(self.host)
        connection.request("GET" if form is None else "POST", path, form and urlencode(form), sent)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response


@contextmanager
def served(machine):
    errors = machine.home / "ui.log"
    command = [*MEMSYNC, "ui", "--no-browser"]
    with (
        errors.open("w") as log,
        subprocess.Popen(command, env=machine.env, stdout=subprocess.PIPE, stderr=log) as ui,
    ):
        try:
            yield Served(ui.stdout.readline().decode().strip())
        finally:
            ui.terminate()
    assert "Traceback" not in errors.read_text(), errors.read_text()
