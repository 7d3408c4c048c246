"""A consumer takes an order from its queue and then suspends, so a cancel drops the order."""

import asyncio


class Inbox:
    def __init__(self, orders):
        self.queue = asyncio.Queue()
        for order in orders:
            self.queue.put_nowait(order)

    async def next_order(self):
        order = await self.queue.get()
        await asyncio.sleep(0)  # checks it
        return order


async def main():
    inbox = Inbox(["tea", "toast"])
    assert await inbox.next_order() == "tea"


if __name__ == "__main__":
    asyncio.run(main())
