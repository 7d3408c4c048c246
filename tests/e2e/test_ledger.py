"""What the ledger says of effects, and what it must not do while it looks."""

import json

import pytest

from tests.support.findings import RECORDING, explore_buggy, kinds_in, write_files
from tools.environments import OTHER_LOOPS

PRYING = """
    import asyncio, os
    def pried(*_):
        os._exit(99)
    class Meta(type):
        __eq__ = __repr__ = __getattr__ = __len__ = __instancecheck__ = pried
        __hash__ = type.__hash__
        __name__ = __mro__ = __dict__ = property(pried)
    class Secretive(metaclass=Meta):
        __getattribute__ = __repr__ = __str__ = __eq__ = __len__ = __iter__ = __bool__ = pried
        __hash__ = __format__ = __dir__ = pried
        __class__ = __dict__ = size = property(pried)
    class Bag(list):
        __len__ = __iter__ = __getitem__ = __repr__ = pried
    class Table(dict):
        __len__ = __iter__ = items = keys = __repr__ = pried
    class Text(str):
        __len__ = __repr__ = __str__ = __getitem__ = pried
    held = []
    async def hold(thing, queue):
        queue.put_nowait(thing)
        held.append(queue.get_nowait())
        await asyncio.sleep(0.01)
        held.pop()
        return thing
    async def main():
        things = [Secretive(), Bag([1]), Table(a=1), Text("a"), Secretive, 10**5000, "\\udc80"]
        for thing in (things, things[0]):
            try:
                await asyncio.wait_for(hold(thing, asyncio.Queue()), 5)
            except asyncio.TimeoutError:
                pass
            assert not held
    asyncio.run(main())
"""


@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_looking_at_objects_runs_none_of_their_code(halfdone, venv, version):
    write_files(halfdone.cwd, {"program.py": PRYING})
    explored = explore_buggy(halfdone, "--", venv(version), "program.py")
    assert "held: 0 items before, 0 items after, 1 item now" in explored.stderr
    assert "0 inconclusive" in explored.stderr


def test_show_gives_the_effects_in_flight_at_each_boundary(halfdone, python):
    program = """
        import asyncio
        async def work(lock, queue):
            await asyncio.sleep(0)
            async with lock:
                queue.get_nowait()
                child = asyncio.create_task(asyncio.sleep(0))
                with open("out.txt", "w"):
                    await child
            await asyncio.sleep(0)
        async def main():
            orders = asyncio.Queue()
            orders.put_nowait("tea")
            await work(asyncio.Lock(), orders)
            await asyncio.sleep(0)
        asyncio.run(main())
    """
    write_files(halfdone.cwd, {"program.py": program})
    halfdone.explore("-o", RECORDING, "--", python, "program.py")
    boundaries = json.loads(halfdone("show", RECORDING, "--json", "-").stdout)["boundaries"]
    effects = [
        [f"{effect['site']} {effect['summary']}" for effect in boundary["effects"]]
        for boundary in boundaries
        if boundary["task"] == 1
    ]
    took = "program.py:5 took 'tea' from Queue orders"
    busiest = [
        "program.py:4 acquired Lock lock",
        took,
        "program.py:6 started task sleep",
        "program.py:7 began to write out.txt",
    ]
    assert effects == [[], busiest, [took], []]
    assert "in flight: acquired Lock lock" in halfdone("show", RECORDING).stdout


def test_what_a_private_file_held_is_not_quoted(halfdone, python):
    program = """
        import asyncio
        seen = {}
        async def use(queue):
            seen["token"] = await queue.get()
            await asyncio.sleep(0.01)
            seen["token"] = None
        async def main():
            queue = asyncio.Queue()
            queue.put_nowait(open("token").read())
            try:
                await asyncio.wait_for(use(queue), 5)
            except TimeoutError:
                assert not seen["token"]
        asyncio.run(main())
    """
    write_files(halfdone.cwd, {"program.py": program, "token": "hunter2"})
    (halfdone.cwd / "token").chmod(0o600)
    explored = explore_buggy(halfdone, "--", python, "program.py")
    assert "took <str of 7>" in explored.stderr
    assert "hunter2" not in explored.stderr + halfdone("show", RECORDING, "--json", "-").stdout


def wrapped(operation, afterwards):
    return f"""
import asyncio, subprocess
{operation}
async def main():
    try:
        await asyncio.wait_for(operation(), 5)
    except TimeoutError:
        pass
    {afterwards}
asyncio.run(main())"""


LEAKS = {
    "an item borrowed from a queue": (
        """
pool = asyncio.Queue()
pool.put_nowait(object())
async def operation():
    connection = await pool.get()
    await asyncio.sleep(0.01)
    pool.put_nowait(connection)""",
        "await operation()",
        ("leaked-resource", "took <object> from Queue pool, and never gave it back"),
    ),
    "a result that was delivered and never taken": (
        """
sent, got = [], []
async def operation():
    reply = asyncio.get_running_loop().create_future()
    async def answer():
        await asyncio.sleep(0.01)
        if not reply.done():
            reply.set_result(42)
            sent.append(42)
    sent_by.append(asyncio.create_task(answer()))
    got.append(await reply)
sent_by = []""",
        "assert sent == got",
        ("lost-input", "was handed the result 42"),
    ),
    "a child process": (
        """
children = []
async def operation():
    children.append(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
    await asyncio.sleep(0.01)
    children.pop().communicate()""",
        "assert not children",
        ("leaked-resource", "started a child process, and never saw it end"),
    ),
    "part of an entry in a file that stays open": (
        """
log = open("log.txt", "wb", buffering=0)
async def operation():
    log.write(b"5:")
    await asyncio.sleep(0.01)
    log.write(b"hello")""",
        "await operation(); assert b'5:5' not in open('log.txt', 'rb').read()",
        ("torn-output", "wrote 2 of 7 bytes to log.txt"),
    ),
    "an item from a plain list": (
        """
waiting, done = ["tea"], []
async def operation():
    order = waiting.pop()
    await asyncio.sleep(0.01)
    done.append(order)""",
        "assert waiting or done",
        ("lost-input", "waiting: 1 item before, 0 items after, 0 items now"),
    ),
}


