"""A delivery that times out forgets the parcel that it had picked up."""

import asyncio
import contextlib


async def deliver(waiting, delivered, depot):
    parcel = await waiting.get()
    await asyncio.sleep(0.01)  # drives
    delivered.append(parcel)


async def main():
    waiting, delivered, depot = asyncio.Queue(), [], asyncio.Queue()
    waiting.put_nowait("books")
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(deliver(waiting, delivered, depot), timeout=5)
    assert len(delivered) + depot.qsize() == 1, "a parcel is lost"


if __name__ == "__main__":
    asyncio.run(main())
