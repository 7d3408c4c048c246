"""TASKS tasks that each take ROUNDS turns on a few connections, and wait between them."""

import asyncio
import socket
import sys


async def work(pair: tuple[socket.socket, socket.socket], name: int, rounds: int) -> None:
    for turn in range(rounds):
        pair[0].send(b"job %d of %d\n" % (turn, name))
        pair[1].recv(100)
        await asyncio.sleep(0)
        await asyncio.sleep(0.001 if turn % 8 == 0 else 0)


async def main(tasks: int, rounds: int) -> None:
    pairs = [socket.socketpair() for _ in range(8)]
    await asyncio.gather(*(work(pairs[name % 8], name, rounds) for name in range(tasks)))


asyncio.run(main(int(sys.argv[1]), int(sys.argv[2])))
