"""A payment is committed, and a timeout in the await after it tells the caller that it was not."""

import asyncio


class Bank:
    def __init__(self):
        self.payments = []

    def commit(self, amount):
        self.payments.append(amount)

    async def pay(self, amount):
        await asyncio.sleep(0.01)  # checks the balance
        self.commit(amount)
        await asyncio.sleep(0.01)  # writes the audit log


async def main():
    try:
        await asyncio.wait_for(Bank().pay(10), timeout=5)
    except asyncio.TimeoutError:
        print("not paid: please try again")


if __name__ == "__main__":
    asyncio.run(main())
