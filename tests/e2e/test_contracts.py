"""halfdone.toml, the same in code, and acknowledgments."""

import shutil

import pytest

from tests.support.commands import PACKAGE, SAMPLES
from tests.support.findings import RECORDING, kinds_in, write_files

COMMIT = [("cancel-after-commit", "confirmed")]


def explore_bank(halfdone, python, contracts, *options):
    shutil.copy(SAMPLES / "python/cancel_after_commit/buggy.py", halfdone.cwd / "bank.py")
    (halfdone.cwd / "halfdone.toml").write_bytes(contracts.encode())
    return ("explore", *options, "--", python, "bank.py")


@pytest.mark.parametrize(
    "contracts",
    [
        'commit = "bank.Bank.commit"',
        '\ufeff# the bank\r\n\r\nCommit = [\r\n  " Bank.commit ",\r\n]\r\n',
        'commit = ["bank:Bank.comm*", "bank:Bank.comm*"]\nWait-Only-Cancellation = []',
        'commit = ["Bank.commit", "json.tool.main", "asyncio.Queue.join"]',
    ],
)
def test_a_file_as_people_write_it(halfdone, python, contracts):
    result, report = halfdone.explore(*explore_bank(halfdone, python, contracts)[1:])
    assert kinds_in(report) == COMMIT, result


@pytest.mark.parametrize(
    ("contracts", "line", "cause"),
    [
        ('\ncomit = ["Bank.commit"]', 2, "there is no key comit"),
        ('commit = [\n"Bank.commit",\n"Bank.comit"]', 3, "Bank.comit matches no Python function"),
        ('commit = ["bnak.Bank.commit"]', 1, "matches no Python function"),
        ("commit = [1]", 1, "must be text in quotes"),
        ('\n\ncommit = ["Bank.commit"', 3, "array"),
        ('[[suppress]]\nfunction = "Bank.pay"', 1, "needs a reason"),
        ('[[suppress]]\nfunction = "Bank.pay"\nreason = "x"\nkind = "stale"', 4, "no kind of"),
        ('[[suppress]]\nfunction = "Bank.pay"\nreason = "x"\ncommit = "a"', 4, "must come before"),
        ('[[acknowledgment]]\nfunction = "Bank.pay"', 1, "needs a publication"),
        ('[[acknowledgment]]\nfunction = "Bank.pay"\nfile = "{job}"', 3, "needs a job key"),
        ('[acknowledgment]\nfunction = "Bank.pay"\nfile = "a"\njob = "id"', 2, "no argument id"),
    ],
)
def test_a_mistake_is_an_error_with_its_line(halfdone, python, contracts, line, cause):
    result = halfdone(*explore_bank(halfdone, python, contracts)).expect(2)
    assert f"halfdone.toml:{line}: " in result.stderr
    assert cause in result.stderr


def test_a_file_that_is_too_long_or_missing_is_refused(halfdone, python):
    result = halfdone(*explore_bank(halfdone, python, "#" * 300_000)).expect(2)
    assert "at most 256 KiB" in result.stderr
    result = halfdone(*explore_bank(halfdone, python, "", "--contracts", "no.toml")).expect(2)
    assert "no.toml" in result.stderr


@pytest.mark.parametrize(
    ("kind", "expected"), [("cancel-after-commit", []), ("lost-input", COMMIT)]
)
def test_a_suppression_sets_aside_its_own_kind(halfdone, python, kind, expected):
    contracts = f"""commit = "Bank.commit"
        [[suppress]]
        function = "Bank.pay"
        kind = "{kind}"
        reason = "callers look the payment up"
    """
    result, report = halfdone.explore(*explore_bank(halfdone, python, contracts)[1:])
    assert kinds_in(report) == expected, result
    assert ("callers look the payment up" in result.stderr) == (not expected)


