"""A writer that has the whole message before it sends any, so a timeout leaves all or nothing."""

import asyncio
import socket
import time


def render(title):
    time.sleep(0.01)  # stands for a blocking template engine
    return f"all about {title}"


async def upload(writer, title):
    body = await asyncio.to_thread(render, title)
    writer.write(f"{title}\n{body}\n".encode())
    await writer.drain()


async def collect(reader):
    reports = {}
    while title := await reader.readline():
        body = await reader.readline()
        reports[title.decode().strip()] = body.decode().strip()
    return reports


async def main():
    near, far = socket.socketpair()
    _, writer = await asyncio.open_connection(sock=near)
    reader, collector_writer = await asyncio.open_connection(sock=far)
    collector = asyncio.create_task(collect(reader))

    try:
        await asyncio.wait_for(upload(writer, "weather"), timeout=5)
    except asyncio.TimeoutError:
        pass  # that report is optional

    await upload(writer, "sales")
    writer.close()

    reports = await collector
    collector_writer.close()
    assert reports.get("sales") == "all about sales", reports


if __name__ == "__main__":
    asyncio.run(main())
