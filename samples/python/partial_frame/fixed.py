"""A writer stages a frame, and commits it whole after its last await."""

import asyncio
import socket


async def send_frame(writer, body):
    frame = bytes([len(body)])
    await asyncio.sleep(0)  # signs the body
    writer.write(frame + body)


async def main():
    near, far = socket.socketpair()
    _, writer = await asyncio.open_connection(sock=near)
    await send_frame(writer, b"hello")
    writer.close()
    await writer.wait_closed()
    assert far.recv(100) == b"\x05hello"


if __name__ == "__main__":
    asyncio.run(main())
