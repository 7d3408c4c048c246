"""Small jobs for worker threads, so that the time goes on switching: thread_pool.py COUNT"""

import asyncio
import hashlib
import sys

CLIENTS = 4


def digest(number: int) -> bytes:
    # Large enough that hashlib lets go of the interpreter's lock.
    return hashlib.sha256(number.to_bytes(8, "big") * 512).digest()


async def client(jobs: int) -> None:
    for number in range(jobs):
        await asyncio.to_thread(digest, number)


async def main(count: int) -> None:
    await asyncio.gather(*(client(count // CLIENTS) for _ in range(CLIENTS)))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
