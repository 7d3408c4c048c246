"""A pure operation that yields twice."""

import asyncio


class Basket:
    def __init__(self, prices):
        self.prices = prices

    async def total(self):
        total = 0
        for price in self.prices:
            total += price
            await asyncio.sleep(0)
        return total


async def main():
    print(await Basket([3, 4]).total())


if __name__ == "__main__":
    asyncio.run(main())
