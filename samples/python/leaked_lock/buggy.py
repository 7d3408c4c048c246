"""A timeout skips the release of a lock, and the next caller waits for ever."""

import asyncio
import contextlib


class Cache:
    def __init__(self):
        self.lock = asyncio.Lock()

    async def refresh(self):
        await self.lock.acquire()
        await asyncio.sleep(0.01)  # fetches
        self.lock.release()


async def main():
    cache = Cache()
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(cache.refresh(), timeout=5)
    await cache.refresh()


if __name__ == "__main__":
    asyncio.run(main())
