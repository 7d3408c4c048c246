"""An upload that takes too long has a supervisor."""

import asyncio

background = set()


async def upload():
    await asyncio.sleep(0.01)


async def save():
    task = asyncio.create_task(upload())
    background.add(task)
    task.add_done_callback(background.discard)
    await asyncio.wait([task], timeout=5)


if __name__ == "__main__":
    asyncio.run(save())
