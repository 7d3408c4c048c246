"""Each way of injecting finds the bug that needs it, and each rule against false alarms holds."""

import json
import textwrap

import pytest

from tests.support.findings import RECORDING, explore_buggy, explore_fixed


def findings_in(halfdone):
    return json.loads(halfdone("show", RECORDING, "--json", "-").expect(0).stdout)["findings"]


# The body of main() in programs that are correct, though most fail under some injection.
HARMLESS = {
    "the timeout surfaces": """
        await asyncio.wait_for(asyncio.sleep(0.01), 5)
    """,
    "the timeout is wrapped": """
        try:
            await asyncio.wait_for(asyncio.sleep(0.01), 5)
        except asyncio.TimeoutError:
            raise RuntimeError("too slow") from None
    """,
    "the timeout is reported by an assertion": """
        try:
            await asyncio.wait_for(asyncio.sleep(0.01), 5)
        except asyncio.TimeoutError:
            assert False, "too slow"
    """,
    "the timeout becomes an exit status": """
        try:
            await asyncio.wait_for(asyncio.sleep(0.01), 5)
        except asyncio.TimeoutError:
            raise SystemExit(7)
    """,
    "a wait gives up, and cancels nothing": """
        done, _ = await asyncio.wait([asyncio.create_task(asyncio.sleep(0.01))], timeout=5)
        assert done
    """,
    "the test insists on the winner of a race": """
        fast, slow = (asyncio.create_task(asyncio.sleep(time)) for time in (0.01, 5))
        done, losers = await asyncio.wait([fast, slow], return_when=asyncio.FIRST_COMPLETED)
        for loser in losers:
            loser.cancel()
        assert done == {fast}
    """,
    "a consumer starves once its producer is killed": """
        queue = asyncio.Queue()
        async def produce():
            for item in range(2):
                await asyncio.sleep(0)
                queue.put_nowait(item)
        producer = asyncio.create_task(produce())
        assert [await queue.get(), await queue.get()] == [0, 1]
        await producer
    """,
    "a worker is cancelled only once its work is done": """
        queue, seen = asyncio.Queue(), []
        async def consume():
            while True:
                seen.append(await queue.get())
        worker = asyncio.create_task(consume())
        for item in range(2):
            queue.put_nowait(item)
            await asyncio.sleep(0.01)
        worker.cancel()
        assert seen == [0, 1]
    """,
    "workers are cancelled only once the queue is joined": """
        queue = asyncio.Queue()
        async def work():
            while True:
                await queue.get()
                await asyncio.sleep(0.001)
                queue.task_done()
        workers = [asyncio.create_task(work()) for _ in range(2)]
        for item in range(3):
            queue.put_nowait(item)
        await queue.join()
        for worker in workers:
            worker.cancel()
    """,
    "a child process outlives the task that fed it": """
        child = await asyncio.create_subprocess_exec("cat", stdin=-1, stdout=-1)
        assert await asyncio.wait_for(child.communicate(b"hi"), 5) == (b"hi", None)
    """,
    "a sleep stands for work that never ends": """
        task = asyncio.create_task(asyncio.sleep(60))
        await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
    """,
}


def write_program(folder, body):
    body = textwrap.indent(textwrap.dedent(body), "    ")
    (folder / "program.py").write_text(
        f"import asyncio\nasync def main():{body}\nasyncio.run(main())"
    )
    return "program.py"


@pytest.mark.parametrize("version", ["3.10", "3.13"])
@pytest.mark.parametrize("name", HARMLESS)
def test_a_failure_that_is_no_harm_is_clean(halfdone, venv, version, name, tmp_path):
    explore_fixed(halfdone, "--", venv(version), write_program(tmp_path, HARMLESS[name]))


LEAKY_LOCK = """
    lock = asyncio.Lock()
    async def work():
        await lock.acquire()
        await asyncio.sleep(0.01)
        await asyncio.sleep(0.01)
        lock.release()
"""

