"""Real public bugs: found on the buggy release, replayed with no server, absent once fixed."""

import json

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


def expected_kind(case):
    """The ledger follows bytes on connections, so it cannot name what is lost in memory."""
    on_a_socket = case["server"] and case["kind"] in ("stale-reply", "lost-input")
    return case["kind"] if on_a_socket else None


def test_buggy_release_is_confirmed_and_replays_with_no_server(halfdone, venv, case, server, env):
    python = venv(case["buggy"]["python"], case["buggy"]["pins"])
    explored = explore_buggy(
        halfdone, "--live", "--", python, case["program"], kind=expected_kind(case), env=env
    )
    if server:
        server.stop()
    replay_witness(halfdone, explored, FAILURES[case["name"]])


def test_fixed_release_is_clean(halfdone, venv, case, env):
    python = venv(case["fixed"]["python"], case["fixed"]["pins"])
    explore_fixed(halfdone, "--live", "--", python, case["program"], env=env)
