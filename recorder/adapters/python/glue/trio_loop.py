"""Reports trio's tasks, its deadlines as timers, and what its cancel scopes cancel."""

import sys

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

RETURNED, CANCELLED, FAILED = range(3)
BY_TASK, BY_TIMER, BY_CALLBACK, BY_SHUTDOWN, BY_INJECTION = range(5)
OWNS = 2
LATEST = 4e9

trio: "Any"


class Followed:
    def __init__(self, task: "Any") -> None:
        self.task = task
        self.id = native.task_started(task.coro.__qualname__, native.current_stack())
        self.struck = False  # the injection landed in it
        self.told = False  # of the cancellation that its next step will raise
        self.cut_off = False  # it returns only because halfdone's scope was cancelled


class Timer:
    def __init__(self, deadline: float, sleep: bool) -> None:
        self.id = native.timer_set(int(min(max(deadline, 0), LATEST) * 1e9), sleep)
        self.owner = native.running_task()
        self.sleep = sleep
        self.was_due = False


tasks: "dict[int, Followed]" = {}
timers: "dict[int, Timer]" = {}  # by scope
# Who cancelled each scope, and whether that was the injection's doing. None for a sleep's own.
causes: "dict[int, tuple[int, int, bool] | None]" = {}
expiring = False
injecting = False
postponing = False


def runner() -> "Any":
    return trio._core._run.GLOBAL_RUN_CONTEXT.runner


def is_about_to_raise(task: "Any") -> bool:
    return type(getattr(task._next_send, "error", None)) is trio.Cancelled


def cause_of_cancel(task: "Any") -> "tuple[int, int, bool] | None":
    """Of the outermost scope, since that is the one that catches it."""
    status = task._cancel_status
    while status.parent_cancellation_is_visible_to_us:
        status = status.parent
    return causes.get(id(status._scope))


def tell_of_cancel(followed: Followed, cause: "tuple[int, int, bool] | None") -> None:
    if cause is not None and not followed.told:
        followed.told = is_about_to_raise(followed.task)
        native.cancel_requested(followed.id, cause[0], cause[1])
        if cause[2]:
            followed.struck = True
            native.mark_frames(followed.task.coro)


def tasks_under(status: "Any") -> "Iterator[Followed]":
    yield from (tasks[id(task)] for task in status._tasks if id(task) in tasks)
    for child in status._children:
        if not child._scope.shield:
            yield from tasks_under(child)


class Steps:
    """An instrument."""

    def before_task_step(self, task: "Any") -> None:
        if followed := tasks.get(id(task)):
            if is_about_to_raise(task):
                tell_of_cancel(followed, cause_of_cancel(task))
            followed.told = False
            native.task_resumed(followed.id)

    def after_task_step(self, task: "Any") -> None:
        if followed := tasks.get(id(task)):
            native.task_suspended(
                followed.id, task.coro, trio.Cancelled if followed.struck else None
            )

    def after_run(self) -> None:
        native.timers_come_first(False)


def attach(new_runner: "Any", *_: object) -> None:
    new_runner.instruments.add_instrument(Steps())
    native.timers_come_first(True)


def follow_tasks(runner_type: "Any") -> None:
    spawn, exited = runner_type.spawn_impl, runner_type.task_exited

    def spawn_impl(*arguments: object, **keywords: object) -> object:
        task = spawn(*arguments, **keywords)
        if not keywords.get("system_task"):
            native.follow_calls()
            followed = tasks[id(task)] = Followed(task)
            if native.detail():
                native.task_linked(followed.id, OWNS, 0)  # its nursery does
        return task

    def task_exited(self: object, task: object, outcome: object) -> None:
        if followed := tasks.pop(id(task), None):
            error = getattr(outcome, "error", None)
            cancelled = followed.cut_off or type(error) is trio.Cancelled
            if error is not None and not cancelled:
                from . import failures

                failures.report_task(followed.id, error)
            ending = CANCELLED if cancelled else RETURNED if error is None else FAILED
            native.task_ended(followed.id, ending)
        exited(self, task, outcome)

    runner_type.spawn_impl, runner_type.task_exited = spawn_impl, task_exited


def is_sleeping() -> bool:
    frame: Any = sys._getframe()
    while frame is not None and not frame.f_code.co_flags & 0x80:  # a coroutine's
        frame = frame.f_back
    return frame is not None and frame.f_code is trio.sleep_until.__code__


def follow_deadlines(deadlines_type: "Any") -> None:
    def note_added(_result: None, _self: object, deadline: float, scope: object) -> None:
        offset = getattr(runner().clock, "offset", None)  # a mock clock is not the kernel's
        if offset is not None and not postponing:
            timers[id(scope)] = Timer(deadline - offset, is_sleeping())

    def note_removed(_result: None, _self: object, _deadline: float, scope: object) -> None:
        if not postponing and (timer := timers.pop(id(scope), None)):
            native.timer_cancelled(timer.id)

    expire_for_real = deadlines_type.expire

    def expire(self: object, now: float) -> object:
        global expiring
        expiring = True
        try:
            return expire_for_real(self, now)
        finally:
            expiring = False

    deadlines_type.add = native.observed(deadlines_type.add, note_added)
    deadlines_type.remove = native.observed(deadlines_type.remove, note_removed)
    deadlines_type.expire = expire


def is_postponed(scope: "Any", timer: Timer) -> bool:
    global postponing
    later = 0 if timer.was_due else native.timer_postponed(timer.id, timer.owner, timer.sleep)
    if later:
        postponing = timer.was_due = True
        scope.deadline += later / 1e9
        postponing = False
    return later != 0


def follow_scopes(scope_type: "Any") -> None:
    name = "_cancel" if hasattr(scope_type, "_cancel") else "cancel"
    cancel_for_real = getattr(scope_type, name)

    def cancel(scope: "Any", *arguments: object, **keywords: object) -> None:
        if scope._cancel_called:
            return
        running = native.running_task()
        landing = native.injection_landing()
        canceller = BY_INJECTION if injecting else BY_TASK if running else BY_CALLBACK
        cause: tuple[int, int, bool] | None = (canceller, running, landing)
        if expiring and (timer := timers.get(id(scope))):
            if is_postponed(scope, timer):
                return
            native.timer_fired(timers.pop(id(scope)).id)
            cause = None if timer.sleep else (BY_TIMER, timer.id, landing)
        elif scope._cancel_status is None and is_sleeping():
            cause = None  # it was over before it began
        causes[id(scope)] = cause
        cancel_for_real(scope, *arguments, **keywords)
        if cause is None or scope._cancel_status is None:
            return
        # One that is not waiting learns of it at its next checkpoint, which is where it lands.
        for followed in sorted(tasks_under(scope._cancel_status), key=lambda each: each.id):
            if is_about_to_raise(followed.task) or not (landing or followed.id == running):
                tell_of_cancel(followed, cause)

    setattr(scope_type, name, cancel)


def follow(module: "Any") -> None:
    global trio
    trio = module
    run = trio._core._run
    if seed := native.schedule_seed():
        run._r.seed(seed)
    run.setup_runner = native.observed(run.setup_runner, attach)
    follow_tasks(run.Runner)
    follow_deadlines(run.Deadlines)
    follow_scopes(run.CancelScope)
    if native.detail():
        from . import contracts

        contracts.declare_trio(trio)
    if native.may_inject():
        from . import trio_orders

        trio_orders.follow(run)
