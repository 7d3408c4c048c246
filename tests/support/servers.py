"""Real Redis and PostgreSQL servers on loopback, each private to one test."""

import os
import pwd
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tools.environments import debian_file


def free_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


class Server:
    """A running server. `env` tells a sample its port."""

    def __init__(self, process, port, port_variable, stop_signal):
        self.port = port
        self.env = {port_variable: port}
        self._process = process
        self._stop_signal = stop_signal

    def ask(self, line):
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(line + b"\r\n")
            return connection.recv(64)

    def stop(self):
        """Returns once the port is closed. Harmless if the server has already stopped."""
        self._process.send_signal(self._stop_signal)
        self._process.wait(timeout=30)


@contextmanager
def redis():
    port = free_port()
    command = [debian_file("usr/bin/redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
    with (
        tempfile.TemporaryDirectory(prefix="halfdone-redis-") as home,
        _serving([*command, "--save", ""], home, port, "REDIS_PORT", signal.SIGKILL) as server,
    ):
        yield server


@contextmanager
def postgres():
    """Trusts the user "postgres", with no password."""
    programs = debian_file("usr/lib/postgresql/*/bin/initdb").parent
    # Not under pytest's directory, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="halfdone-postgres-") as home:
        user = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=postgres", "--auth=trust", "--no-sync", "--no-locale", "-EUTF8"]
        subprocess.run(
            [programs / "initdb", *options, "data"],
            cwd=home,
            stdout=subprocess.DEVNULL,
            check=True,
            timeout=120,
            **user,
        )
        port = free_port()
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port)]
        command += ["-c", "unix_socket_directories=", "-c", "fsync=off"]
        # SIGQUIT, unlike SIGKILL, also ends the sessions.
        with _serving(command, home, port, "PG_PORT", signal.SIGQUIT, **user) as server:
            yield server


@contextmanager
def _serving(command, home, port, port_variable, stop_signal, **user):
    log = Path(home, "log")
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=home, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **user
        )
    server = Server(process, port, port_variable, stop_signal)
    try:
        # The log, unlike a connection, proves that the listener is this server.
        deadline = time.monotonic() + 60
        while "ready to accept connections" not in log.read_text().lower():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.02)
        yield server
    finally:
        server.stop()
