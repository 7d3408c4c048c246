"""On trio: a request that has begun is shielded until its reply has been read."""

import trio


async def shout(stream):
    async for words in stream:
        await stream.send_all(words.upper())


async def ask(stream, word):
    with trio.CancelScope(shield=True):
        await stream.send_all(word)
        return await stream.receive_some(len(word))


async def main():
    near, far = map(trio.SocketStream, trio.socket.socketpair())
    async with trio.open_nursery() as nursery:
        nursery.start_soon(shout, far)
        with trio.move_on_after(5):
            assert await ask(near, b"a") == b"A"
        assert await ask(near, b"b") == b"B"
        await near.send_eof()


if __name__ == "__main__":
    trio.run(main)
