"""The report is written only once it is whole."""

import asyncio


async def fetch_total():
    await asyncio.sleep(0.01)
    return 42


async def write_report():
    total = await fetch_total()
    with open("report.csv", "w", buffering=1) as report:
        report.write("name,total\n")
        report.write(f"sales,{total}\n")


async def main():
    try:
        await asyncio.wait_for(write_report(), timeout=5)
    except asyncio.TimeoutError:
        print("no report today")


if __name__ == "__main__":
    asyncio.run(main())
