"""A pool made of plain lists gets its slot back on every way out."""

import asyncio
import contextlib


class Lease:
    def __init__(self, user):
        self.user = user


class Pool:
    def __init__(self, size):
        self.size = size
        self.leases = []

    async def query(self, user):
        assert len(self.leases) < self.size, "the pool is exhausted"
        lease = Lease(user)
        self.leases.append(lease)
        try:
            await asyncio.sleep(0.01)
        finally:
            self.leases.remove(lease)


async def main():
    pool = Pool(size=1)
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(pool.query("ada"), timeout=5)
    await pool.query("bob")


if __name__ == "__main__":
    asyncio.run(main())
