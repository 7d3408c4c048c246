"""Puts a coroutine of halfdone's between a suspended call and whatever awaits it.

Nothing wraps a call until an injection needs it to, so every other call runs as it was written.
"""

import gc
import sys

from . import calls, native
from .values import Cell, Function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Coroutine, Generator
    from typing import Any

    StandIn = Callable[[Awaitable[Any]], Coroutine[Any, Any, Any]]
    ReplaceRoot = Callable[[Any, Any], bool]
    IsOurs = Callable[[BaseException | None], bool]

REFUSED = 2
OUT_OF_REACH = "the call is awaited through an object that halfdone cannot see into"


class Pause:
    def __await__(self) -> "Generator[None, None, None]":
        yield


def part_of(link: object, *names: str) -> "Any":
    return next(getattr(link, name) for name in names if hasattr(link, name))


def frame_of(link: object) -> "Any":
    return part_of(link, "cr_frame", "gi_frame", "ag_frame")


def replace(holder: object, old: object, new: object, current: "Callable[[], object]") -> bool:
    size = type(holder).__sizeof__(holder)
    nth = 0
    while native.replace_reference(holder, size, old, new, nth):
        if current() is new:
            return True
        native.replace_reference(holder, size, new, old, 0)
        nth += 1
    return False


def awaited_by(link: object) -> object:
    return part_of(link, "cr_await", "gi_yieldfrom", "ag_await")


def replace_awaited(link: object, new: object) -> bool:
    holder = link if sys.version_info >= (3, 11) else frame_of(link)
    return replace(holder, awaited_by(link), new, lambda: awaited_by(link))


def stand_in(links: "list[Any]", index: int, replace_root: "ReplaceRoot", make: "StandIn") -> bool:
    """`make` gives a coroutine that first awaits its argument, which becomes links[index]."""
    old = awaited_by(links[index - 1]) if index > 0 else links[0]
    new = make(Pause())
    new.send(None)  # a coroutine that has started cannot be awaited, so it takes the pause's place
    return replace_awaited(new, old) and (
        replace_awaited(links[index - 1], new) if index > 0 else replace_root(old, new)
    )


def function_of(link: "Any") -> "Any":
    """A copy of the one that made this coroutine, which may be gone itself."""
    frame = link.cr_frame
    held = gc.get_referents(link if sys.version_info >= (3, 11) else frame)
    cells = [each for each in held if type(each) is Cell]
    closure = tuple(cells[len(cells) - len(frame.f_code.co_freevars) :])
    return Function(frame.f_code, frame.f_globals, closure=closure)


def call_afresh(
    call: int, root: object, replace_root: "ReplaceRoot", is_ours: "IsOurs | None"
) -> bool:
    """Once the call ends with an error that `is_ours`, or with no `is_ours` once it returns."""
    made = calls.open_call(call)
    links = native.await_links(root)
    index = next((at for at, link in enumerate(links) if id(frame_of(link)) == made.frame), None)
    if index is None:
        return False
    function = function_of(links[index])

    async def cancel_and_call_afresh(started: "Awaitable[Any]") -> "Any":
        try:
            result = await started
        except GeneratorExit:
            raise
        except BaseException as error:
            if is_ours is None or not is_ours(error):
                raise
        else:
            if is_ours is not None:
                is_ours(None)
                return result
        fresh = function(*made.arguments, **made.keywords)
        calls.adopt(fresh, made.function)
        return await fresh

    return stand_in(links, index, replace_root, cancel_and_call_afresh)
