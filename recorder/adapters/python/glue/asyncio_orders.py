"""Carries out an injection on an asyncio task."""

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CANCEL, RESTART, REPEAT, PARK, RELEASE = range(1, 6)

parked: "dict[int, tuple[Any, Any, Any]]" = {}


def keep_step(task: object, callback: object, arguments: object, context: object) -> None:
    parked[id(task)] = (callback, arguments, context)


def carry_out(act: int, task: "Any", call: int) -> None:
    if act == RELEASE:
        callback, arguments, context = parked.pop(id(task))
        task._loop.call_soon(callback, *arguments, context=context)
    elif act == CANCEL or (stand_in_for(call, task, act == REPEAT) and act == RESTART):
        task.cancel()


def stand_in_for(call: int, task: "Any", repeats: bool) -> bool:
    from . import restart
    from .asyncio_loop import asyncio

    earlier = task.cancelling() if hasattr(task, "cancelling") else None

    def is_ours(error: "BaseException | None") -> bool:
        others = earlier is not None and task.uncancel() > earlier
        return not others and isinstance(error, (Exception, asyncio.CancelledError))

    def replace_root(old: object, new: object) -> bool:
        if isinstance(task, asyncio.tasks._PyTask):
            task._coro = new
            return True
        return restart.replace(task, old, new, lambda: task._coro)

    if restart.call_afresh(call, task._coro, replace_root, None if repeats else is_ours):
        return True
    native.notice(restart.REFUSED, restart.OUT_OF_REACH)
    return False
