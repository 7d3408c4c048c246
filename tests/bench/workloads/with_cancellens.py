"""Three of the cases, written as CancelLens scenarios: with_cancellens.py CASE

CancelLens cannot stop at its first failure, so that failure is announced on standard error as
soon as the oracle sees it. The exit status is 0 if the sweep passes, 1 if it upholds that failure,
and 2 otherwise. Each scenario imports only its own library, and waits no longer than it must.
"""

import asyncio
import os
import sys
import threading
from dataclasses import replace
from typing import Any

from cancellens import (  # type: ignore[import-not-found]
    Case,
    Completion,
    InvariantViolation,
    Outcome,
    require,
    sweep,
)

PATIENCE = 0.05  # before an oracle calls it a hang


def thread_leak() -> Case:
    import sqlite3

    import aiosqlite  # type: ignore[import-not-found]

    path = "notes.db"
    setup = sqlite3.connect(path)
    setup.execute("create table if not exists notes as select 'hello' as body")
    setup.close()

    async def factory() -> Any:
        return aiosqlite.connect(path)

    async def operation(connection: Any) -> None:
        async with connection as db:
            await db.execute_fetchall("select count(*) from notes")

    async def oracle(connection: threading.Thread, _: Completion) -> None:
        connection.join(PATIENCE)
        require(not connection.is_alive(), "the worker thread ends")

    async def teardown(connection: Any) -> None:
        connection._stop_running()
        connection.join()

    return Case(factory, operation, oracle, teardown)


def orphan_request() -> Case:
    import httpcore  # type: ignore[import-not-found]

    port = int(os.environ["HTTP_PORT"])
    keep_alive = 0.005

    async def echo_path(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1]
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(path), path))
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    async def get(pool: Any, path: str) -> Any:
        limits = {"timeout": {"pool": PATIENCE}}
        return await pool.request("GET", f"http://127.0.0.1:{port}{path}", extensions=limits)

    async def factory() -> tuple[Any, asyncio.Server]:
        server = await asyncio.start_server(echo_path, "127.0.0.1", port)
        pool = httpcore.AsyncConnectionPool(keepalive_expiry=keep_alive)
        await get(pool, "/first")
        await asyncio.sleep(2 * keep_alive)
        return pool, server

    async def operation(state: tuple[Any, asyncio.Server]) -> None:
        await get(state[0], "/second")

    async def oracle(state: tuple[Any, asyncio.Server], _: Completion) -> None:
        try:
            response = await get(state[0], "/third")
        except httpcore.PoolTimeout:
            raise InvariantViolation("the next request gets a connection") from None
        require(response.content == b"/third", "the next request gets its own response")

    async def teardown(state: tuple[Any, asyncio.Server]) -> None:
        pool, server = state
        server.close()
        await pool.aclose()

    return Case(factory, operation, oracle, teardown)


def stale_reply() -> Case:
    from redis.asyncio import Redis  # type: ignore[import-not-found]

    async def factory() -> Any:
        port = int(os.environ["REDIS_PORT"])
        db = Redis(host="127.0.0.1", port=port, single_connection_client=True)
        await db.mset({"profile:ada": "Ada", "profile:bob": "Bob"})
        return db

    async def operation(db: Any) -> None:
        await db.get("profile:ada")

    async def oracle(db: Any, _: Completion) -> None:
        require(await db.get("profile:bob") == b"Bob", "the next GET gets its own reply")

    async def teardown(db: Any) -> None:
        await db.close(close_connection_pool=True)

    return Case(factory, operation, oracle, teardown)


SCENARIOS = {
    "aiosqlite-connect-thread-leak": thread_leak,
    "httpcore-orphan-request": orphan_request,
    "redis-stale-reply": stale_reply,
}


async def main(case: Case) -> int:
    async def announcing(state: Any, completion: Completion) -> None:
        try:
            await case.oracle(state, completion)
        except InvariantViolation as violation:
            print(f"cancellens: found a breach of: {violation}", file=sys.stderr, flush=True)
            raise

    report = await sweep(replace(case, oracle=announcing))
    print(report.outcome.value, report.coverage)
    first = next((one for one in report.attempts if one.oracle.outcome is Outcome.FAIL), None)
    if first and first.outcome is Outcome.FAIL and first.schedule.cancel_at:
        print("cancelled in", *(frame.function for frame in first.schedule.prefix[-1].stack))
        return 1
    return 0 if report.outcome is Outcome.PASS else 2


if __name__ == "__main__":
    sys.exit(asyncio.run(main(SCENARIOS[sys.argv[1]]())))
