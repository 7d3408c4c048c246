"""The part of the asyncio adapter that is easier said in Python. Nothing here is on a hot path.

It runs inside the program, before `site`, so it imports only built-in modules, and it never calls
the program's own code.
"""

import atexit
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType, TracebackType
    from typing import Any, Protocol

    class Native(Protocol):
        def loading_code(self, original: Any) -> Any: ...
        def observed(
            self, original: Any, observer: Callable[[Any, Any, Any, Any], None]
        ) -> Any: ...
        def yielding_first(self, original: Any) -> Any: ...
        def follow_asyncio(self, parts: dict[str, Any]) -> None: ...
        def learn_frame_layout(self, suspended: object, code: CodeType, size: int) -> None: ...
        def set_standard_library(self, folder: str) -> None: ...
        def divert_openssl(self, module: str) -> None: ...
        def add_script(self, path: str) -> None: ...
        def looked_up(self, name: str) -> None: ...
        def stack(self, caller: int, code: CodeType, line: int) -> int: ...
        def failure(
            self, scope: int, task: int, stack: int, surfacing: bool, text: str
        ) -> None: ...
        def thread_waits(self, thread: int, stack: int) -> None: ...
        def unfollowed(self, text: str) -> None: ...


native: "Native"

TASK, TEST, PROCESS = range(3)
LONGEST_MESSAGE = 2000
PLAIN = (str, bytes, int, float, bool, type(None))

standard_library = "\0"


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
    file = entry.tb_frame.f_code.co_filename
    return "-packages/" not in file and not file.startswith((standard_library, "<frozen "))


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
        with open(code.co_filename, "rb") as source:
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
    called = trail[own[-1] + 1 :] if own else trail[-1:]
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
            stack = native.stack(stack, entry.tb_frame.f_code, entry.tb_lineno or 0)
        native.failure(scope, task, stack, is_surfacing(leaf), describe(leaf))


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
            if frame.f_code.co_filename != "<halfdone>":
                stack = native.stack(stack, frame.f_code, frame.f_lineno or 0)
        native.thread_waits(thread, stack)
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None and not stream.closed:
            stream.flush()


def follow_environment(os: "Any") -> None:
    global standard_library
    standard_library = getattr(sys, "_stdlib_dir", None) or os.path.dirname(os.__file__)
    native.set_standard_library(standard_library)

    # Copying the environment looks up each name that listing it gave, which is no lookup by name.
    listed: dict[object, object] = {}

    def note_listed(name: object, *_: object) -> None:
        listed[name] = name

    def note_asked(_encoded: object, name: "str | bytes", *_: object) -> None:
        if sys._getframe(1).f_code.co_name == "__getitem__" and listed.get(name) is not name:
            native.looked_up(os.fsdecode(name))

    os.environ.decodekey = native.observed(os.environ.decodekey, note_listed)
    os.environ.encodekey = native.observed(os.environ.encodekey, note_asked)


def follow_asyncio(asyncio: "Any") -> None:
    def find_task(address: int) -> object:
        return next((task for task in asyncio.all_tasks() if id(task) == address), None)

    def postpone(timer: "Any", nanoseconds: int) -> None:
        timer._when += nanoseconds / 1e9
        timer._scheduled = True
        asyncio.base_events.heapq.heappush(timer._loop._scheduled, timer)

    def sample() -> "Iterator[None]":
        yield

    suspended = sample()
    next(suspended)
    native.learn_frame_layout(suspended, sample.__code__, len(sample.__code__.co_code))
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
            "find_task": find_task,
            "postpone": postpone,
            "task_failed": lambda task, error: report(TASK, task, error),
        }
    )


def follow_pytest(reports: "Any") -> None:
    def note_outcome(outcome: "Any", _class: object, _item: object, call: "Any") -> None:
        if outcome.failed and call.excinfo is not None:
            report(TEST, 0, call.excinfo.value)

    make = reports.TestReport.from_item_and_call.__func__
    reports.TestReport.from_item_and_call = classmethod(native.observed(make, note_outcome))


def follow_unittest(result: "Any") -> None:
    def note_outcome(_text: object, _self: object, error: "Any", _test: object) -> None:
        if isinstance(error[1], BaseException):
            report(TEST, 0, error[1])

    describe_error = result.TestResult._exc_info_to_string
    result.TestResult._exc_info_to_string = native.observed(describe_error, note_outcome)


def follow_executor(executor: "Any") -> None:
    executor._worker = native.yielding_first(executor._worker)


def follow_other_loop(loop: "Any") -> None:
    def note_start(*_: object) -> None:
        native.unfollowed("the program runs uvloop, whose tasks and timers are not followed")

    loop.Loop.__init__ = native.observed(loop.Loop.__init__, note_start)


to_follow: "dict[str, Callable[[Any], None]]" = {
    "os": follow_environment,
    "asyncio": follow_asyncio,
    "concurrent.futures.thread": follow_executor,
    "_ssl": lambda ssl: native.divert_openssl(getattr(ssl, "__file__", "")),
    "_pytest.reports": follow_pytest,
    "unittest.result": follow_unittest,
    "uvloop": follow_other_loop,
}


def follow_new_modules(*_: object) -> None:
    for name in [name for name in to_follow if name in sys.modules]:
        module = sys.modules[name]
        if module is not None and not getattr(module.__spec__, "_initializing", False):
            to_follow.pop(name)(module)


def start(functions: "dict[str, Any]") -> None:
    global native
    namespace: Any = type(sys.implementation)
    native = namespace(**functions)
    importer: Any = sys.modules["_frozen_importlib"]
    importer._find_spec = native.loading_code(importer._find_spec)
    importer._load_unlocked = native.observed(importer._load_unlocked, follow_new_modules)
    for module in filter(None, map(sys.modules.get, ("io", "_io"))):
        vars(module)["open_code"] = native.loading_code(module.open_code)
    for script in getattr(sys, "argv", [])[:1]:
        native.add_script(script)
    atexit.register(report_uncaught)
    follow_new_modules()
