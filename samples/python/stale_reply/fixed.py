"""A client that drops its connection when a request is cancelled, so no reply is left unread."""

import asyncio

PROFILES = {b"ada\n": b"Ada Lovelace\n", b"bob\n": b"Bob Kahn\n"}


async def serve(reader, writer):
    try:
        async for user in reader:
            writer.write(PROFILES[user])
    except ConnectionError:
        pass
    finally:
        writer.close()


class Client:
    def __init__(self, address):
        self.address = address
        self.reader = self.writer = None

    async def get(self, user):
        if self.writer is None:
            self.reader, self.writer = await asyncio.open_connection(*self.address)
        self.writer.write(f"{user}\n".encode())
        try:
            reply = await self.reader.readline()
        except asyncio.CancelledError:
            self.close()  # or the next request would read this one's reply
            raise
        return reply.decode().strip()

    def close(self):
        self.writer.close()
        self.reader = self.writer = None


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    client = Client(server.sockets[0].getsockname())

    try:
        name = await asyncio.wait_for(client.get("ada"), timeout=5)
        assert name == "Ada Lovelace", name
    except asyncio.TimeoutError:
        pass  # the page is shown without her name

    name = await client.get("bob")
    assert name == "Bob Kahn", name

    client.close()
    await asyncio.sleep(0.01)  # for the server to notice
    server.close()
    await server.wait_closed()


if __name__ == "__main__":
    asyncio.run(main())
