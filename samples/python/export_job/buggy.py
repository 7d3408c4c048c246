"""An export checks its flag only at the start, so it can publish after cancel() has returned."""

import asyncio


class Export:
    def __init__(self):
        self.cancelled = False
        self.published = []

    async def cancel(self):
        self.cancelled = True

    async def publish(self, rows):
        await asyncio.sleep(0)  # uploads
        self.published.append(rows)

    async def run(self):
        if self.cancelled:
            return
        await asyncio.sleep(0.001)  # renders
        await self.publish("ada,bob")


async def main():
    export = Export()
    worker = asyncio.create_task(export.run())
    await asyncio.sleep(0.05)
    await export.cancel()
    await worker


if __name__ == "__main__":
    asyncio.run(main())
