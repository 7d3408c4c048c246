"""Follows uvloop's timers, and tells the native hooks when one of its loops runs."""

from . import asyncio_loop, native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

UNFOLLOWED = 1
TWO_TICKS = 0.002  # its clock counts milliseconds, and the next may be about to begin


def follow(uvloop: "Any") -> None:
    core = uvloop.loop
    loop_type = uvloop.Loop
    wake_sleeper = asyncio_loop.asyncio.futures._set_result_unless_cancelled
    loop_type.call_soon = core.Loop.call_soon
    if not hasattr(core, "libuv_get_loop_t_ptr") or not native.follow_uvloop(
        loop_type, core.TimerHandle, core.__file__
    ):
        text = "this build of uvloop hides its libuv, so its tasks and timers are not followed"
        loop_type.__init__ = native.observed(
            loop_type.__init__, lambda *_: native.notice(UNFOLLOWED, text)
        )
        return

    def fire(loop: "Any", timer: "list[Any]", callback: object, arguments: object) -> None:
        handle, context = timer
        if later := native.timer_postponement(handle):
            delay = max(handle.when() + later / 1e9 - loop.time(), TWO_TICKS)
            core.Loop.call_later(
                loop, delay, fire, loop, timer, callback, arguments, context=context
            )
        else:
            native.fire_timer(handle, callback, arguments)

    def call_later(
        loop: "Any", delay: float, callback: object, *arguments: object, context: object = None
    ) -> object:
        if delay <= 0.0005:  # it rounds to no time, and sets no timer
            return core.Loop.call_later(loop, delay, callback, *arguments, context=context)
        timer: list[Any] = []
        handle = core.Loop.call_later(
            loop, delay, fire, loop, timer, callback, arguments, context=context
        )
        timer += handle, context
        native.timer_armed(handle, round(handle.when() * 1000) * 10**6, callback is wake_sleeper)
        return handle

    def run_forever(loop: "Any") -> None:
        if loop.is_running() or loop.is_closed():
            core.Loop.run_forever(loop)  # which raises
        native.uvloop_runs(core.libuv_get_loop_t_ptr(loop), True)
        try:
            core.Loop.run_forever(loop)
        finally:
            native.uvloop_runs(core.libuv_get_loop_t_ptr(loop), False)

    def close(loop: "Any") -> None:
        if not loop.is_running():
            native.uvloop_closes(core.libuv_get_loop_t_ptr(loop))
        core.Loop.close(loop)

    loop_type.call_later = call_later
    loop_type.run_forever = run_forever
    loop_type.close = close
