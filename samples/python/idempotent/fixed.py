"""A stored count is set, not added to, and halfdone.toml declares that idempotent."""

import asyncio
import contextlib

stock = {"tea": 0}


def store(count):
    stock["tea"] = count


async def restock(count):
    store(count)
    await asyncio.sleep(0.01)  # tells the shop


async def main():
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(restock(5), timeout=5)


if __name__ == "__main__":
    asyncio.run(main())
