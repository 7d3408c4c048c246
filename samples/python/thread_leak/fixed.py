"""The worker thread is stopped on every way out."""

import asyncio
import threading


async def with_spinner(work):
    stop = threading.Event()
    threading.Thread(target=stop.wait).start()
    try:
        await work
    finally:
        stop.set()


async def main():
    try:
        await asyncio.wait_for(with_spinner(asyncio.sleep(0.01)), timeout=5)
    except asyncio.TimeoutError:
        print("gave up")


if __name__ == "__main__":
    asyncio.run(main())
