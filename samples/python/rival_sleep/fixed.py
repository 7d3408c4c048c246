"""A transfer that loses a race against a sleep has changed nothing."""

import asyncio

accounts = {"ada": 10, "bob": 0}


async def transfer():
    await asyncio.sleep(0.01)  # asks for approval
    accounts["ada"] -= 10
    accounts["bob"] += 10


async def main():
    racers = [asyncio.create_task(transfer()), asyncio.create_task(asyncio.sleep(5))]
    _, losers = await asyncio.wait(racers, return_when=asyncio.FIRST_COMPLETED)
    for loser in losers:
        loser.cancel()
    await asyncio.gather(*losers, return_exceptions=True)
    assert sum(accounts.values()) == 10, accounts


if __name__ == "__main__":
    asyncio.run(main())
