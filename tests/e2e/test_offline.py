"""Injected runs on the model: what needs no server, what leaves the recording, and live runs."""

import sys

import pytest

from tests.support.commands import SAMPLES
from tests.support.findings import RECORDING, explore_buggy, explore_fixed, kinds_in, write_files
from tests.support.user import BUGGY, shown

STALE_REPLY = SAMPLES / "python/cases/redis-stale-reply/program.py"
PYTEST = ["pytest==9.2.0"]

# After a timeout it says something that the baseline never said, and waits for the answer.
SAYS_SORRY = """
    import asyncio, os

    async def ask(command):
        reader, writer = await asyncio.open_connection("127.0.0.1", os.environ["REDIS_PORT"])
        try:
            writer.write(command + b"\\r\\n")
            return await reader.readline()
        finally:
            writer.close()

    async def main():
        lock = asyncio.Lock()

        async def count():
            await lock.acquire()
            await ask(b"INCR visits")
            lock.release()

        try:
            await asyncio.wait_for(count(), 4)
        except asyncio.TimeoutError:
            assert await ask(b"SET sorry 1") == b"+OK\\r\\n"

    asyncio.run(main())
"""

# A cancel between the two commands leaves the key, which fails each later run.
LEAVES_A_KEY = """
    import asyncio, os

    async def main():
        reader, writer = await asyncio.open_connection("127.0.0.1", os.environ["REDIS_PORT"])
        try:
            writer.write(b"SETNX busy 1\\r\\n")
            assert await reader.readline() == b":1\\r\\n"
            await asyncio.sleep(0.001)
            writer.write(b"DEL busy\\r\\n")
            await reader.readline()
        finally:
            writer.close()

    asyncio.run(main())
"""
FLUSH = """
    import socket, sys
    with socket.create_connection(("127.0.0.1", sys.argv[1])) as server:
        server.sendall(b"FLUSHALL\\r\\n")
        server.recv(16)
"""


def test_a_recording_is_explored_once_its_server_is_gone(halfdone, venv, redis):
    python = venv("3.12", ["redis==4.5.3"])
    halfdone("record", "-o", "plain.halfdone", "--", python, STALE_REPLY, env=redis.env).expect(0)
    redis.stop()
    explore_buggy(halfdone, "plain.halfdone", kind="stale-reply")
    assert "AssertionError" in halfdone("replay", RECORDING, "--finding", 1).expect(1).stderr

    injection = shown(halfdone, RECORDING)["findings"][0]["injection"]
    cancelled = halfdone("replay", "plain.halfdone", "--cancel-at", injection, "-o", "one.halfdone")
    assert "AssertionError" in cancelled.expect(1).stderr
    assert shown(halfdone, "one.halfdone")["processes"][0]["modelled_from"] > 0


def test_a_run_that_leaves_the_recording_gets_no_reply_and_is_redone_live(halfdone, python, redis):
    write_files(halfdone.cwd, {"sorry.py": SAYS_SORRY})
    halfdone("record", "-o", "plain.halfdone", "--", python, "sorry.py", env=redis.env).expect(0)
    result, report = halfdone.explore("plain.halfdone", "--offline")
    left = [one for one in report["injections"] if "left the recording" in one["reason"]]
    assert left, result
    assert {one["grade"] for one in left} == {"inconclusive"}
    assert any("Lock" in effect["summary"] for one in left for effect in one["effects"])
    assert (redis.ask(b"GET visits"), redis.ask(b"EXISTS sorry")) == (b"$1\r\n1\r\n", b":0\r\n")

    result, report = halfdone.explore("plain.halfdone", "--live")
    live = {one["id"] for one in report["injections"] if not one["offline"]}
    assert live >= {one["id"] for one in left}, result
    assert len(live) < report["runs"]["total"]
    assert report["runs"]["inconclusive"] == 0, result
    assert redis.ask(b"EXISTS sorry") == b":1\r\n"


def test_what_one_run_leaves_on_a_server_is_no_finding_of_another(halfdone, python, redis):
    write_files(halfdone.cwd, {"key.py": LEAVES_A_KEY, "flush.py": FLUSH})
    command = ("--live", "--runs", "live", "--", python, "key.py")
    result, report = halfdone.explore(*command, env=redis.env)
    assert redis.ask(b"EXISTS busy") == b":1\r\n"
    assert (result.status, report["findings"]) == (3, []), result

    redis.ask(b"FLUSHALL")
    reset = f"{sys.executable} flush.py {redis.port}"
    explore_fixed(halfdone, "--reset", reset, *command, env=redis.env)


