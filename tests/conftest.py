"""Fixtures for every black-box suite."""

import os
import re
from functools import partial

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import commands, servers  # noqa: E402
from tools import environments  # noqa: E402

# Without its caches, each run of pytest under halfdone spends a second rewriting its plugins.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Every replay then fails where the model would not have given the kernel's answer.
os.environ["HALFDONE_CHECK_MODEL"] = "1"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """A missing runtime or server skips the test, except in CI, where a skip would go unseen."""
    try:
        return (yield)
    except environments.Unavailable as missing:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(missing))


pytest_runtest_call = pytest_runtest_setup


@pytest.fixture
def halfdone(tmp_path, tmp_path_factory):
    """halfdone("record", ...) runs in tmp_path, as a user with a key of their own."""
    assert commands.BINARY.exists(), "run ./dev build, or set HALFDONE"
    return commands.Halfdone(cwd=tmp_path, config=tmp_path_factory.mktemp("config"))


@pytest.fixture
def plain(tmp_path):
    """plain(program, ...) runs in tmp_path, without halfdone."""
    return partial(commands.run, cwd=tmp_path)


@pytest.fixture
def venv():
    """venv("3.12", ["redis==4.5.3"]) is the interpreter of a cached virtualenv. Don't change it."""
    return environments.venv


@pytest.fixture
def python(venv):
    """The interpreter for tests that don't care which."""
    return venv("3.12")


@pytest.fixture
def loops(venv):
    """loops("3.12") is an interpreter that has the other event loops."""
    return lambda version="3.12": venv(version, environments.OTHER_LOOPS)


@pytest.fixture
def redis():
    with servers.redis() as server:
        yield server


@pytest.fixture
def postgres():
    with servers.postgres() as server:
        yield server


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also what takes too long for CI")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        left_out = [item for item in items if item.get_closest_marker("thorough")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]
    # The longest go first, each with a short one, since a worker takes two tests at a time.
    longest = [item for item in items if re.search(r"psycopg-|sqlalchemy-|as_plain", item.name)]
    rest = [item for item in items if item not in longest]
    pairs = [item for pair in zip(longest, rest, strict=False) for item in pair]
    items[:] = pairs + [item for item in longest + rest if item not in pairs]
