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
LIVE = ("--live", "--runs", "live")
UNIQUE = ["random.random()", "uuid.uuid4()", "os.getpid()", "time.time_ns()"]


@pytest.mark.parametrize("name", UNIQUE)
@pytest.mark.parametrize("when", ["early", "late"])
def test_each_run_has_names_of_its_own(halfdone, python, redis, name, when):
    write_files(halfdone.cwd, {"claim.py": CLAIMS.format(**{"early": 0, "late": 0, when: name})})
    explore_fixed(halfdone, *LIVE, "--", python, "claim.py", env=redis.env)


def count_imports(redis):
    return int(redis.ask(b"SCARD imports")[1:])


def test_imports_are_not_repeated(halfdone, python, redis):
    # A generator that a library seeds as it is imported is the one thing that shows it.
    library = "import os, subprocess\nsubprocess.run('true')\nTOKEN = os.urandom(8).hex()\n"
    program = CLAIMS.format(early="__import__('library').TOKEN", late=0)
    program = program.replace("SETNX name", "SADD imports ").replace('== b":1\\r\\n"', "")
    write_files(halfdone.cwd, {"site-packages/library.py": library, "claim.py": program})
    env = redis.env | {"PYTHONPATH": halfdone.cwd / "site-packages"}
    result, report = halfdone.explore(*LIVE, "--exhaustive", "--", python, "claim.py", env=env)
    assert report["runs"]["clean"] > 8, result
    # The baseline's, one for all other runs, and what a torn request may add.
    assert count_imports(redis) <= 4


@pytest.mark.parametrize("runs", ["forked", "live"])
def test_files_are_as_the_start_up_left_them(halfdone, python, runs):
    start = """
        import tempfile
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
    write_files(halfdone.cwd, {"start.py": start, "check.py": check})
    program = "".join(
        path.read_text() for path in [halfdone.cwd / "start.py", BUGGY, halfdone.cwd / "check.py"]
    )
    (halfdone.cwd / "program.py").write_text(program)
    explored = explore_buggy(halfdone, "--runs", runs, "--", python, "program.py")
    assert "0 inconclusive" in explored.stderr
    assert "1 finding" in explored.stderr
    halfdone("replay", RECORDING, "--finding", 1).expect(1)


def test_a_seeded_generator_stays_seeded(halfdone, python):
    seeded = "import random\nrandom.seed(1)\n{}\nassert random.random() == 0.13436424411240122\n"
    fixed = BUGGY.with_name("fixed.py").read_text()
    (halfdone.cwd / "program.py").write_text(seeded.format(fixed))
    explore_fixed(halfdone, *LIVE, "--", python, "program.py")


IMPORTS_IN_ITS_TASK = """
    import asyncio, os, random

    async def main():
        import library
        {draw}
        loop = asyncio.get_running_loop()
        await asyncio.sleep(0.001)
        woken = loop.create_future()
        loop.call_soon_threadsafe(woken.set_result, None)
        await woken
        reader, writer = await asyncio.open_connection("127.0.0.1", os.environ["REDIS_PORT"])
        writer.write(f"SADD imports {{library.TOKEN}}\\r\\n".encode())
        await reader.readline()
        writer.close()

    asyncio.run(main())
"""


@pytest.mark.parametrize("version", ["3.11", "3.12"])
@pytest.mark.parametrize("draw", ["", "random.random()"])
def test_a_fork_may_come_after_the_loop_is_made(halfdone, venv, redis, version, draw):
    # Once the program has drawn a number, runs are forked before the loop.
    token = "import os\nTOKEN = os.urandom(8).hex()\n"
    program = IMPORTS_IN_ITS_TASK.format(draw=draw)
    files = {"site-packages/library.py": token, "program.py": program}
    if draw:
        files["program.py"] = program.replace("os, random", "os, random, library")
    write_files(halfdone.cwd, files)
    env = redis.env | {"PYTHONPATH": halfdone.cwd / "site-packages"}
    result, report = halfdone.explore(
        *LIVE, "--exhaustive", "--", venv(version), "program.py", env=env
    )
    assert report["runs"]["clean"] == report["runs"]["total"] > 8, result
    assert count_imports(redis) <= 5
