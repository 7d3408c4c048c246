"""A loop of requests to a server in the process, each under a timeout: timed_requests.py COUNT"""

import asyncio
import sys


async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while line := await reader.readline():
        writer.write(line)
    writer.close()


async def main(count: int) -> None:
    server = await asyncio.start_server(echo, "127.0.0.1", 0)
    address = server.sockets[0].getsockname()
    reader, writer = await asyncio.open_connection(*address)
    for number in range(count):
        request = b"%d\n" % number
        writer.write(request)
        try:
            assert await asyncio.wait_for(reader.readline(), timeout=4) == request
        except asyncio.TimeoutError:
            # The reply is still to come, so this connection is of no more use.
            writer.close()
            reader, writer = await asyncio.open_connection(*address)
    writer.close()
    await writer.wait_closed()
    server.close()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
