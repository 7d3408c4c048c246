"""A sum keeps its running total on the object, so a fresh call adds to a cancelled one's."""

import asyncio


class Basket:
    def __init__(self, prices):
        self.prices = prices
        self.running = 0

    async def total(self):
        for price in self.prices:
            self.running += price
            await asyncio.sleep(0)
        total, self.running = self.running, 0
        return total


async def main():
    print(await Basket([3, 4]).total())


if __name__ == "__main__":
    asyncio.run(main())
