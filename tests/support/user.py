"""What a user has around halfdone: a terminal, files, programs, and servers of their own."""

import ctypes
import json
import os
import pty
import select
import shutil
import signal
import socket
import struct
import subprocess
import textwrap
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.commands import BINARY, SAMPLES

RUN = "run.halfdone"
BUGGY = SAMPLES / "python/stale_reply/buggy.py"
FIXED = SAMPLES / "python/stale_reply/fixed.py"

# The smallest program with a boundary of its own, in one line.
NAP = "import asyncio; exec('async def nap(): await asyncio.sleep(0.001)'); asyncio.run(nap())"

# Asks the Peer at the port in its argument, and copes with being cancelled anywhere.
CLIENT = """
    import asyncio, sys

    async def main():
        reader, writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
        try:
            writer.write(b"ping\\n")
            print((await reader.readline()).decode(), end="")
        finally:
            writer.close()

    asyncio.run(main())
"""

# The same, but it asks again once it is cancelled, for which a recording has no answer.
RETRYING_CLIENT = CLIENT.replace(
    "    asyncio.run(main())",
    """    async def retry():
        try:
            await main()
        except asyncio.CancelledError:
            await main()
            await main()
            raise

    asyncio.run(retry())""",
)


def write(path, text, mode=0o644):
    """Writes indented text as a file, and gives its path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    path.chmod(mode)
    return path


def compile_c(path, source, *flags):
    command = ["gcc", "-x", "c", "-o", path, "-", *flags]
    subprocess.run(command, input=source, text=True, check=True, timeout=60)
    return path


def install(prefix, probe=True):
    """Copies halfdone under `prefix`, and gives the copy's command."""
    (prefix / "bin").mkdir(parents=True)
    if probe:
        (prefix / "lib").mkdir()
        shutil.copy(BINARY.parents[1] / "lib/libhalfdone-probe.so", prefix / "lib")
    return Path(shutil.copy(BINARY, prefix / "bin"))


def snapshot(folder):
    """All that a user could notice of the files in a folder."""
    return {
        path: (path.lstat().st_mode, path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def wait_until(condition, what, timeout=20):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.01)


def processes_in(folder):
    """The ids of the processes whose working directory this is."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            if link.readlink() == folder:
                found.append(int(link.parent.name))
    return found


def chunk_spans(data):
    """The start, end and raw size of each chunk's body in a whole recording (docs/format.md)."""
    file_header, chunk_header, trailer = 56, 56, 16
    offset = file_header
    while offset < len(data) - trailer:
        stored, raw = struct.unpack_from("<II", data, offset + 16)
        start = offset + chunk_header
        offset = start + stored
        yield start, offset, raw


def contents(recording):
    """Everything that a recording holds, decompressed."""
    decompress = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
    decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
    decompress.restype = ctypes.c_size_t
    data = recording.read_bytes()
    bodies = []
    for start, end, raw in chunk_spans(data):
        body = ctypes.create_string_buffer(raw)
        assert decompress(body, raw, data[start:end], end - start) == raw
        bodies.append(body.raw)
    return b"".join(bodies)


class Terminal:
    """halfdone in the foreground of a real pseudo-terminal. `screen` is all that it has written."""

    def __init__(self, halfdone, *arguments, env=None):
        self.screen = ""
        self._master, slave = pty.openpty()
        added = {"XDG_CONFIG_HOME": halfdone.config, "TERM": "xterm", **(env or {})}
        self._process = subprocess.Popen(
            ["setsid", "--ctty", BINARY, *map(str, arguments)],
            cwd=halfdone.cwd,
            env=os.environ | {name: str(value) for name, value in added.items()},
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        os.close(self._master)

    def _read(self, deadline):
        """Returns False once nothing holds the terminal open."""
        ready = select.select([self._master], [], [], max(0, deadline - time.monotonic()))[0]
        assert ready, f"still waiting, with this on the screen:\n{self.screen}"
        try:
            self.screen += os.read(self._master, 65536).decode(errors="replace")
        except OSError:
            return False
        return True

    def wait_for(self, text, timeout=30):
        deadline = time.monotonic() + timeout
        while text not in self.screen:
            assert self._read(deadline), f"ended without {text!r}:\n{self.screen}"

    def type(self, keys):
        os.write(self._master, keys.encode())

    def finish(self, timeout=30):
        """Gives the exit status."""
        deadline = time.monotonic() + timeout
        while self._read(deadline):
            pass
        return self._process.wait(timeout)


class Peer:
    """A server outside the command, which answers each connection's first message with "pong"."""

    def __init__(self, listener):
        self.address = listener.getsockname()
        self._listener = listener
        self._visits = 0
        self._lock = threading.Lock()
        self.stopping = False

    @property
    def port(self):
        return self.address[1]

    @property
    def visits(self):
        """Connections or datagrams so far, with those still in the kernel's queue."""
        with self._lock, suppress(BlockingIOError):
            while True:
                self._serve_one()
        return self._visits

    def _serve_one(self):
        if self._listener.type == socket.SOCK_DGRAM:
            self._listener.recv(100)
            self._visits += 1
            return
        connection, _ = self._listener.accept()
        self._visits += 1
        with connection, suppress(OSError):
            connection.settimeout(2)
            if connection.recv(100):
                connection.sendall(b"pong\n")

    def serve(self):
        while not self.stopping:
            select.select([self._listener], [], [], 0.02)
            with self._lock, suppress(BlockingIOError):
                self._serve_one()


@contextmanager
def peer(address=("127.0.0.1", 0), kind=socket.SOCK_STREAM):
    """A Peer on loopback, or on a Unix socket if `address` is a string."""
    family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
    with socket.socket(family, kind) as listener:
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        listener.setblocking(False)
        server = Peer(listener)
        thread = threading.Thread(target=server.serve)
        thread.start()
        try:
            yield server
        finally:
            server.stopping = True
            thread.join()


def shown(halfdone, recording=RUN):
    return json.loads(halfdone("show", recording, "--json", "-").expect(0).stdout)


def boundary_ids(halfdone, recording=RUN):
    return [boundary["id"] for boundary in shown(halfdone, recording)["boundaries"]]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())
