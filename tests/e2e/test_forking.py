"""Live runs are forked at the end of Python's start-up, and must not show it."""

import pytest

from tests.support.findings import RECORDING, explore_buggy, explore_fixed, write_files
from tests.support.user import BUGGY

# Takes a name that no earlier run may have taken.
CLAIMS = """
    import asyncio, os, random, time, uuid
    EARLY = {early}

    async def main():
        reader, writer = await asyncio.open_connection("127.0.0.1", os.environ["REDIS_PORT"])
        writer.write(f"SETNX name{{EARLY}}{{{late}}} 1\\r\\n".encode())
        assert await reader.readline() == b":1\\r\\n"
        writer.close()

    asyncio.run(main())
"""
UNIQUE = ["random.random()", "uuid.uuid4()", "os.getpid()", "time.time_ns()"]


@pytest.mark.parametrize("name", UNIQUE)
@pytest.mark.parametrize("when", ["early", "late"])
def test_each_run_has_names_of_its_own(halfdone, python, redis, name, when):
    write_files(halfdone.cwd, {"claim.py": CLAIMS.format(**{"early": 0, "late": 0, when: name})})
    explore_fixed(halfdone, "--live", "--", python, "claim.py", env=redis.env)


def test_start_up_is_not_repeated_and_its_files_are_as_it_left_them(halfdone, python):
    slow = "import time\nend = time.process_time() + 1\nwhile time.process_time() < end: pass\n"
    start = """
        import slow, tempfile
        with open("notes", "w") as notes:
            notes.write("a")
        unnamed = tempfile.TemporaryFile(buffering=0)
        unnamed.write(b"a")
    """
    check = """
        with open("notes", "a") as notes:
            notes.write("b")
        unnamed.write(b"b")
        unnamed.seek(0)
        assert (open("notes").read(), unnamed.read()) == ("ab", b"ab")
    """
    write_files(halfdone.cwd, {"slow.py": slow, "start.py": start, "check.py": check})
    program = "".join(
        path.read_text() for path in [halfdone.cwd / "start.py", BUGGY, halfdone.cwd / "check.py"]
    )
    (halfdone.cwd / "program.py").write_text(program)
    # Started afresh, the runs would need more than twice the budget.
    explored = explore_buggy(halfdone, "-j1", "--budget", "35s", "--", python, "program.py")
    assert "0 inconclusive" in explored.stderr
    assert "budget" not in explored.stderr
    assert "1 finding" in explored.stderr
    halfdone("replay", RECORDING, "--finding", 1).expect(1)


def test_a_seeded_generator_stays_seeded(halfdone, python):
    seeded = "import random\nrandom.seed(1)\n{}\nassert random.random() == 0.13436424411240122\n"
    fixed = BUGGY.with_name("fixed.py").read_text()
    (halfdone.cwd / "program.py").write_text(seeded.format(fixed))
    explore_fixed(halfdone, "--", python, "program.py")
