"""A lookup stops waiting for its query, which runs on and overwrites the fallback."""

import asyncio

prices = {}


async def query():
    await asyncio.sleep(0.01)
    prices["tea"] = 3
    return 3


async def look_up():
    task = asyncio.create_task(query())
    done, _ = await asyncio.wait([task], timeout=5)
    if not done:
        prices["tea"] = None
    return prices["tea"]


async def main():
    price = await look_up()
    await asyncio.sleep(0.1)
    assert prices["tea"] == price, "the price changed behind the caller's back"


if __name__ == "__main__":
    asyncio.run(main())
