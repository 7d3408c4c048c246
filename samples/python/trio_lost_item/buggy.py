"""On trio: a consumer takes an order from its channel and then suspends."""

import trio


class Inbox:
    def __init__(self, orders):
        sender, self.receiver = trio.open_memory_channel(len(orders))
        for order in orders:
            sender.send_nowait(order)

    async def next_order(self):
        order = await self.receiver.receive()
        await trio.sleep(0.001)  # keeps to a rate limit
        return order


async def main():
    inbox = Inbox(["tea", "toast"])
    assert await inbox.next_order() == "tea"


if __name__ == "__main__":
    trio.run(main)
