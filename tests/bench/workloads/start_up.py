"""Does nothing but start and stop, which is the fixed cost of every run."""

import asyncio

if __name__ == "__main__":
    asyncio.run(asyncio.sleep(0))
