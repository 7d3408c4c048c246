"""A race drops the task that lost it."""

import asyncio


async def ask(delay):
    await asyncio.sleep(delay)


async def race(request, patience):
    task = asyncio.create_task(request)
    timer = asyncio.create_task(asyncio.sleep(patience))
    await asyncio.wait([task, timer], return_when=asyncio.FIRST_COMPLETED)
    timer.cancel()


async def main():
    await race(ask(0.01), patience=5)


if __name__ == "__main__":
    asyncio.run(main())
