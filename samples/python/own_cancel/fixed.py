"""A worker that is cancelled at shutdown puts back the job that it had taken."""

import asyncio


async def work(jobs, done):
    while True:
        job = await jobs.get()
        try:
            await asyncio.sleep(0.001)
        except asyncio.CancelledError:
            jobs.put_nowait(job)
            raise
        done.append(job)


async def main():
    jobs, done = asyncio.Queue(), []
    for job in range(2):
        jobs.put_nowait(job)
    worker = asyncio.create_task(work(jobs, done))
    await asyncio.sleep(0.1)
    worker.cancel()
    await asyncio.gather(worker, return_exceptions=True)
    assert len(done) + jobs.qsize() == 2, "a job is lost"


if __name__ == "__main__":
    asyncio.run(main())
