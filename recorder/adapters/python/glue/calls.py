"""Reports the calls that the native profile hook lets through."""

import sys
from _weakref import ref

from . import names, native
from .values import (
    RUNTIME,
    SCALARS,
    Coroutine,
    container_type,
    describe,
    fields_of,
    is_one_of,
    items_of,
    name_of,
    render,
    shorten,
    variables_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

# In the order of Role.
ROLES = (  # noqa: SIM905
    "restartable not_restartable consumes transactional idempotent cancel_closes_resource "
    "cancel_preserves_progress wait_only_cancellation commit rollback cleanup acknowledgment "
    "publication published_file published_socket suppression creates produces acquires releases "
    "notifies awaits_notice"
).split()


def roles_of(*roles: str) -> int:
    return sum(1 << ROLES.index(role) for role in roles)


CREATES, PRODUCES, NOTIFIES = map(roles_of, ("creates", "produces", "notifies"))
HAS_JOB = roles_of("acknowledgment", "publication")
QUOTED = roles_of("restartable", "consumes")
ON_PRIMITIVE = roles_of("consumes", "produces", "acquires", "releases", "notifies", "awaits_notice")

RETURNED, DECLINED, RAISED, DEFERRED = range(4)
OWNS = 2
VARARGS, VARKEYWORDS, COROUTINE = 0x04, 0x08, 0x80
NEAREST_CALLERS = 6


class Call:
    def __init__(self, frame: "FrameType", variables: "dict[str, Any]", function: int) -> None:
        code = frame.f_code
        parameters = iter(code.co_varnames)
        self.arguments = [variables.get(next(parameters)) for _ in range(code.co_argcount)]
        named = [next(parameters) for _ in range(code.co_kwonlyargcount)]
        self.keywords = {name: variables.get(name) for name in named}
        if code.co_flags & VARARGS:
            self.arguments += variables.get(next(parameters), ())
        if code.co_flags & VARKEYWORDS:
            self.keywords.update(variables.get(next(parameters), {}))
        self.frame = id(frame)
        self.function = function
        self.surroundings = surroundings()
        self.id = 0
        self.subject = 0


open_calls: "dict[int, Call]" = {}  # by frame
adopted: "dict[int, int]" = {}  # the function that a frame's call counts as one of
objects: "dict[int, tuple[int, Any, bool]]" = {}  # its number, a weak reference, if it is named
in_use: "dict[int, int]" = {}  # how many open calls each object has

# Set by the loop's glue.
surroundings: "Callable[[], object]" = lambda: None  # noqa: E731
after_call: "Callable[[], None]" = lambda: None  # noqa: E731


def open_call(number: int) -> Call:
    return next(call for call in open_calls.values() if call.id == number)


def adopt(coroutine: "Any", function: int) -> None:
    adopted[id(coroutine.cr_frame)] = function
    native.expect_call(coroutine.cr_frame)


def callers_of(frame: "Any") -> "Iterator[FrameType]":
    for _ in range(NEAREST_CALLERS):
        frame = frame and frame.f_back
        if frame is not None and native.origin_of_code(frame.f_code) != RUNTIME:
            yield frame


def variable_holding(subject: object, frame: "FrameType") -> str:
    for caller in callers_of(frame):
        variables = variables_of(caller)
        if (owner := variables.get("self")) is not None:
            prefix = name_of(type(owner))
            variables = {
                f"{prefix}.{key}": item for key, item in fields_of(owner).items()
            } | variables
        for name, value in (*variables.items(), *items_of(caller.f_globals, 1000)):
            if value is subject and name != "self":
                return f" {name}"
    return ""


def number_of(subject: object, frame: "FrameType", roles: int) -> int:
    if is_one_of(subject, SCALARS):
        return 0
    number, reference, named = objects.get(id(subject), (0, None, False))
    if roles & CREATES or (reference is not None and reference() is not subject):
        number, named = 0, False
    if number == 0 or (roles & ON_PRIMITIVE and not named):
        variable = variable_holding(subject, frame) if roles & ON_PRIMITIVE else ""
        number = native.name_object(number, name_of(type(subject)) + variable)
        try:
            reference = ref(subject)
        except TypeError:
            reference = None
        objects[id(subject)] = (number, reference, bool(roles & ON_PRIMITIVE))
    return number


def payload_of_notice(frame: "FrameType") -> object:
    """A wake-up often stands for the argument of the function that makes it."""
    for caller in callers_of(frame):
        code = caller.f_code
        for name in code.co_varnames[: code.co_argcount]:
            if name != "self":
                return variables_of(caller).get(name)
    return None


def describe_job(path: str, variables: "dict[str, Any]", frame: "FrameType") -> "tuple[int, str]":
    job: object = None
    for part in path.split("."):
        if part not in variables:
            return 0, ""
        job = variables[part]
        variables = fields_of(job)
    text = job if type(job) is str else render(job)
    if text.startswith("<") and type(job) is not str:
        text = f"{name_of(type(job))} {number_of(job, frame, 0) >> 2}"
    text = text.encode(errors="backslashreplace").decode()
    return native.fingerprint(text), shorten(text) if native.may_quote() else "*"


def begin(frame: "FrameType", wanted: bool) -> bool:
    variables = variables_of(frame)
    code = frame.f_code
    subject = variables.get(code.co_varnames[0]) if code.co_argcount else None
    function = adopted.pop(id(frame), 0) or names.number_of(frame, type(subject))
    roles = native.roles(function)
    if not (roles or wanted or id(subject) in in_use):
        return False
    call = open_calls[id(frame)] = Call(frame, variables, function)
    handed = (0, "")
    if roles & HAS_JOB:
        handed = describe_job(native.job(function), variables, frame)
    elif roles & PRODUCES:
        handed = describe(call.arguments[-1], quoted=True)
    elif roles & NOTIFIES:
        handed = describe(payload_of_notice(frame), quoted=False)
    if number := number_of(subject, frame, roles):
        call.subject = id(subject)
        in_use[call.subject] = in_use.get(call.subject, 0) + 1
    call.id = native.call_started(function, native.current_stack(), number, *handed)
    return True


def end(frame: "FrameType", result: "Any", raised: bool) -> None:
    call = open_calls.pop(id(frame))
    if call.subject and (others := in_use.pop(call.subject) - 1):
        in_use[call.subject] = others
    roles = native.roles(call.function)
    # A plain function that returns a coroutine has not done its work until that has.
    defers = type(result) is Coroutine and result.cr_frame is not None
    defers = defers and not frame.f_code.co_flags & COROUTINE
    if defers and roles:
        adopt(result, call.function)
    note_returned_tasks(result)
    fingerprint, text = describe(result, quoted=bool(roles & QUOTED))
    outcome = (
        RAISED if raised else DEFERRED if defers else DECLINED if result is False else RETURNED
    )
    native.call_ended(call.id, outcome, fingerprint, text if roles & QUOTED else "")
    after_call()


def note_returned_tasks(result: object, depth: int = 2) -> None:
    if task := native.id_of_task(result):
        native.task_linked(task, OWNS, native.current_stack())
    elif depth > 0 and container_type(result):
        for _, item in items_of(result):
            note_returned_tasks(item, depth - 1)


def sample(value: object) -> object:
    return value


native.prepare_calls(
    {
        "may_be_named": names.may_be_named,
        "begin": begin,
        "end": end,
        "resume": sample.__code__.co_code[0] if sys.version_info >= (3, 11) else -1,
        "returns": bytes([sample.__code__.co_code[-2], (lambda: 0).__code__.co_code[-2]]),
    }
)
