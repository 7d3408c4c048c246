"""One long operation with every sort of effect in it, and a lock that its last await can leak."""

import asyncio
import contextlib
import socket
import sys


async def echo(sock: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=sock)
    while line := await reader.readline():
        writer.write(line)
    writer.close()


async def ask(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, job: int) -> None:
    writer.write(b"%d\n" % job)
    await reader.readline()


async def work(count: int, lock: asyncio.Lock, sock: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=sock)
    jobs: asyncio.Queue[int] = asyncio.Queue()
    for job in range(count):
        jobs.put_nowait(job)
        async with lock:
            await asyncio.wait([asyncio.create_task(ask(reader, writer, await jobs.get()))])
    writer.close()
    await lock.acquire()
    await asyncio.sleep(0.01)
    lock.release()


async def main(count: int) -> None:
    near, far = socket.socketpair()
    peer = asyncio.create_task(echo(far))
    lock = asyncio.Lock()
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(work(count, lock, near), 600)
    await peer


asyncio.run(main(int(sys.argv[1])))
