"""Git servers on loopback, and a relay in front of them that can cut a connection or hang."""

import base64
import getpass
import os
import select
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from helpers.machine import write

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
PASSWORD = "open-sesame-42"


@contextmanager
def serving(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        server, client, sent = self.server, self.request, 0
        with suppress(OSError):
            while server.hangs and client.recv(65536):
                pass
            with server.connect() as upstream:
                while True:
                    for source in select.select([client, upstream], [], [])[0]:
                        data = source.recv(8192)
                        sent += len(data) * (source is client)
                        if not data or sent > server.cut_after:
                            return
                        (upstream if source is client else client).sendall(data)


@contextmanager
def relay(connect):
    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)) as server:
        server.connect, server.hangs, server.cut_after = connect, False, float("inf")
        yield server


@contextmanager
def over_ssh(remote, machines):
    """The URL names a host that only the machines' own SSH config knows."""
    folder = remote.parent / "sshd"
    folder.mkdir()
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    settings = [f"HostKey {folder}/host", f"AuthorizedKeysFile {folder}/user.pub", f"SetEnv HOME={folder}"]
    settings += ["StrictModes no", "PasswordAuthentication no", "PermitUserRC no"]
    command = [SSHD, "-i", "-E", folder / "log", "-f", write(folder / "config", "\n".join(settings))]

    @contextmanager
    def connect():
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(command, stdin=theirs, stdout=theirs)
        with process, ours:
            yield ours

    with relay(connect) as server:
        known = write(folder / "known_hosts", "memory " + (folder / "host.pub").read_text())
        for machine in machines:
            config = write(
                machine.home / ".ssh/config",
                f"Host memory\nHostName 127.0.0.1\nPort {server.server_address[1]}\n"
                f"User {getpass.getuser()}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
                f"UserKnownHostsFile {known}\nHostKeyAlias memory\n",
            )
            # ssh finds its config through the password file, not HOME.
            write(machine.home / ".gitconfig", f"[core]\nsshCommand = ssh -F {config}\n")
        server.url, server.lock_out = f"memory:{remote}", (folder / "user").unlink
        yield server


class Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if (
            self.headers.get("Authorization")
            != "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        ):
            self.wfile.write(b'HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.server.root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        reply = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    do_POST = do_GET


@contextmanager
def over_http(remote, machines):
    """The password comes from the machines' own credential helper."""
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Backend)) as backend:
        backend.root = str(remote.parent)
        with relay(lambda: socket.create_connection(backend.server_address)) as server:
            host = f"127.0.0.1:{server.server_address[1]}"
            stores = [
                write(machine.home / ".git-credentials", f"http://me:{PASSWORD}@{host}\n")
                for machine in machines
            ]
            for machine in machines:
                write(machine.home / ".gitconfig", "[credential]\nhelper = store\n")
            server.url, server.lock_out = f"http://{host}/{remote.name}", stores[0].unlink
            yield server
