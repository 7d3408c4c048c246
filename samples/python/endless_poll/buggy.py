"""A timeout leaves a flag set, and the next caller polls it for ever."""

import asyncio

state = {"busy": False}


async def refresh():
    while state["busy"]:
        await asyncio.sleep(0.05)
    state["busy"] = True
    await asyncio.sleep(0.01)
    state["busy"] = False


async def main():
    try:
        await asyncio.wait_for(refresh(), timeout=5)
    except asyncio.TimeoutError:
        print("gave up")
    await refresh()


if __name__ == "__main__":
    asyncio.run(main())
