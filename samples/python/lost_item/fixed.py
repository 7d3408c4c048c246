"""A consumer stores the order that it has taken, and the next call goes on with it."""

import asyncio


class Inbox:
    def __init__(self, orders):
        self.queue = asyncio.Queue()
        self.taken = None
        for order in orders:
            self.queue.put_nowait(order)

    async def next_order(self):
        if self.taken is None:
            self.taken = await self.queue.get()
        await asyncio.sleep(0)  # checks it
        order, self.taken = self.taken, None
        return order


async def main():
    inbox = Inbox(["tea", "toast"])
    assert await inbox.next_order() == "tea"


if __name__ == "__main__":
    asyncio.run(main())
