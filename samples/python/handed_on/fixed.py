"""A delivery that times out hands its parcel on to the depot."""

import asyncio
import contextlib


async def deliver(waiting, delivered, depot):
    parcel = await waiting.get()
    try:
        await asyncio.sleep(0.01)  # drives
    except asyncio.CancelledError:
        depot.put_nowait(parcel)
        raise
    delivered.append(parcel)


async def main():
    waiting, delivered, depot = asyncio.Queue(), [], asyncio.Queue()
    waiting.put_nowait("books")
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(deliver(waiting, delivered, depot), timeout=5)
    assert len(delivered) + depot.qsize() == 1, "a parcel is lost"


if __name__ == "__main__":
    asyncio.run(main())
