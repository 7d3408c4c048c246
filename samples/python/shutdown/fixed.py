"""The same cancel comes from the service's shutdown, as halfdone.toml declares."""

import asyncio


async def write_report():
    with open("report.csv", "w", buffering=1) as report:
        report.write("name,total\n")
        await asyncio.sleep(0.001)
        report.write("sales,42\n")


async def shut_down(worker):
    worker.cancel()
    await asyncio.wait([worker])


async def main():
    worker = asyncio.create_task(write_report())
    await asyncio.sleep(0.05)
    await shut_down(worker)


if __name__ == "__main__":
    asyncio.run(main())
