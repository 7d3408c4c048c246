"""CPython's own asyncio tests give the same results recorded as plain.

They run on the distribution's Python, since conda-forge's builds leave the test suite out.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.commands import REPO
from tools.environments import debian_file

RUNNER = Path(__file__).parent / "programs/run_cpython_tests.py"

# Tests whose result changes when they are recorded, as "Class.test_name": cause.
EXCEPTIONS = {}


@pytest.fixture
def suite():
    return debian_file("usr/lib/python3.*/test/test_asyncio")


@pytest.fixture
def compare(halfdone, plain, suite, tmp_path):
    """compare(name) runs a module or one test both ways, and gives {test: (plain, recorded)}."""
    python = debian_file(f"usr/bin/{suite.parents[1].name}")
    # The suite may have been unpacked apart from the standard library.
    (tmp_path / "test").symlink_to(suite.parent)
    env = {"PYTHONPATH": tmp_path}

    def outcomes(run, prefix, name, label):
        results = tmp_path / f"{name}.{label}.json"
        run(*prefix, python, RUNNER, results, name, env=env, timeout=600).expect(0)
        return json.loads(results.read_text())

    def both_ways(name):
        recording = tmp_path / f"{name}.halfdone"
        expected = outcomes(plain, [], name, "plain")
        recorded = outcomes(halfdone, ["record", "-o", recording, "--"], name, "recorded")
        recording.unlink()
        return {test: (expected.get(test), recorded.get(test)) for test in expected | recorded}

    return both_ways


def differences(pairs):
    return {
        test: (expected, recorded)
        for test, (expected, recorded) in pairs.items()
        if expected != recorded and ".".join(test.split(".")[-2:]) not in EXCEPTIONS
    }


def test_same_results_recorded_as_plain(compare, suite):
    files = sorted(suite.glob("test_*.py"), key=lambda file: -file.stat().st_size)
    modules = [f"test.test_asyncio.{file.stem}" for file in files if "windows" not in file.stem]
    pairs = {}
    with ThreadPoolExecutor(max_workers=4) as pool:  # more than the cores, since they mostly sleep
        for module_pairs in pool.map(compare, modules):
            pairs |= module_pairs
    assert sum(pair == ("passed", "passed") for pair in pairs.values()) > 1500

    # Some of these tests race a short timer, and lose on a busy machine even when run plainly.
    suspects = differences(pairs)
    assert len(suspects) <= 20, suspects
    for test in suspects:
        pairs |= compare(test)
    assert differences(pairs) == {}


def test_each_exception_is_documented():
    limitations = (REPO / "docs/limitations.md").read_text()
    assert [test for test in EXCEPTIONS if test not in limitations] == []
