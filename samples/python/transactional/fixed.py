"""A batch counts only once its last line is there, as halfdone.toml declares."""

import asyncio
import contextlib


async def append_batch(rows):
    with open("journal.log", "w", buffering=1) as journal:
        for row in rows:
            journal.write(row + "\n")
            await asyncio.sleep(0.001)
        journal.write("COMMIT\n")


async def main():
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(append_batch(["ada -10", "bob +10"]), timeout=5)


if __name__ == "__main__":
    asyncio.run(main())
