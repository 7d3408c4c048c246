"""A lock is released on every way out."""

import asyncio
import contextlib


class Cache:
    def __init__(self):
        self.lock = asyncio.Lock()

    async def refresh(self):
        async with self.lock:
            await asyncio.sleep(0.01)  # fetches


async def main():
    cache = Cache()
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(cache.refresh(), timeout=5)
    await cache.refresh()


if __name__ == "__main__":
    asyncio.run(main())
