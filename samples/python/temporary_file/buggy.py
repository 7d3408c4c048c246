"""A save that times out leaves its temporary file behind."""

import asyncio
import contextlib
import os


async def save(path, rows):
    with open(path + ".tmp", "w") as staging:
        for row in rows:
            await asyncio.sleep(0)
            staging.write(row)
    os.replace(path + ".tmp", path)


async def main():
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(save("rows.csv", ["ada\n", "bob\n"]), timeout=5)


if __name__ == "__main__":
    asyncio.run(main())
