"""Follows each module of interest as the program imports it."""

import atexit
import sys

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def follow_environment(os: "Any") -> None:
    native.set_standard_library(getattr(sys, "_stdlib_dir", None) or os.path.dirname(os.__file__))

    # Copying the environment looks up each name that listing it gave, which is no lookup by name.
    listed: dict[object, object] = {}

    def note_listed(name: object, *_: object) -> None:
        listed[name] = name

    def note_asked(_encoded: object, name: "str | bytes", *_: object) -> None:
        if sys._getframe(1).f_code.co_name == "__getitem__" and listed.get(name) is not name:
            native.variable_looked_up(os.fsdecode(name))

    os.environ.decodekey = native.observed(os.environ.decodekey, note_listed)
    os.environ.encodekey = native.observed(os.environ.encodekey, note_asked)


def follow_asyncio(asyncio: "Any") -> None:
    from . import asyncio_loop

    learn_frame_layout()
    asyncio_loop.follow(asyncio)
    prepare_for_injection()


def follow_uvloop(uvloop: "Any") -> None:
    from . import uv_loop

    uv_loop.follow(uvloop)


def follow_trio(trio: "Any") -> None:
    from . import trio_loop

    learn_frame_layout()
    trio_loop.follow(trio)
    prepare_for_injection()


def prepare_for_injection() -> None:
    """What a fork would else compile for itself."""
    if native.detail():
        from . import asyncio_orders, failures, renewal, restart, shortcuts  # noqa: F401

        shortcuts.note_main()
        shortcuts.spare_traceback()


def learn_frame_layout() -> None:
    suspended: Any = (item for item in [None])
    next(suspended)
    native.learn_frame_layout(suspended, suspended.gi_code, len(suspended.gi_code.co_code))


def follow_library(halfdone: "Any") -> None:
    if native.detail():
        from . import contracts

        contracts.serve(halfdone)


def report_test(error: BaseException) -> None:
    from . import failures

    failures.report_test(error)


def follow_pytest(reports: "Any") -> None:
    def note_outcome(outcome: "Any", _class: object, _item: object, call: "Any") -> None:
        if outcome.failed and call.excinfo is not None:
            report_test(call.excinfo.value)

    make = reports.TestReport.from_item_and_call.__func__
    reports.TestReport.from_item_and_call = classmethod(native.observed(make, note_outcome))


def follow_pytest_runner(runner: "Any") -> None:
    if native.detail():
        from . import shortcuts

        shortcuts.follow_pytest(runner)


def follow_unittest(result: "Any") -> None:
    def note_outcome(_text: object, _self: object, error: "Any", _test: object) -> None:
        if isinstance(error[1], BaseException):
            report_test(error[1])

    describe_error = result.TestResult._exc_info_to_string
    result.TestResult._exc_info_to_string = native.observed(describe_error, note_outcome)
    if native.detail():
        from . import shortcuts

        shortcuts.follow_unittest(result)


def follow_random(random: "Any") -> None:
    if native.detail():
        from . import renewal

        renewal.follow(random)


def follow_executor(executor: "Any") -> None:
    executor._worker = native.yielding_first(executor._worker)


to_follow: "dict[str, Callable[[Any], None]]" = {
    "os": follow_environment,
    "random": follow_random,
    "asyncio": follow_asyncio,
    "uvloop": follow_uvloop,
    "trio": follow_trio,
    "halfdone.bridge": follow_library,
    "concurrent.futures.thread": follow_executor,
    "_ssl": lambda ssl: native.divert_openssl(getattr(ssl, "__file__", "")),
    "_pytest.reports": follow_pytest,
    "_pytest.runner": follow_pytest_runner,
    "unittest.result": follow_unittest,
}


def follow_new_modules(*_: object) -> None:
    for name in [name for name in to_follow if name in sys.modules]:
        module = sys.modules[name]
        if module is not None and not getattr(module.__spec__, "_initializing", False):
            to_follow.pop(name)(module)


def finish() -> None:
    if hasattr(sys, "last_value"):
        from . import failures

        failures.report_uncaught()
    if native.detail():
        from . import shortcuts

        shortcuts.at_exit()
    if native.detail() and native.given_name(0) is not None:
        from . import unused_names

        native.loading_code(unused_names.match)()


def start() -> None:
    importer: Any = sys.modules["_frozen_importlib"]
    importer._find_spec = native.loading_code(importer._find_spec)
    importer._load_unlocked = native.observed(importer._load_unlocked, follow_new_modules)
    for module in filter(None, map(sys.modules.get, ("io", "_io"))):
        vars(module)["open_code"] = native.loading_code(module.open_code)
    for script in getattr(sys, "argv", [])[:1]:
        native.add_script(script)
    atexit.register(finish)
    follow_new_modules()
