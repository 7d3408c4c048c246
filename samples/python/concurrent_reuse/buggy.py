"""A read is given up on but not stopped, and a second one starts on the same stream."""

import asyncio
import socket


async def open_feed():
    near, far = socket.socketpair()
    asyncio.get_running_loop().call_later(0.01, far.send, b"sunny\n")
    return await asyncio.open_connection(sock=near)


async def main():
    reader, writer = await open_feed()
    first = asyncio.create_task(reader.readline())
    done, _ = await asyncio.wait([first], timeout=5)
    line = first.result() if done else await reader.readline()
    assert line == b"sunny\n"
    writer.close()


if __name__ == "__main__":
    asyncio.run(main())
