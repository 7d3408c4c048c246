"""Calls that are cancelled and made afresh: those that --op names, and those that are picked."""

import pytest

from tests.support.commands import SAMPLES
from tests.support.findings import (
    RECORDING,
    explore_buggy,
    explore_fixed,
    kinds_in,
    replay_witness,
    write_files,
)

SHOP = {
    "shop/__init__.py": "from .till import Till",
    "shop/till.py": """
        import asyncio, functools

        def logged(function):
            @functools.wraps(function)
            async def wrapper(*arguments, **keywords):
                return await function(*arguments, **keywords)
            return wrapper

        class Adder:
            running = 0
            async def add(self, first, *more, times=1, **named):
                self.running += times * (first + sum(more) + sum(named.values()))
                first = named = None
                await asyncio.sleep(0)
                total, self.running = self.running, 0
                return total

        class Till(Adder):
            def ring(self, price):
                return self.add(price)
            @logged
            async def audited(self):
                return await self.add(1)
            def never_waits(self):
                pass
    """,
    "program.py": """
        import asyncio
        from shop import Till

        async def main():
            till = Till()
            async def nested():
                return await till.add(2)
            await till.add(1, 2, times=2, tip=4)
            await asyncio.gather(till.ring(5))
            await till.audited()
            await nested()
            till.never_waits()

        asyncio.run(main())
    """,
}


@pytest.mark.parametrize(
    ("name", "fresh", "whole"),
    [
        ("shop.till.Adder.add", 28, 14),
        ("shop.Till.add", 28, 14),
        ("shop.till:Adder.add()", 28, 14),
        ("*.ad?", 28, 14),
        ("Till.ring", 10, 5),
        ("shop.Till.audited", 2, 1),
        ("program.main.nested", 4, 2),
        ("nested", 4, 2),
    ],
)
def test_op_restarts_the_named_call_with_its_arguments(halfdone, python, name, fresh, whole):
    write_files(halfdone.cwd, SHOP)
    explored = explore_buggy(
        halfdone, "--op", name, "--", python, "program.py", kind="not-restartable"
    )
    assert f"returned {fresh}, and in the baseline {whole}" in explored.stderr


@pytest.mark.parametrize(
    ("name", "cause"),
    [("shop.Till.ad", "matches no Python function"), ("Till.never_waits", "never waits in a call")],
)
def test_op_that_names_nothing_to_cancel_is_an_error(halfdone, python, name, cause):
    write_files(halfdone.cwd, SHOP)
    result = halfdone("explore", "-o", RECORDING, "--op", name, "--", python, "program.py").expect(
        2
    )
    assert name in result.stderr
    assert cause in result.stderr
    assert not (halfdone.cwd / RECORDING).exists()


def test_a_plain_recording_is_explored_and_a_restart_is_run_by_its_id(halfdone, python):
    program = SAMPLES / "python/closes_resource/buggy.py"
    halfdone("record", "-o", "plain.halfdone", "--", python, program).expect(0)
    result, report = halfdone.explore("-o", RECORDING, "--op", "ask", "plain.halfdone")
    assert kinds_in(report) == [("stale-reply", "confirmed")], result
    finding = report["findings"][0]
    other = next(one for one in finding["shown_by"] if one != finding["injection"])
    assert "AssertionError" in halfdone("replay", RECORDING, "--cancel-at", other).expect(1).stderr


def program_that_calls(body):
    return {"program.py": f"import asyncio, random\n{body}\nasyncio.run(main())"}


def test_a_result_that_is_never_the_same_is_not_compared(halfdone, python):
    body = """
async def token():
    await asyncio.sleep(0)
    return random.random()
async def main():
    await token()"""
    write_files(halfdone.cwd, program_that_calls(body))
    explore_fixed(halfdone, "--op", "token", "--", python, "program.py")


@pytest.mark.parametrize(("compare", "status"), [(False, 0), (True, 1)])
def test_results_are_compared_as_their_class_compares_them(halfdone, python, compare, status):
    body = f"""
from dataclasses import dataclass, field
@dataclass
class Page:
    text: str
    attempt: int = field(compare={compare})
attempts = []
async def get():
    attempts.append(None)
    await asyncio.sleep(0)
    return Page("hello", len(attempts))
async def main():
    await get()"""
    write_files(halfdone.cwd, program_that_calls(body))
    halfdone("explore", "--op", "get", "--", python, "program.py").expect(status)


def test_a_closure_that_a_factory_returned_is_code_under_test(halfdone, python):
    body = """
def reader_of(queue):
    async def take():
        item = await queue.get()
        await asyncio.sleep(0)
        return item
    return take
async def main():
    queue = asyncio.Queue()
    for item in "abc":
        queue.put_nowait(item)
    await reader_of(queue)()"""
    write_files(halfdone.cwd, program_that_calls(body))
    result, report = halfdone.explore("--", python, "program.py")
    assert [finding["kind"] for finding in report["findings"]] == ["lost-input"], result


def test_a_call_that_fails_when_made_twice_is_a_finding_only_if_named(halfdone, python):
    body = """
async def order(kitchen):
    kitchen.put_nowait("tea")
    await asyncio.sleep(0)
async def main():
    kitchen = asyncio.Queue()
    await order(kitchen)
    assert kitchen.qsize() == 1"""
    write_files(halfdone.cwd, program_that_calls(body))
    result, report = halfdone.explore("--", python, "program.py")
    result.expect(0)
    assert report["findings"] == []
    assert "order at program.py:8 was not restarted" in result.stderr
    explore_buggy(halfdone, "--op", "order", "--", python, "program.py", kind="cancel-after-commit")


def test_a_test_files_helpers_are_looked_through(halfdone, venv):
    files = {
        "counter.py": """
            import asyncio
            class Counter:
                depth = 0
                async def visit(self):
                    self.depth += 1
                    await asyncio.sleep(0)
                    self.depth -= 1
        """,
        "test_counter.py": """
            import asyncio, pytest
            from counter import Counter
            ready = []
            async def set_up():  # not safe to restart, and nobody minds
                assert not ready
                ready.append(True)
                await asyncio.sleep(0)
                ready.clear()
            async def visit(counter):
                await counter.visit()
            @pytest.mark.asyncio
            async def test_visit():
                await set_up()
                counter = Counter()
                await visit(counter)
                assert counter.depth == 0
        """,
    }
    write_files(halfdone.cwd, files)
    python = venv("3.12", ["pytest==9.2.0", "pytest-asyncio==1.3.0", "anyio==4.11.0"])
    result, report = halfdone.explore("--", python, "-m", "pytest", "-q")
    (finding,) = report["findings"]
    assert "this call of Counter.visit" in finding["circumstance"], result


@pytest.mark.parametrize(("release", "is_buggy"), [("4.5.3", True), ("4.5.5", False)])
def test_an_ordinary_test_exposes_the_stale_reply_in_redis(
    halfdone, venv, redis, release, is_buggy
):
    test = SAMPLES / "python/redis_two_keys/test_two_keys.py"
    command = ["--live", "--", venv("3.12", [f"redis=={release}"]), test]
    if is_buggy:
        explored = explore_buggy(halfdone, *command, kind="stale-reply", env=redis.env)
        redis.stop()
        replay_witness(halfdone, explored, "AssertionError")
    else:
        explore_fixed(halfdone, *command, env=redis.env)
