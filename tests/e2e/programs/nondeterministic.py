"""Prints one line for each thing that differs from run to run."""

import asyncio
import os
import random
import threading
import time
import uuid


class Ticket:
    def __init__(self, number):
        self.number = number


async def task_order():
    tasks = [asyncio.create_task(asyncio.sleep(0.001, number)) for number in range(12)]
    done, _ = await asyncio.wait(tasks)
    return [task.result() for task in done]


def thread_order():
    order = []

    def work(name):
        for _ in range(5):
            time.sleep(random.random() / 1000)
            order.append(name)

    threads = [threading.Thread(target=work, args=[name]) for name in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return "".join(order)


def journal():
    with open("journal.txt", "a") as file:
        print(os.getpid(), file=file)
    with open("journal.txt") as file:
        return file.read().split()


async def visits():
    reader, writer = await asyncio.open_connection("127.0.0.1", int(os.environ["REDIS_PORT"]))
    writer.write(b"INCR visits\r\n")
    reply = await reader.readline()
    writer.close()
    await writer.wait_closed()
    return reply


async def main():
    print("time", time.time_ns(), time.monotonic_ns(), time.process_time_ns())
    print("randomness", random.random(), os.urandom(8).hex(), uuid.uuid4())
    print("strings", list({f"word{number}" for number in range(12)}))
    print("tasks", await task_order())
    print("objects", [ticket.number for ticket in {Ticket(number) for number in range(12)}])
    print("threads", thread_order())
    print("file", journal())
    print("server", await visits())


if __name__ == "__main__":
    asyncio.run(main())
