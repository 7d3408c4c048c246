"""A read that is given up on is cancelled and joined before the stream is read again."""

import asyncio
import socket


async def open_feed():
    near, far = socket.socketpair()
    asyncio.get_running_loop().call_later(0.01, far.send, b"sunny\n")
    return await asyncio.open_connection(sock=near)


async def main():
    reader, writer = await open_feed()
    first = asyncio.create_task(reader.readline())
    await asyncio.wait([first], timeout=5)
    first.cancel()
    await asyncio.wait([first])
    line = await reader.readline() if first.cancelled() else first.result()
    assert line == b"sunny\n"
    writer.close()


if __name__ == "__main__":
    asyncio.run(main())
