"""Promise 4: replays and injected runs spare files, processes and peers."""

import os
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack

import pytest

from tests.support.user import (
    NAP,
    RETRYING_CLIENT,
    RUN,
    peer,
    shown,
    snapshot,
    write,
)

# Runs the code in its first argument only when cancelled, so never in the baseline.
ON_CANCEL = """
    import asyncio, os, socket, subprocess, sys

    async def main():
        if "--serve" in sys.argv:
            own = socket.create_server(("127.0.0.1", 0))
        if "--visit" in sys.argv:
            socket.create_connection(("127.0.0.1", int(sys.argv[-1]))).close()
        try:
            await asyncio.sleep(0.001)
        except asyncio.CancelledError:
            print("trying", flush=True)
            try:
                exec(sys.argv[1])
            except OSError as error:
                print(error)
            raise

    asyncio.run(main())
"""


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "120"]) as process:
        yield process
        process.kill()


@pytest.fixture
def on_cancel(halfdone, python):
    """on_cancel(code) has injected runs execute the code, under both replay and explore."""

    def run(code, *arguments, options=()):
        program = write(halfdone.cwd / "on_cancel.py", ON_CANCEL)
        halfdone("record", "-o", RUN, "--", python, program, code, *arguments).expect(0)
        boundary = shown(halfdone)["boundaries"][0]["id"]
        result = halfdone("replay", RUN, "--cancel-at", boundary, *options)
        assert "trying" in result.stdout, result
        assert halfdone.explore(RUN, *options)[1]["runs"]["total"] > 0

    return run


def through(helper, action, target):
    return f"subprocess.call({[str(helper), action, str(target)]})"


def was_spared(process):
    """Ends the process. A fatal signal that was sent before this one would be its status."""
    process.kill()
    return process.wait() == -signal.SIGKILL


class TestFilesAreSpared:
    CHANGES = """
        import asyncio, mmap, os, shutil, sqlite3, subprocess

        os.chdir("data")
        with open("log", "a") as log:
            log.write("more")
        with open("mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
            view[:1] = b"M"
        os.truncate("long", 1)
        os.chmod("long", 0o640)
        os.utime("long", (1, 1))
        os.rename("old", "new")
        os.link("new", "hard")
        os.symlink("new", "soft")
        os.unlink("doomed")
        shutil.rmtree("tree")
        os.mkdir("made")
        with sqlite3.connect("db") as database:
            database.execute("create table t(x)")
        subprocess.check_call("echo child >>log", shell=True)
        print(open("log").read(), sorted(os.listdir()))

        async def main():
            await asyncio.sleep(0.001)

        asyncio.run(main())
    """

    @staticmethod
    def fill(folder):
        for name in "log", "mapped", "long", "old", "doomed", "tree/leaf":
            write(folder / name, "original")
        return snapshot(folder)

    def test_by_explore_and_its_baseline(self, halfdone, python):
        before = self.fill(halfdone.cwd / "data")
        result = halfdone("explore", "--", python, write(halfdone.cwd / "p.py", self.CHANGES))
        assert snapshot(halfdone.cwd / "data") == before
        assert "originalmorechild" in result.expect(0).stdout

    @pytest.mark.parametrize("options", [[], ["--live"]], ids=["exact", "live"])
    def test_by_replay(self, halfdone, python, options):
        data = halfdone.cwd / "data"
        self.fill(data)
        program = write(halfdone.cwd / "p.py", self.CHANGES)
        recorded = halfdone("record", "-o", RUN, "--", python, program).expect(0)
        data.rename(halfdone.cwd / "used")
        before = self.fill(data)
        replayed = halfdone("replay", RUN, *options)
        assert snapshot(data) == before
        assert replayed.expect(0).stdout == recorded.stdout

    @pytest.mark.parametrize("action", ["append", "unlink", "chmod"])
    def test_by_a_static_helper(self, halfdone, plain, on_cancel, helper, action):
        file = write(halfdone.cwd / "data/file", "original")
        before = snapshot(file.parent)
        on_cancel(through(helper, action, file))
        assert snapshot(file.parent) == before
        plain(helper, action, file).expect(0)
        assert snapshot(file.parent) != before


