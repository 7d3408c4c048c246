"""An export decides and publishes under the lock that cancel() takes."""

import asyncio


class Export:
    def __init__(self):
        self.lock = asyncio.Lock()
        self.cancelled = False
        self.published = []

    async def cancel(self):
        async with self.lock:
            self.cancelled = True

    async def publish(self, rows):
        await asyncio.sleep(0)  # uploads
        self.published.append(rows)

    async def run(self):
        await asyncio.sleep(0.001)  # renders
        async with self.lock:
            if not self.cancelled:
                await self.publish("ada,bob")


async def main():
    export = Export()
    worker = asyncio.create_task(export.run())
    await asyncio.sleep(0.05)
    await export.cancel()
    await worker


if __name__ == "__main__":
    asyncio.run(main())
