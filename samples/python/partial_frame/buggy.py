"""A writer flushes a frame's header and then suspends, so a fresh call tears the stream."""

import asyncio
import socket


async def send_frame(writer, body):
    writer.write(bytes([len(body)]))
    await asyncio.sleep(0)  # signs the body
    writer.write(body)


async def main():
    near, far = socket.socketpair()
    _, writer = await asyncio.open_connection(sock=near)
    await send_frame(writer, b"hello")
    writer.close()
    await writer.wait_closed()
    assert far.recv(100) == b"\x05hello"


if __name__ == "__main__":
    asyncio.run(main())
