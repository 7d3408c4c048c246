"""The slot is given back even if the clean-up is itself cancelled."""

import asyncio

slots = asyncio.Semaphore(1)


async def query():
    await slots.acquire()
    try:
        await asyncio.sleep(0.01)
    except asyncio.CancelledError:
        await asyncio.sleep(0.01)  # rolls back
        raise
    finally:
        slots.release()


async def main():
    try:
        async with asyncio.timeout(10), asyncio.timeout(5):
            await query()
    except TimeoutError:
        print("gave up")
    await query()


if __name__ == "__main__":
    asyncio.run(main())
