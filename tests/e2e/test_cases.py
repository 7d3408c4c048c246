"""Real public bugs: found on the buggy release, replayed with no server, absent once fixed."""

import json
import re

import pytest

from tests.support.commands import SAMPLES
from tests.support.findings import HANG, explore_buggy, explore_fixed, replay_witness
from tests.support.servers import free_port

CASES = SAMPLES / "python/cases"

FAILURES = {
    "aiosqlite-connect-thread-leak": HANG,
    "anyio-stream-dropped-item": "AssertionError",
    "cpython-condition-lost-notify": HANG,
    "httpcore-orphan-request": HANG,
    "psycopg-pool-dead-waiter": "PoolTimeout",
    "redis-pipeline-late-reply": "AssertionError",
    "redis-pubsub-split-read": r"InvalidResponse|\w+Error",  # depends on where the read was split
    "redis-stale-reply": "AssertionError",
    "sqlalchemy-anyio-recancel": HANG,
}

# The site and summary of the first leak.
LEAKS = {
    "aiosqlite-connect-thread-leak": r"aiosqlite/core.py:\d+ started thread",
    "anyio-stream-dropped-item": r"anyio/streams/memory.py:\d+ handed \d to the task",
    "cpython-condition-lost-notify": "was woken through Condition changed",
    "httpcore-orphan-request": r"connection_pool.py:\d+ pool._requests: 0 .* 0 .* 1 item now",
    "psycopg-pool-dead-waiter": r"pool_async.py:\d+ pool._waiting: 0 .* 0 .* 1 item now",
    "redis-pipeline-late-reply": r"connection.py:\d+ sent .*ada:name.* the reply was never read",
    "redis-pubsub-split-read": r"connection.py:\d+ read .* was cancelled before the rest",
    "redis-stale-reply": r"connection.py:\d+ sent .*profile:ada.* the reply was never read",
    "sqlalchemy-anyio-recancel": "the connection stayed open",
}


@pytest.fixture(params=sorted(folder.name for folder in CASES.iterdir()))
def case(request):
    folder = CASES / request.param
    facts = json.loads((folder / "case.json").read_text())
    return {**facts, "name": folder.name, "program": folder / "program.py"}


@pytest.fixture
def server(request, case):
    return request.getfixturevalue(case["server"]) if case["server"] else None


@pytest.fixture
def env(server):
    return server.env if server else {"HTTP_PORT": free_port()}


def test_buggy_release_is_confirmed_and_replays_with_no_server(halfdone, venv, case, server, env):
    python = venv(case["buggy"]["python"], case["buggy"]["pins"])
    explored = explore_buggy(
        halfdone, "--live", "--", python, case["program"], kind=case["kind"], env=env
    )
    leaks = json.loads((halfdone.cwd / "report.json").read_text())["findings"][0]["leaks"]
    assert re.search(LEAKS[case["name"]], f"{leaks[0]['site']} {leaks[0]['summary']}"), explored
    if server:
        server.stop()
    replay_witness(halfdone, explored, FAILURES[case["name"]])


def test_fixed_release_is_clean(halfdone, venv, case, env):
    python = venv(case["fixed"]["python"], case["fixed"]["pins"])
    explore_fixed(halfdone, "--live", "--", python, case["program"], env=env)
