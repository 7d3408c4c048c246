"""A worker is cancelled while the service goes on, and leaves half a report."""

import asyncio


async def write_report():
    with open("report.csv", "w", buffering=1) as report:
        report.write("name,total\n")
        await asyncio.sleep(0.001)
        report.write("sales,42\n")


async def replace(worker):
    worker.cancel()
    await asyncio.wait([worker])


async def main():
    worker = asyncio.create_task(write_report())
    await asyncio.sleep(0.05)
    await replace(worker)


if __name__ == "__main__":
    asyncio.run(main())
