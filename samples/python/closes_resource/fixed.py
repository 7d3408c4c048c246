"""A cancelled request closes its connection, and a fresh call is refused."""

import asyncio
import contextlib
import socket


async def shout(sock):
    reader, writer = await asyncio.open_connection(sock=sock)
    with contextlib.suppress(ConnectionError):
        while line := await reader.readline():
            writer.write(line.upper())
    writer.close()


async def ask(reader, writer, word):
    if writer.is_closing():
        raise ConnectionError("the connection is closed")
    writer.write(word)
    try:
        return await reader.readline()
    except asyncio.CancelledError:
        writer.close()
        raise


async def main():
    near, far = socket.socketpair()
    server = asyncio.create_task(shout(far))
    reader, writer = await asyncio.open_connection(sock=near)
    assert await ask(reader, writer, b"a\n") == b"A\n"
    assert await ask(reader, writer, b"b\n") == b"B\n"
    writer.close()
    await server


if __name__ == "__main__":
    asyncio.run(main())
