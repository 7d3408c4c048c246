"""A replay gives the recorded output, whatever has changed around the program."""

import os
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.commands import start

PROGRAM = Path(__file__).parent / "programs/nondeterministic.py"
RECORDING = "run.halfdone"


@pytest.fixture
def record(halfdone, python, redis, tmp_path):
    shutil.copy(PROGRAM, tmp_path / "program.py")
    (tmp_path / "journal.txt").write_text("first\n")
    arguments = ["record", "-o", RECORDING, "--", python, "program.py"]
    return lambda: halfdone(*arguments, env=redis.env).expect(0).stdout


@pytest.fixture
def recorded(record, redis):
    """The output of the run in RECORDING, whose server has since stopped."""
    output = record()
    redis.stop()
    assert output.endswith("server b':1\\r\\n'\n")
    return output


@contextmanager
def cpu_load(python, cwd):
    # Each spinner stops by itself, should this process be killed.
    spin = "import time\nend = time.monotonic() + 120\nwhile time.monotonic() < end: pass"
    with ExitStack() as spinners:
        for _ in os.sched_getaffinity(0):
            spinner = spinners.enter_context(start(python, "-c", spin, cwd=cwd))
            spinners.callback(spinner.kill)
        yield


def test_two_recordings_differ(record):
    """Otherwise equal replays would prove nothing."""
    first, second = record().splitlines(), record().splitlines()
    differing = {one.split()[0] for one, other in zip(first, second, strict=True) if one != other}
    assert differing >= {"time", "randomness", "file", "server"}


@pytest.mark.parametrize("loaded", [False, True], ids=["idle", "under-load"])
def test_fifty_replays_are_identical_and_leave_the_file(
    halfdone, python, recorded, tmp_path, loaded
):
    journal = tmp_path / "journal.txt"
    before = journal.read_text(), journal.stat().st_mtime_ns
    with cpu_load(python, tmp_path) if loaded else ExitStack():
        for _ in range(50):
            assert halfdone("replay", RECORDING).expect(0).stdout == recorded
    assert (journal.read_text(), journal.stat().st_mtime_ns) == before


def test_replay_survives_an_added_print(halfdone, recorded, tmp_path):
    program = tmp_path / "program.py"
    line = '    print("tasks"'
    program.write_text(program.read_text().replace(line, f'    print("added", [1] * 2)\n{line}'))
    expected = recorded.replace("\ntasks", "\nadded [1, 1]\ntasks")
    assert halfdone("replay", RECORDING).expect(0).stdout == expected


def test_replay_survives_another_virtualenv(halfdone, plain, python, recorded):
    plain(python, "-m", "venv", "--without-pip", "other").expect(0)
    replayed = halfdone("replay", RECORDING, "--", "other/bin/python", "program.py")
    assert replayed.expect(0).stdout == recorded
