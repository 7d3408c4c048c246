"""A poller retries on errors, and lets a cancellation through."""

import asyncio


async def poll():
    while True:
        try:
            await asyncio.sleep(0.001)  # asks
        except Exception:
            print("trying again")
        await asyncio.sleep(60)


async def main():
    poller = asyncio.create_task(poll())
    await asyncio.sleep(0.05)
    poller.cancel()
    await asyncio.wait([poller], timeout=10)
    assert poller.done(), "the poller is still running"


if __name__ == "__main__":
    asyncio.run(main())
