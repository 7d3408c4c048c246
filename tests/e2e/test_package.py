"""assert_cancel_safe, by itself and under halfdone."""

import pytest

from tests.support.commands import PACKAGE
from tests.support.findings import explore_buggy, explore_fixed, write_files
from tools import environments

ENV = {"PYTHONPATH": PACKAGE, "PYTHONDONTWRITEBYTECODE": 1}

OPERATIONS = """
    import asyncio, socket, halfdone
    total = 0
    lock = asyncio.Lock()
    async def pure(sleep=asyncio.sleep):
        await sleep(0)
        await sleep(0.001)
        return 2
    async def counting(sleep=asyncio.sleep):
        global total
        await sleep(0)
        total += 2
        await sleep(0.001)
        result, total = total, 0
        return result
    async def locking():
        await lock.acquire()
        await asyncio.sleep(0)
        lock.release()
        return 2
    async def swallowing():
        try:
            await asyncio.sleep(0)
        except asyncio.CancelledError:
            return None
        return 2
"""


def write_check(halfdone, check):
    write_files(
        halfdone.cwd,
        {"operations.py": OPERATIONS, "program.py": f"from operations import *\n{check}"},
    )
    return "program.py"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pure, 2", None),
        ("pure, 3", "the call, with nothing cancelled, returned 2, not 3"),
        (
            "counting, 2",
            "at boundary 2 of 2 (operations.py:12), while it was pending, a fresh call returned 4",
        ),
        ("locking, 2, timeout=0.2", "a fresh call did not end in 0.2 s, at operations.py:16"),
        ("swallowing, 2", "the call went on and returned None, not 2"),
        ("pure(), 2", "the factory must be a function"),
    ],
)
def test_it_works_without_the_probe(halfdone, plain, python, arguments, message):
    result = plain(
        python, write_check(halfdone, f"halfdone.assert_cancel_safe({arguments})"), env=ENV
    )
    result.expect(1 if message else 0)
    assert message in result.stderr if message else result.stderr == ""


@pytest.mark.parametrize(("loop", "sleep"), [("uvloop", "asyncio.sleep"), ("trio", "trio.sleep")])
@pytest.mark.parametrize(("operation", "status"), [("pure", 0), ("counting", 1)])
def test_the_async_form_works_on_other_loops(
    halfdone, plain, loops, loop, sleep, operation, status
):
    check = f"""import {loop}
async def main():
    await halfdone.assert_cancel_safe_async(lambda: {operation}({sleep}), 2)
{loop}.run(main{"()" if loop == "uvloop" else ""})"""
    program = write_check(halfdone, check)
    assert (
        "a fresh call returned 4" in plain(loops(), program, env=ENV).expect(status).stderr
    ) == status
    halfdone.explore("--", loops(), program, env=ENV)[0].expect(status)


@pytest.mark.parametrize("define", ["def", "async def"])
def test_on_pending_lets_the_call_go_on(halfdone, plain, python, define):
    check = f"""
async def main():
    queue = asyncio.Queue()
    {define} feed():
        if queue.empty():
            queue.put_nowait("tea")
    await halfdone.assert_cancel_safe_async(queue.get, "tea", on_pending=feed, timeout=1)
asyncio.run(main())"""
    program = write_check(halfdone, check)
    plain(python, program, env=ENV).expect(0)
    explore_fixed(halfdone, "--", python, program, env=ENV)


def test_under_halfdone_it_gains_the_ledger(halfdone, python):
    program = write_check(halfdone, "halfdone.assert_cancel_safe(locking, 2)")
    explored = explore_buggy(halfdone, "--", python, program, kind="leaked-resource", env=ENV)
    assert "operations.py:16 acquired Lock lock, and never gave it back" in explored.stderr


def test_under_halfdone_it_gains_latent_boundaries(halfdone, plain, python):
    check = """
async def main():
    near, far = socket.socketpair()
    near.setblocking(False)
    async def read_word():
        word = b""
        while len(word) < 4:
            if not word:
                far.send(b"ping")
            word += await asyncio.get_running_loop().sock_recv(near, 4 - len(word))
        return word
    await halfdone.assert_cancel_safe_async(read_word, b"ping")
asyncio.run(main())"""
    program = write_check(halfdone, check)
    plain(python, program, env=ENV).expect(0)
    explored = explore_buggy(halfdone, "--", python, program, env=ENV)
    assert "of a transfer" in explored.stderr


def test_the_package_installs(plain):
    python = environments.python("3.10")
    plain(python, "-m", "pip", "install", "--quiet", "--target", ".", PACKAGE, timeout=300).expect(
        0
    )
    found = plain(python, "-c", "import halfdone; print(halfdone.commit.__module__)").expect(0)
    assert found.stdout == "halfdone.contracts\n"
