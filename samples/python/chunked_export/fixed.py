"""An export checks its flag before each chunk, with no await between the two."""

import asyncio

cancelled = set()


def cancel(job):
    cancelled.add(job)


async def export(job):
    await asyncio.sleep(0)  # plans
    if job in cancelled:
        return
    with open(f"{job}.csv", "w", buffering=1) as output:
        for chunk in ("ada\n", "bob\n"):
            if job in cancelled:
                return
            output.write(chunk)
            await asyncio.sleep(0)  # renders the next


async def main():
    workers = [asyncio.create_task(export(job)) for job in ("march", "april")]
    await asyncio.sleep(0)
    cancel("march")
    await asyncio.wait(workers)


if __name__ == "__main__":
    asyncio.run(main())