@pytest.mark.parametrize("name", LEAKS)
def test_each_sort_of_effect_is_named(halfdone, python, name):
    operation, afterwards, (kind, words) = LEAKS[name]
    write_files(halfdone.cwd, {"program.py": wrapped(operation, afterwards)})
    result, report = halfdone.explore("--", python, "program.py")
    assert kinds_in(report) == [(kind, "confirmed")], result
    leak = report["findings"][0]["leaks"][0]
    assert words in leak["summary"], result
    assert (leak["fate"], leak["task"]) == ("leaked", 1)


def test_a_cancellation_while_the_loop_shuts_down_is_no_finding(halfdone, python):
    program = """
        import asyncio
        async def save():
            with open("state.txt", "w", buffering=1) as file:
                file.write("first\\n")
                await asyncio.sleep(0.01)
                file.write("second\\n")
        async def serve():
            try:
                await asyncio.sleep({serving})
            finally:
                try:
                    await asyncio.wait_for(save(), 5)
                except TimeoutError:
                    pass
        async def main():
            service = asyncio.create_task(serve())
            await asyncio.sleep(0.1)
        asyncio.run(main())
    """
    for serving, expected in [(0, [("torn-output", "suspected")]), (60, [])]:
        write_files(halfdone.cwd, {"program.py": program.format(serving=serving)})
        result, report = halfdone.explore("--", python, "program.py")
        assert kinds_in(report) == expected, result


TRIO = {
    "a lock that the program's own cancel leaks": (
        """
        slots = trio.Semaphore(1)
        async def work():
            await slots.acquire()
            await trio.sleep(0.001)
            slots.release()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(work)
            await trio.sleep(0.05)
            nursery.cancel_scope.cancel()
        await work()
        """,
        [("leaked-resource", "confirmed")],
    ),
    "half a frame read": (
        """
        near, far = map(trio.SocketStream, trio.socket.socketpair())
        await far.send_all(b"abcdefgh")
        async def frame():
            data = b""
            while len(data) < 4:
                data += await near.receive_some(4 - len(data))
            return data
        with trio.move_on_after(5):
            await frame()
        assert await frame() in (b"abcd", b"efgh")
        """,
        [("lost-input", "confirmed")],
    ),
    "a timeout that surfaces through a nursery": (
        """
        with trio.fail_after(5):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(trio.sleep, 0.01)
                nursery.start_soon(trio.to_thread.run_sync, int)
        """,
        [],
    ),
    "a race, a channel and a condition": (
        """
        sender, receiver = trio.open_memory_channel(0)
        changed, seen = trio.Condition(), []
        async def consume():
            async for item in receiver:
                async with changed:
                    seen.append(item)
                    changed.notify()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(consume)
            await sender.send(1)
            async with changed:
                while not seen:
                    await changed.wait()
            nursery.cancel_scope.cancel()
        """,
        [],
    ),
}


@pytest.mark.parametrize("name", TRIO)
def test_trio_is_followed_as_deeply(halfdone, loops, name):
    body, expected = TRIO[name]
    (halfdone.cwd / "program.py").write_text(
        f"import trio\nasync def main():{body}\ntrio.run(main)"
    )
    result, report = halfdone.explore("--", loops(), "program.py")
    assert kinds_in(report) == expected, result
    result.expect(1 if expected else 0)


def test_a_file_that_goes_only_with_the_tests_folder_was_left_behind(halfdone, python):
    program = """
        import asyncio, os, tempfile
        async def save(folder):
            handle, path = tempfile.mkstemp(dir=folder)
            os.close(handle)
            await asyncio.sleep(0.01)
            os.replace(path, folder + "/saved")
        async def main():
            with tempfile.TemporaryDirectory() as folder:
                await save(folder)
                await asyncio.sleep(0)
        asyncio.run(main())
    """
    write_files(halfdone.cwd, {"program.py": program})
    explored = explore_buggy(
        halfdone, "--op", "save", "--", python, "program.py", kind="leaked-resource"
    )
    assert "and left it behind" in explored.stderr


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_the_bytes_that_wake_a_loop_are_no_message(halfdone, venv, backend):
    program = f"""
        import anyio, pytest
        @pytest.fixture
        def anyio_backend():
            return "{backend}"
        @pytest.mark.anyio
        async def test_sums():
            with anyio.fail_after(5):
                for count in range(3):
                    assert await anyio.to_thread.run_sync(sum, [count, 1]) == count + 1
    """
    write_files(halfdone.cwd, {"test_sums.py": program})
    python = venv("3.12", [*OTHER_LOOPS, "pytest==9.2.0"])
    result, report = halfdone.explore("--", python, "-m", "pytest", "-q", "test_sums.py")
    assert report["findings"] == [], result
    result.expect(0)
