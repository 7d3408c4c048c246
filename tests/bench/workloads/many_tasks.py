"""Short tasks, each under a timeout, with no I/O to hide the adapter's cost: many_tasks.py COUNT"""

import asyncio
import sys

AT_ONCE = 1000


async def consume(queue: asyncio.Queue[int]) -> int:
    return await asyncio.wait_for(queue.get(), timeout=60)


async def main(count: int) -> None:
    queue: asyncio.Queue[int] = asyncio.Queue(maxsize=10)
    for _ in range(count // AT_ONCE):
        consumers = [asyncio.create_task(consume(queue)) for _ in range(AT_ONCE)]
        for number in range(AT_ONCE):
            await queue.put(number)
        assert sorted(await asyncio.gather(*consumers)) == list(range(AT_ONCE))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
