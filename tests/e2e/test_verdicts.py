"""Each way of injecting finds the bug that needs it, and each rule against false alarms holds."""

import json
import textwrap

import pytest

from tests.support.commands import SAMPLES
from tests.support.findings import HANG, RECORDING, explore_buggy, explore_fixed, replay_witness

# Sample: its kind, how it fails, a pattern in its witness's id, and words of its report.
BUGS = {
    "thread_leak": ("leaked-resource", HANG, "-d", "the process cannot exit"),
    "second_cancel": ("broken-invariant", HANG, "-again1", "waits at buggy.py:9, in Semaphore"),
    "own_cancel": ("broken-invariant", "AssertionError", "-c", "by a cancel of its task"),
    "rival_sleep": ("broken-invariant", "AssertionError", "h", "once a rival's 5 s sleep ended"),
    "endless_poll": ("broken-invariant", HANG, "-d", "with only timers going on"),
}


def findings_in(halfdone):
    return json.loads(halfdone("show", RECORDING, "--json", "-").expect(0).stdout)["findings"]


def copy_sample(sample, form, folder):
    (folder / form).write_text((SAMPLES / "python" / sample / form).read_text())
    return form


@pytest.mark.parametrize("sample", BUGS)
def test_buggy_form_is_one_confirmed_finding(halfdone, python, sample, tmp_path):
    kind, failure, id_part, words = BUGS[sample]
    explored = explore_buggy(
        halfdone, "--", python, copy_sample(sample, "buggy.py", tmp_path), kind=kind
    )
    assert words in explored.stderr
    (finding,) = findings_in(halfdone)
    assert id_part in finding["injection"][8:]
    replay_witness(halfdone, explored, failure)


@pytest.mark.parametrize("sample", [*BUGS, "torn_file"])
def test_fixed_form_has_no_finding(halfdone, python, sample):
    explore_fixed(halfdone, "--", python, SAMPLES / "python" / sample / "fixed.py")
    assert findings_in(halfdone) == []


def test_a_leak_that_nothing_meets_is_suspected_and_passes(halfdone, python, tmp_path):
    result, report = halfdone.explore("--", python, copy_sample("torn_file", "buggy.py", tmp_path))
    result.expect(0)
    (finding,) = report["findings"]
    assert (finding["kind"], finding["grade"]) == ("torn-output", "suspected")
    assert finding["leaks"][0]["resource"] == "report.csv"
    assert "11 of 20 bytes" in finding["leaks"][0]["summary"]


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


def test_a_check_inside_the_timeout_handler_is_harm(halfdone, python, tmp_path):
    body = """
        lock = asyncio.Lock()
        async def work():
            await lock.acquire()
            await asyncio.sleep(0.01)
            lock.release()
        try:
            await asyncio.wait_for(work(), 5)
        except TimeoutError:
            assert not lock.locked()
    """
    explore_buggy(halfdone, "--", python, write_program(tmp_path, body))


def test_a_later_timeout_is_harm_and_not_the_injected_one(halfdone, python, tmp_path):
    body = """
        lock = asyncio.Lock()
        async def work():
            await lock.acquire()
            await asyncio.sleep(0.01)
            lock.release()
        try:
            await asyncio.wait_for(work(), 5)
        except TimeoutError:
            pass
        await asyncio.wait_for(work(), 5)
    """
    explored = explore_buggy(halfdone, "--", python, write_program(tmp_path, body))
    assert "program.py:12 raised TimeoutError" in explored.stderr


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