class TestProcessesAreSpared:
    def test_by_replay(self, halfdone, python, bystander):
        # SIGCONT is harmless when recorded, and visible once the process has been stopped.
        code = f"import os, signal; os.kill({bystander.pid}, signal.SIGCONT)"
        halfdone("record", "-o", RUN, "--", python, "-c", code).expect(0)
        bystander.send_signal(signal.SIGSTOP)
        os.waitpid(bystander.pid, os.WUNTRACED)
        halfdone("replay", RUN).expect(0)
        assert os.waitpid(bystander.pid, os.WCONTINUED | os.WNOHANG) == (0, 0)

    @pytest.mark.parametrize(
        "code",
        [
            "os.kill({}, 15)",
            "import signal; signal.pidfd_send_signal(os.pidfd_open({}), 15)",
            "subprocess.call('kill {}', shell=True)",
        ],
    )
    def test_by_injected_runs(self, on_cancel, bystander, code):
        on_cancel(code.format(bystander.pid))
        assert was_spared(bystander)

    def test_by_a_static_helper(self, on_cancel, bystander, helper):
        on_cancel(through(helper, "signal", bystander.pid))
        assert was_spared(bystander)


class TestPeersAreSpared:
    def test_without_live(self, halfdone, python):
        program = write(halfdone.cwd / "client.py", RETRYING_CLIENT)
        with peer() as server:
            halfdone("record", "-o", RUN, "--", python, program, server.port).expect(0)
            assert halfdone("replay", RUN).expect(0).stdout == "pong\n"
            boundary = shown(halfdone)["boundaries"][0]["id"]
            for result in (
                halfdone("replay", RUN, "--cancel-at", boundary, stdin="y\n").expect(125),
                halfdone("explore", RUN, stdin="y\n").expect(3),
                halfdone("explore", RUN, "--trust").expect(3),
            ):
                assert f"127.0.0.1:{server.port}" in result.stderr
                assert "--live" in result.stderr
            assert server.visits == 1

    def test_datagram_peer_needs_live_too(self, halfdone, python):
        with peer(kind=socket.SOCK_DGRAM) as server:
            send = f"socket.socket(type=2).sendto, b'x', {server.address}"
            code = f"import atexit, socket; atexit.register({send}); {NAP}"
            result = halfdone("explore", "--", python, "-c", code)
            assert server.visits == 1
            assert "--live" in result.expect(3).stderr

    @pytest.mark.parametrize("sender", ["program", "static helper"])
    @pytest.mark.parametrize(
        "way", ["tcp", "tcp beside own server", "tcp with live", "udp", "unix"]
    )
    def test_outside_the_baseline(self, plain, on_cancel, helper, sender, way):
        protocol = way.split()[0]
        with ExitStack() as stack:
            if protocol == "unix":
                folder = stack.enter_context(tempfile.TemporaryDirectory())
                server = stack.enter_context(peer(f"{folder}/socket"))
                target, made = server.address, "socket.AF_UNIX"
            else:
                kind = socket.SOCK_DGRAM if protocol == "udp" else socket.SOCK_STREAM
                server = stack.enter_context(peer(kind=kind))
                target, made = server.port, f"type={int(kind)}"
            code = f"s = socket.socket({made}); s.connect({server.address!r}); s.send(b'x')"
            if sender == "static helper":
                code = through(helper, protocol, target)

            if way == "tcp with live":
                known = stack.enter_context(peer())
                on_cancel(code, "--visit", known.port, options=["--live"])
                assert known.visits > 1
            else:
                on_cancel(code, *(["--serve"] if way == "tcp beside own server" else []))
            assert server.visits == 0
            plain(helper, protocol, target).expect(0)
            assert server.visits == 1

    def test_peer_of_a_static_helper_in_the_baseline(self, halfdone, python, helper):
        with peer() as server:
            code = f"import subprocess; {through(helper, 'tcp', server.port)}; {NAP}"
            halfdone("explore", "-o", RUN, "--", python, "-c", code)
            halfdone("replay", RUN).expect(0)
            assert server.visits == 1
