"""The little that the check needs of asyncio or trio."""

import asyncio
import math
import sys
from collections.abc import Awaitable, Callable
from typing import Any, Protocol


class Loop(Protocol):
    has_ready_moment: bool

    async def run(self, body: Callable[[], Awaitable[None]], timeout: float | None) -> bool:
        """In a task of its own, with all that it spawns. False if the time ran out."""

    def spawn(self, awaitable: Awaitable[object]) -> None: ...

    def cancel(self, awaited: object = None) -> None:
        """The body, from inside it: at once, or when what it is about to await is done."""


class Asyncio:
    has_ready_moment = True

    async def run(self, body: Callable[[], Awaitable[None]], timeout: float | None) -> bool:
        self.hooks: list[asyncio.Task[Any]] = []
        self.cancelled = False
        self.task: asyncio.Future[Any] = asyncio.ensure_future(body())
        try:
            # A task that swallows cancellations must not hang the check.
            _, pending = await asyncio.wait([self.task], timeout=timeout)
            if not pending and self.hooks:
                _, pending = await asyncio.wait(self.hooks, timeout=timeout)
        finally:
            for task in (self.task, *self.hooks):
                task.cancel()
        for task in (*self.hooks, self.task):
            if task.done() and not (task is self.task and self.cancelled and task.cancelled()):
                task.result()
        return not pending

    def spawn(self, awaitable: Awaitable[object]) -> None:
        self.hooks.append(asyncio.ensure_future(awaitable))

    def cancel(self, awaited: object = None) -> None:
        self.cancelled = True
        if asyncio.isfuture(awaited):
            awaited.add_done_callback(lambda _: self.task.cancel())
        else:
            self.task.cancel()


class Trio:
    # A task that is ready meets its cancellation at the next checkpoint.
    has_ready_moment = False

    def __init__(self, trio: Any) -> None:
        self.trio = trio

    async def run(self, body: Callable[[], Awaitable[None]], timeout: float | None) -> bool:
        error = None
        with self.trio.move_on_after(math.inf if timeout is None else timeout) as limit:
            async with self.trio.open_nursery() as self.nursery:
                try:
                    with self.trio.CancelScope() as self.scope:
                        await body()
                except Exception as raised:  # the nursery would wrap it in a group
                    error = raised
        if error is not None:
            raise error
        return not limit.cancelled_caught

    def spawn(self, awaitable: Awaitable[object]) -> None:
        async def wait() -> None:
            await awaitable

        self.nursery.start_soon(wait)

    def cancel(self, awaited: object = None) -> None:
        self.scope.cancel()


def running_loop() -> Loop:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        if "trio" not in sys.modules:
            raise
        return Trio(sys.modules["trio"])
    return Asyncio()
