"""An ordinary test, with no timeout. On redis-py 4.5.3 halfdone finds a stale reply in it."""

import asyncio
import os

from redis.asyncio import Redis


async def test_two_keys():
    db = Redis(host="127.0.0.1", port=int(os.environ["REDIS_PORT"]))
    await db.set("name:ada", "Ada")
    await db.set("name:bob", "Bob")
    assert await db.get("name:ada") == b"Ada"
    assert await db.get("name:bob") == b"Bob"
    await db.close()


if __name__ == "__main__":
    asyncio.run(test_two_keys())