def test_a_reset_that_fails_ends_the_sweep(halfdone, python):
    failed = halfdone("explore", "--runs", "live", "--reset", "exit 7", "--", python, BUGGY)
    assert "--reset exited with status 7" in failed.expect(2).stderr


def test_a_finding_is_told_before_the_sweep_ends(halfdone, python):
    said = explore_buggy(halfdone, "--progress", "-j", 1, "--", python, BUGGY).stderr
    later = said[said.index("halfdone: found stale-reply at ") :]
    assert later.count(" injections, 1 finding\n") > 10


def test_a_long_loop_takes_no_more_runs_than_a_short_one(halfdone, python):
    loop = """
        import asyncio, sys

        async def main():
            for _ in range(int(sys.argv[1])):
                await asyncio.sleep(0)

        asyncio.run(main())
    """
    write_files(halfdone.cwd, {"loop.py": loop})
    runs = {
        (count, *more): halfdone.explore(*more, "--", python, "loop.py", count)[1]["runs"]
        for count, *more in [(50,), (100_000,), (50, "--exhaustive")]
    }
    assert runs[(100_000,)]["total"] == runs[(50,)]["total"] < 20
    assert runs[(100_000,)]["skipped"] > 99_000
    assert runs[50, "--exhaustive"]["total"] >= 50
    assert runs[50, "--exhaustive"]["skipped"] == 0


def test_a_visit_with_other_effects_in_flight_is_no_repeat(halfdone, python):
    loop = """
        import asyncio

        async def work(lock):
            for number in range(40):
                if number == 20:
                    await lock.acquire()
                await asyncio.sleep(0)
                if number == 20:
                    lock.release()

        async def main():
            lock = asyncio.Lock()
            try:
                await asyncio.wait_for(work(lock), 4)
            except asyncio.TimeoutError:
                pass
            await lock.acquire()

        asyncio.run(main())
    """
    write_files(halfdone.cwd, {"loop.py": loop})
    explore_buggy(halfdone, "--", python, "loop.py", kind="leaked-resource")


def test_forks_share_no_file_and_keep_a_parked_thread(halfdone, python):
    program = """
        import asyncio, os

        async def main():
            with open("log", "a") as log:
                for step in "abcdefgh":
                    await asyncio.to_thread(sum, range(300_000))
                    try:
                        await asyncio.wait_for(asyncio.sleep(0.001), 4)
                    except asyncio.TimeoutError:
                        open("late", "x").close()
                    print(step, end="", file=log, flush=True)
            assert open("log").read() == "abcdefgh"

        asyncio.run(main())
    """
    write_files(halfdone.cwd, {"program.py": program})
    result, report = halfdone.explore("-j", 2, "--exhaustive", "--", python, "program.py")
    result.expect(0)
    assert report["runs"]["clean"] > 30
    assert all(one["offline"] for one in report["injections"])
    assert not (halfdone.cwd / "log").exists()


# Each test tells the server of itself, and the first has a timeout that it copes with.
SUITE = """
    import asyncio, os, socket, threading, time, unittest

    def tell(name):
        with socket.create_connection(("127.0.0.1", os.environ["REDIS_PORT"])) as server:
            server.sendall(b"INCR %s\\r\\n" % name)
            server.recv(16)

    async def wait():
        try:
            await asyncio.wait_for(asyncio.sleep(0.001), 4)
        except asyncio.TimeoutError:
            {after_timeout}

    class Tests(unittest.TestCase):
        def test_a(self):
            tell(b"first")
            asyncio.run(wait())

        def test_b(self):
            tell(b"second")
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_run_ends_with_the_test_that_it_was_injected_into(halfdone, venv, redis, runner):
    write_files(halfdone.cwd, {"test_two.py": SUITE.format(after_timeout="pass")})
    command = ("--", venv("3.12", PYTEST), "-m", runner, "test_two.py")
    explore_fixed(halfdone, "--live", "--runs", "live", *command, env=redis.env)
    first, second = (int(redis.ask(b"GET " + key).split()[1]) for key in (b"first", b"second"))
    assert second <= 2 < first  # the baseline and its control


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_thread_that_keeps_a_suite_alive_is_still_a_hang(halfdone, venv, redis, runner):
    leak = "threading.Thread(target=threading.Event().wait).start()"
    write_files(halfdone.cwd, {"test_two.py": SUITE.format(after_timeout=leak)})
    command = ("--", venv("3.12", PYTEST), "-m", runner, "test_two.py")
    result, report = halfdone.explore("--live", *command, env=redis.env)
    assert [grade for _, grade in kinds_in(report)] == ["confirmed"], result
    assert report["findings"][0]["harm"][0] == "the process cannot exit:", result
