"""A length-prefixed reader that, on a timeout, drops the header it has already consumed."""

import asyncio
import socket

ORDERS = [b"two coffees", b"one tea"]


async def publish(writer):
    for order in ORDERS:
        await asyncio.sleep(0.01)
        writer.write(len(order).to_bytes(4, "big") + order)
    writer.close()


class Subscriber:
    def __init__(self, reader):
        self.reader = reader

    async def receive(self):
        length = int.from_bytes(await self.reader.readexactly(4), "big")
        return await self.reader.readexactly(length)


async def main():
    near, far = socket.socketpair()
    reader, own_writer = await asyncio.open_connection(sock=near)
    _, writer = await asyncio.open_connection(sock=far)
    publisher = asyncio.create_task(publish(writer))

    subscriber = Subscriber(reader)
    received = []
    while True:
        try:
            received.append(await asyncio.wait_for(subscriber.receive(), timeout=5))
        except asyncio.TimeoutError:
            continue  # a quiet spell: poll again
        except asyncio.IncompleteReadError:
            break

    await publisher
    own_writer.close()
    assert received == ORDERS, received


if __name__ == "__main__":
    asyncio.run(main())
