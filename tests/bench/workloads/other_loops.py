"""The echo of small messages, on trio or on uvloop."""

import importlib
import sys
from typing import Any

MESSAGE = b"the quick brown fox jumps over a"


async def on_trio(trio: Any, count: int) -> None:
    async def serve(stream: Any) -> None:
        async for data in stream:
            await stream.send_all(data)

    near, far = map(trio.SocketStream, trio.socket.socketpair())
    async with trio.open_nursery() as nursery:
        nursery.start_soon(serve, far)
        for _ in range(count):
            await near.send_all(MESSAGE)
            await near.receive_some()
        await near.send_eof()


async def on_uvloop(count: int) -> None:
    import asyncio
    import socket

    async def serve(sock: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=sock)
        while data := await reader.read(100):
            writer.write(data)
        writer.close()

    near, far = socket.socketpair()
    server = asyncio.create_task(serve(far))
    reader, writer = await asyncio.open_connection(sock=near)
    for _ in range(count):
        writer.write(MESSAGE)
        await reader.read(100)
    writer.close()
    await server


loop = importlib.import_module(sys.argv[1])
if sys.argv[1] == "trio":
    loop.run(on_trio, loop, int(sys.argv[2]))
else:
    loop.run(on_uvloop(int(sys.argv[2])))
