"""A gate wakes one waiter, and if that one times out just then, nobody passes the turn on."""

import asyncio
import collections
import contextlib


class Gate:
    def __init__(self):
        self.waiters = collections.deque()

    async def wait(self):
        turn = asyncio.get_running_loop().create_future()
        self.waiters.append(turn)
        await turn
        self.wake_one()

    def wake_one(self):
        while self.waiters:
            if not (turn := self.waiters.popleft()).cancelled():
                return turn.set_result(None)


async def wait_briefly(gate):
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(gate.wait(), timeout=5)


async def main():
    gate = Gate()
    asyncio.get_running_loop().call_later(0.01, gate.wake_one)
    await asyncio.gather(wait_briefly(gate), gate.wait())


if __name__ == "__main__":
    asyncio.run(main())