OWN_QUEUE = """
    import asyncio, halfdone
    class Mailbox:
        letters = ["first", "second"]
        @halfdone.consumes
        def pop(self):
            return self.letters.pop(0)
        {contract}
        async def read(self):
            letter = self.pop()
            await asyncio.sleep(0.01)
            return letter
    async def main():
        box = Mailbox()
        try:
            await asyncio.wait_for(box.read(), 5)
        except TimeoutError:
            pass
        await box.read()
    asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("contract", "expected"),
    [("", [("lost-input", "suspected")]), ("@halfdone.cancel_preserves_progress", [])],
)
def test_contracts_in_code_do_nothing_outside_halfdone(halfdone, plain, python, contract, expected):
    write_files(halfdone.cwd, {"program.py": OWN_QUEUE.format(contract=contract)})
    env = {"PYTHONPATH": PACKAGE}
    assert plain(python, "program.py", env=env).expect(0).stderr == ""
    result, report = halfdone.explore("--", python, "program.py", env=env)
    assert kinds_in(report) == expected, result


def test_work_that_goes_on_by_design_is_not_abandoned(halfdone, python):
    shutil.copy(SAMPLES / "python/supervised_task/buggy.py", halfdone.cwd)
    write_files(halfdone.cwd, {"halfdone.toml": 'wait_only_cancellation = ["save"]'})
    result, report = halfdone.explore("--", python, "buggy.py")
    assert report["findings"] == [], result


FEED = """
    import asyncio, halfdone
    stopped = set()
    async def stop(feed):
        stopped.add(feed)
    async def run(feed, writer):
        if feed not in stopped:
            await asyncio.sleep(0.001)
            writer.write(b"news")
    async def listen(reader, writer):
        await reader.read()
        writer.close()
    halfdone.acknowledgment(stop, socket="127.0.0.1:*", job="feed")
    async def main():
        server = await asyncio.start_server(listen, "127.0.0.1", 0)
        _, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        worker = asyncio.create_task(run(7, writer))
        {before}
        await stop(7)
        await worker
        writer.close()
    asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("before", "status", "words"),
    [
        ("await asyncio.sleep(0.05)", 1, 'sent "news" to 127.0.0.1'),
        ("", 3, "no other task published"),
        ("await worker", 3, "did not ask for the acknowledgment meanwhile"),
    ],
)
def test_an_acknowledgment_is_checked_or_inconclusive(halfdone, python, before, status, words):
    write_files(halfdone.cwd, {"program.py": FEED.format(before=before)})
    result, report = halfdone.explore("--", python, "program.py", env={"PYTHONPATH": PACKAGE})
    result.expect(status)
    assert words in result.stderr
    (requirement,) = report["requirements"]
    assert "job 7 publishes nothing more" in requirement["requirement"]


TRIO_EXPORT = """
    import trio
    class Export:
        cancelled = False
        def cancel(self):
            self.cancelled = True
        def publish(self):
            pass
        async def run(self):
            for _ in range(2):
                wanted = not self.cancelled
                await trio.sleep(0.001)
                if {check}:
                    self.publish()
    async def main():
        first, second = Export(), Export()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(first.run)
            nursery.start_soon(second.run)
            await trio.sleep(0.05)
            first.cancel()
    trio.run(main)
"""


@pytest.mark.parametrize(("check", "status"), [("wanted", 1), ("not self.cancelled", 0)])
def test_each_object_is_a_job_on_trio(halfdone, loops, check, status):
    contracts = '[[acknowledgment]]\nfunction = "Export.cancel"\npublication = "Export.publish"'
    write_files(
        halfdone.cwd, {"program.py": TRIO_EXPORT.format(check=check), "halfdone.toml": contracts}
    )
    result, report = halfdone.explore("-o", RECORDING, "--", loops(), "program.py")
    result.expect(status)
    for other in report["findings"][0]["shown_by"] if status else []:
        halfdone("replay", RECORDING, "--cancel-at", other).expect(0)