# The body of main() in buggy programs, with the kind and words of their one finding.
HARMFUL = {
    "a check inside the timeout's handler": (
        LEAKY_LOCK
        + """
    try:
        await asyncio.wait_for(work(), 5)
    except TimeoutError:
        assert not lock.locked()
    """,
        "leaked-resource",
        "raised AssertionError",
    ),
    "a later timeout, which is not the injected one": (
        LEAKY_LOCK
        + """
    try:
        await asyncio.wait_for(work(), 5)
    except TimeoutError:
        pass
    await asyncio.wait_for(work(), 5)
    """,
        "leaked-resource",
        "raised TimeoutError",
    ),
    "a lock taken in a new thread": (
        """
        import threading
        lock = threading.Lock()
        async def work():
            await asyncio.to_thread(lock.acquire)
            lock.release()
        try:
            await asyncio.wait_for(work(), 5)
        except TimeoutError:
            pass
        await work()
        """,
        "broken-invariant",
        "in to_thread",
    ),
    "a buffered file that is read back": (
        """
        async def save():
            with open("list.txt", "w") as file:
                file.write("[")
                await asyncio.sleep(0.01)
                file.write("]")
        try:
            await asyncio.wait_for(save(), 5)
        except TimeoutError:
            pass
        assert open("list.txt").read() == "[]"
        """,
        "torn-output",
        "wrote 1 of 2 bytes to list.txt",
    ),
    "the second of two frames in one read": (
        """
        import socket
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours)
        asyncio.get_running_loop().call_later(0.01, theirs.send, b"\\1a\\6second")
        async def frame():
            return await reader.readexactly((await reader.readexactly(1))[0])
        frames = []
        while len(frames) < 2:
            try:
                frames.append(await asyncio.wait_for(frame(), 5))
            except TimeoutError:
                theirs.send(bytes(200))
        assert frames == [b"a", b"second"]
        """,
        "lost-input",
        "the next read began in the middle",
    ),
}


@pytest.mark.parametrize("name", HARMFUL)
def test_harm_is_one_finding(halfdone, venv, name, tmp_path):
    body, kind, words = HARMFUL[name]
    explored = explore_buggy(halfdone, "--", venv("3.13"), write_program(tmp_path, body), kind=kind)
    assert words in explored.stderr
    assert len(findings_in(halfdone)) == 1


def test_giving_up_with_an_exit_status_is_clean(halfdone, python, tmp_path):
    (tmp_path / "program.py").write_text(
        textwrap.dedent("""
        import asyncio
        async def main():
            try:
                await asyncio.wait_for(asyncio.sleep(0.01), 5)
            except TimeoutError:
                return 1
        raise SystemExit(asyncio.run(main()))
        """)
    )
    explore_fixed(halfdone, "--", python, "program.py")


def test_a_failure_from_the_delay_alone_is_inconclusive(halfdone, python, tmp_path):
    body = """
        clock = asyncio.get_running_loop().time
        start = clock()
        try:
            await asyncio.wait_for(asyncio.sleep(0.01), 5)
        except TimeoutError:
            pass
        assert clock() - start < 2
    """
    result, report = halfdone.explore("--", python, write_program(tmp_path, body))
    result.expect(3)
    assert report["findings"] == []
    assert "the same delay goes wrong with no cancellation" in result.stderr


IMPATIENT_SERVER = """
    served = 0
    async def serve(reader, writer):
        nonlocal served
        try:
            {before}
            await asyncio.wait_for(reader.readline(), 5)
            {after}
            writer.write(b"%d\\n" % served)
        except (asyncio.TimeoutError, ConnectionError):
            pass
        finally:
            writer.close()
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    for attempt in range({attempts}):
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        await asyncio.sleep(0.01)
        writer.write(b"next\\n")
        with __import__("contextlib").suppress(ConnectionError):
            if answer := await reader.readline():
                break
        answer = b""
    assert answer == b"1\\n", answer
"""


def test_a_server_that_hangs_up_on_its_own_timeout_is_clean(halfdone, python, tmp_path):
    body = IMPATIENT_SERVER.format(before="", after="served += 1", attempts=1)
    explore_fixed(halfdone, "--", python, write_program(tmp_path, body))


def test_a_wrong_answer_after_the_hang_up_is_harm(halfdone, python, tmp_path):
    body = IMPATIENT_SERVER.format(before="served += 1", after="", attempts=2)
    explored = explore_buggy(halfdone, "--", python, write_program(tmp_path, body))
    assert "AssertionError: b'2" in explored.stderr
