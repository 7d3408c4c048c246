"""Cancel a call at each of its boundaries, and require a fresh one to give the right result."""

import asyncio
import inspect
import os
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, TypeVar

from . import bridge
from .loops import running_loop

T = TypeVar("T")
Hook = Callable[[], object]

NOTHING: Any = object()


def assert_cancel_safe(
    factory: Callable[[], Awaitable[T]], expected: T, *, timeout: float = 5
) -> None:
    """As assert_cancel_safe_async, on an asyncio loop of its own."""
    __tracebackhide__ = True
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise RuntimeError("a loop is running, so await assert_cancel_safe_async instead")
    asyncio.run(assert_cancel_safe_async(factory, expected, timeout=timeout))


async def assert_cancel_safe_async(
    factory: Callable[[], Awaitable[T]],
    expected: T,
    on_pending: Hook | None = None,
    *,
    timeout: float = 5,
) -> None:
    """Requires `factory()` to give `expected`, also after an earlier one was cancelled anywhere.

    `on_pending` is called, and awaited if need be, each time a call suspends, to let it go on. A
    call that takes more than `timeout` seconds has hung.
    """
    __tracebackhide__ = True
    if inspect.isawaitable(factory):
        raise TypeError("the factory must be a function that makes the call, such as lambda: f(x)")
    if bridge.halfdone_cancels:
        bridge.declare("restartable", call_under_test, "", "", "", "assert_cancel_safe")
        await Attempt(factory, on_pending, None).require(expected, "the call")  # it sees hangs too
        return
    whole = Attempt(factory, on_pending, timeout)
    await whole.require(expected, "the call, with nothing cancelled,")
    for boundary in range(1, len(whole.places) + 1):
        for ready in (False, True)[: 1 + running_loop().has_ready_moment]:
            cancelled = Attempt(factory, on_pending, timeout, boundary, ready)
            ended = await cancelled.run()
            moment = "when it was ready to resume" if ready else "while it was pending"
            place = (cancelled.places[boundary - 1 :] or whole.places[boundary - 1 :])[0]
            story = (
                f"after a cancel at boundary {boundary} of {len(whole.places)} ({place}), {moment},"
            )
            if not ended:
                raise AssertionError(f"{story} the cancelled call did not end in {timeout} s")
            if cancelled.result is not NOTHING and cancelled.result != expected:
                raise AssertionError(
                    f"{story} the call went on and returned {cancelled.result!r}, not {expected!r}"
                )
            await Attempt(factory, on_pending, timeout).require(expected, f"{story} a fresh call")


async def call_under_test(factory: Callable[[], Awaitable[T]]) -> T:
    return await factory()


class Attempt:
    """One call, which is cancelled at its nth boundary if that is given."""

    def __init__(
        self,
        factory: Callable[[], Awaitable[Any]],
        on_pending: Hook | None,
        timeout: float | None,
        boundary: int = 0,
        ready: bool = False,
    ) -> None:
        self.factory = factory
        self.on_pending = on_pending
        self.timeout = timeout
        self.boundary = boundary
        self.ready = ready
        self.loop = running_loop()
        self.places: list[str] = []
        self.result = NOTHING
        self.raised = False

    async def require(self, expected: object, subject: str) -> None:
        __tracebackhide__ = True
        try:
            ended = await self.run()
        except (Exception, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError) and not self.raised:
                raise  # the test itself is being cancelled
            raise AssertionError(f"{subject} raised {error!r}") from error
        if not ended:
            raise AssertionError(f"{subject} did not end in {self.timeout} s, at {self.places[-1]}")
        if self.result != expected:
            raise AssertionError(f"{subject} returned {self.result!r}, not {expected!r}")

    async def run(self) -> bool:
        return await self.loop.run(self.count_boundaries, self.timeout)

    async def count_boundaries(self) -> None:
        await PendingCounter(self.keep_result(), self.at_boundary)

    async def keep_result(self) -> None:
        try:
            self.result = await call_under_test(self.factory)
        except BaseException as error:
            self.raised = True
            # A library may turn the cancellation into an error of its own.
            if not (0 < self.boundary <= len(self.places) and isinstance(error, Exception)):
                raise

    def at_boundary(self, coroutine: object, awaited: object) -> None:
        self.places.append(place_of(coroutine))
        is_cut = len(self.places) == self.boundary
        if is_cut:
            self.loop.cancel(awaited if self.ready else None)
        # What would end the wait is not to be lost on a call that no longer waits.
        if self.on_pending is not None and (self.ready or not is_cut):
            progress = self.on_pending()
            if inspect.isawaitable(progress):
                self.loop.spawn(progress)


class PendingCounter:
    """Drives a coroutine. halfdone knows it by name, and looks through its first slot."""

    __slots__ = ("coroutine", "observer")

    def __init__(
        self, coroutine: Coroutine[Any, Any, None], observer: Callable[[object, object], None]
    ) -> None:
        self.coroutine = coroutine
        self.observer = observer

    def __await__(self) -> Generator[Any, Any, None]:
        return self  # type: ignore[return-value]

    def __next__(self) -> Any:
        return self.send(None)

    def send(self, value: object) -> Any:
        return self.note(self.coroutine.send(value))

    def throw(self, *error: Any) -> Any:
        return self.note(self.coroutine.throw(*error))

    def close(self) -> None:
        self.coroutine.close()

    def note(self, awaited: object) -> object:
        self.observer(self.coroutine, awaited)
        return awaited


def place_of(link: Any) -> str:
    """The innermost line that it waits at, other than the event loop's."""
    place = "the event loop"
    while (frame := getattr(link, "cr_frame", None)) is not None:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("asyncio", "trio", "halfdone"):
            place = f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
        link = link.cr_await
    return place
