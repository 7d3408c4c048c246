"""Reports errors and hangs, and tells the injected cancellation from any other error."""

import sys
from _io import FileIO

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType, TracebackType
    from typing import Any

TASK, TEST, PROCESS = range(3)
PROGRAM = 0
LONGEST_MESSAGE = 2000
PLAIN = (str, bytes, int, float, bool, type(None))


def entries(error: BaseException) -> "list[TracebackType]":
    found = []
    entry = error.__traceback__
    while entry is not None:
        found.append(entry)
        entry = entry.tb_next
    return found


def is_struck(entry: "TracebackType") -> bool:
    """Whether the injection landed in this very activation: see mark_frames."""
    return not entry.tb_frame.f_trace_lines


def is_programs(entry: "TracebackType") -> bool:
    return native.origin_of_code(entry.tb_frame.f_code) == PROGRAM


def is_timeout(error: BaseException) -> bool:
    names = "".join(base.__name__ for base in type(error).__mro__).lower()
    return "timeout" in names or "timedout" in names or "cancel" in names


def is_failed_check(error: BaseException) -> bool:
    """An assertion that tested something, as opposed to one that only reports."""
    trail = entries(error)
    if not isinstance(error, AssertionError) or not trail:
        return False
    code = trail[-1].tb_frame.f_code
    names = {entry.tb_frame.f_code.co_name for entry in trail}
    if any(name.startswith(("assert", "_baseAssert")) for name in names):
        return True
    try:
        with FileIO(code.co_filename) as source:
            words = source.read().splitlines()[trail[-1].tb_lineno - 1].replace(b",", b" ").split()
    except (OSError, IndexError):
        return False
    return words[:1] == [b"assert"] and words[1:2] not in ([b"False"], [b"0"])


def is_surfacing(error: "BaseException | None", seen: "frozenset[int]" = frozenset()) -> bool:
    """Whether this is the injected cancellation, or came of it and of nothing else."""
    if error is None or id(error) in seen or is_failed_check(error):
        return False
    seen |= {id(error)}
    if members := members_of(error):
        return all(is_surfacing(member, seen) for member in members)
    trail = entries(error)
    own = [index for index, entry in enumerate(trail) if is_programs(entry)]
    called = trail[own[-1] + 1 :] if own else trail if is_timeout(error) else trail[-1:]
    # Raised by the very call that was cancelled, or by the cancellation itself.
    if any(map(is_struck, called)) or (is_timeout(error) and trail and is_struck(trail[-1])):
        return True
    return is_surfacing(error.__cause__, seen) or is_surfacing(error.__context__, seen)


def members_of(error: BaseException) -> "tuple[BaseException, ...]":
    grouped = any(base.__name__ == "BaseExceptionGroup" for base in type(error).__mro__)
    return tuple(getattr(error, "exceptions", ())) if grouped else ()


def leaves(error: BaseException) -> "Iterator[BaseException]":
    members = members_of(error)
    for member in members:
        yield from leaves(member)
    if not members:
        yield error


def is_plain(value: object, depth: int = 3) -> bool:
    if type(value) is dict:
        return is_plain(list(value.items()), depth)
    if type(value) in (list, tuple):
        items: Any = value
        return depth > 0 and len(items) < 100 and all(is_plain(i, depth - 1) for i in items)
    return type(value) in PLAIN


def describe(error: BaseException) -> str:
    """As Python would print it, unless that means running the program's code."""
    own_text = any("__str__" in vars(base) for base in type(error).__mro__ if base.__flags__ & 512)
    if not own_text and is_plain(error.args):
        text = str(error)
    else:
        text = ", ".join(str(argument) for argument in error.args if is_plain(argument))
    text = text[:LONGEST_MESSAGE].encode(errors="backslashreplace").decode()
    return type(error).__name__ + (": " + text if text else "")


def report(scope: int, task: int, error: BaseException) -> None:
    for leaf in leaves(error):
        stack = 0
        for entry in entries(leaf):
            stack = native.stack_with(stack, entry.tb_frame.f_code, entry.tb_lineno or 0)
        native.failure(scope, task, stack, is_surfacing(leaf), describe(leaf))


def report_task(task: int, error: BaseException) -> None:
    report(TASK, task, error)


def report_test(error: BaseException) -> None:
    report(TEST, 0, error)


def report_uncaught() -> None:
    error = getattr(sys, "last_value", None)
    # pytest leaves its last failure there too, for post-mortem debuggers.
    if isinstance(error, BaseException) and "_pytest" not in sys.modules:
        report(PROCESS, 0, error)


def describe_hang() -> None:
    report_uncaught()
    for thread, innermost in sys._current_frames().items():
        frames = []
        frame: FrameType | None = innermost
        while frame is not None:
            frames.append(frame)
            frame = frame.f_back
        stack = 0
        for frame in reversed(frames):
            stack = native.stack_with(stack, frame.f_code, frame.f_lineno or 0)
        native.thread_waits(thread, stack)
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None and not stream.closed:
            stream.flush()
