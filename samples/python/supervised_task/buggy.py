"""An upload that takes too long is left to run with no owner."""

import asyncio

background = set()


async def upload():
    await asyncio.sleep(0.01)


async def save():
    task = asyncio.create_task(upload())
    await asyncio.wait([task], timeout=5)


if __name__ == "__main__":
    asyncio.run(save())
