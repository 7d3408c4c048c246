"""A search that is given up on writes late into the results of the next one."""

import asyncio


class Results:
    def __init__(self):
        self.rows = []

    def reset(self):
        self.rows.clear()

    async def fill(self, word):
        await asyncio.sleep(0.01)
        self.rows.append(word)


async def main():
    results = Results()
    old = asyncio.create_task(results.fill("tea"))
    await asyncio.wait([old], timeout=5)
    results.reset()
    await results.fill("toast")
    await old
    assert results.rows == ["toast"], results.rows


if __name__ == "__main__":
    asyncio.run(main())
