"""Hands asyncio's parts to the native hooks."""

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

asyncio: "Any"


def find_task(address: int) -> object:
    return next((task for task in asyncio.all_tasks() if id(task) == address), None)


def postpone(timer: "Any", nanoseconds: int) -> None:
    timer._when += nanoseconds / 1e9
    timer._scheduled = True
    asyncio.base_events.heapq.heappush(timer._loop._scheduled, timer)


def follow(module: "Any") -> None:
    global asyncio
    asyncio = module
    native.follow_asyncio(
        {
            "task": asyncio.Task,
            "python_task": asyncio.tasks._PyTask,
            "future": asyncio.Future,
            "cancelled_error": asyncio.CancelledError,
            "handle": asyncio.Handle,
            "timer_handle": asyncio.TimerHandle,
            "loop": asyncio.BaseEventLoop,
            "wake_sleeper": asyncio.futures._set_result_unless_cancelled,
        }
    )
    if native.detail():
        from . import contracts, links

        contracts.declare_asyncio(asyncio)
        links.follow(asyncio)
