"""A poller retries on any error at all, so a cancel that lands in its request is lost."""

import asyncio


async def poll():
    while True:
        try:
            await asyncio.sleep(0.001)  # asks
        except BaseException:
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
