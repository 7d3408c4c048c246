"""Ends an injected run once it has nothing more to show."""

import atexit
import os
import sys

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

RETURNS = (lambda value: value).__code__.co_code[-2], (lambda: 0).__code__.co_code[-2]

outermost: "FrameType | None" = None


def follow_pytest(runner: "Any") -> None:
    tear_down = runner.SetupState.teardown_exact

    # The fixtures that outlive the test are torn down as part of it, so their errors are its own.
    def teardown_exact(state: object, nextitem: "Any") -> None:
        tear_down(state, nextitem)
        in_xdist = nextitem is not None and hasattr(nextitem.config, "workerinput")
        if nextitem is not None and not in_xdist and native.skips_other_tests():
            items = nextitem.session.items
            del items[items.index(nextitem) :]
            tear_down(state, None)

    def after_test(reports: "Any", item: "Any", *_: object) -> None:
        session = item.session
        is_over = item is session.items[-1] and not has_binding_thread()
        if is_over and native.skips_test_runners_end():
            atexit._run_exitfuncs()
            os._exit(1 if session.testsfailed or any(one.failed for one in reports) else 0)

    node = sys.modules["_pytest.nodes"].Node
    describe = node._repr_failure_py

    def describe_failure(*arguments: object, **options: object) -> object:
        return "" if native.skips_test_runners_end() else describe(*arguments, **options)

    node._repr_failure_py = describe_failure
    runner.SetupState.teardown_exact = teardown_exact
    runner.runtestprotocol = native.observed(runner.runtestprotocol, after_test)


def follow_unittest(result: "Any") -> None:
    def after_test(_: object, outcome: "Any", *_test: object) -> None:
        # A test of a test runner has results of its own.
        if hasattr(outcome, "stream") and native.skips_other_tests():
            outcome.stop()

    result.TestResult.stopTest = native.observed(result.TestResult.stopTest, after_test)


def has_binding_thread() -> bool:
    """One that the process would wait for."""
    threading = sys.modules["threading"]
    return sum(not thread.daemon for thread in threading.enumerate()) > 1


def note_main() -> None:
    global outermost
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    if frame.f_globals.get("__name__") in ("__main__", "runpy"):
        outermost = frame


def spare_traceback() -> None:
    """Both names change, since libraries compare them to see whether a hook has been set."""
    show = sys.__excepthook__

    def excepthook(*error: "Any") -> None:
        if not native.skips_finalization():
            show(*error)

    if sys.excepthook is show:
        vars(sys).update(excepthook=excepthook, __excepthook__=excepthook)


def exit_status() -> "int | None":
    """None if the program may have chosen one."""
    if outermost is None:
        return None
    error = getattr(sys, "last_value", None)
    trail = getattr(error, "__traceback__", None)
    if trail is not None and trail.tb_frame is outermost:
        return None if isinstance(error, KeyboardInterrupt) else 1
    return 0 if outermost.f_code.co_code[outermost.f_lasti] in RETURNS else None


def at_exit() -> None:
    """Threads have been joined and exit handlers run; all that is left is to free objects."""
    status = exit_status()
    if status is not None and native.skips_finalization():
        os._exit(status)
