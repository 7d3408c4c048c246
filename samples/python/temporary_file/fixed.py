"""A save that times out removes its temporary file."""

import asyncio
import contextlib
import os


async def save(path, rows):
    try:
        with open(path + ".tmp", "w") as staging:
            for row in rows:
                await asyncio.sleep(0)
                staging.write(row)
    except asyncio.CancelledError:
        os.unlink(path + ".tmp")
        raise
    os.replace(path + ".tmp", path)


async def main():
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(save("rows.csv", ["ada\n", "bob\n"]), timeout=5)


if __name__ == "__main__":
    asyncio.run(main())
