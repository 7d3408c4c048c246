"""Carries out an injection on a trio task. trio cancels only scopes, so it may have to add one."""

from . import native, trio_loop
from .trio_loop import runner, tasks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from typing import Any

CANCEL, RESTART, REPEAT, PARK, RELEASE = range(1, 6)


def statuses_inside(outer: object, task: "Any") -> "list[Any]":
    """Innermost first."""
    found = []
    status = task._cancel_status
    while status is not outer and status is not None:
        found.append(status)
        status = status.parent
    return found


def add_scope(task: "Any", outer: object) -> "Any":
    """As if the task had entered it just inside the scope that has this status."""
    inside = statuses_inside(outer, task)
    scope = trio_loop.trio.CancelScope()
    scope._has_been_entered = True
    scope._cancel_status = type(outer)(scope=scope, parent=outer)  # type: ignore[call-arg]
    if inside:
        inside[-1].parent = scope._cancel_status
    else:
        task._activate_cancel_status(scope._cancel_status)
    return scope


def root_replacer(task: "Any") -> "Callable[[Any, Any], bool]":
    def replace_root(_old: object, new: "Any") -> bool:
        task.coro = new
        task._next_send_fn = task._next_send_fn and new.send
        return True

    return replace_root


def scope_around_task(followed: trio_loop.Followed) -> "Any":
    """One that the task keeps so that others can cancel it, or else a new one."""
    from . import restart

    task = followed.task
    outer = task._parent_nursery._cancel_status
    nurseries = [nursery.cancel_scope for nursery in task._child_nurseries]
    for status in reversed(statuses_inside(outer, task)):
        own = status._scope
        if own.deadline == float("inf") and not own.shield and own not in nurseries:
            return own
    scope = add_scope(task, outer)

    async def catch_cancel(started: "Awaitable[Any]") -> "Any":
        try:
            result = await started
        except GeneratorExit:
            raise
        except BaseException as error:
            if scope._close(error) is not None:
                raise
            if task is runner().main_task:
                raise RuntimeError("the main task was cancelled") from error
            followed.cut_off = True
            return None
        scope._close(None)
        return result

    restart.stand_in([task.coro], 0, root_replacer(task), catch_cancel)
    return scope


def scope_around_call(task: "Any", call: int, repeats: bool) -> "Any":
    from . import calls, restart

    scope: Any = None

    def is_ours(error: "BaseException | None") -> bool:
        left = scope._close(error)
        return left is None or isinstance(left, Exception)

    if not restart.call_afresh(call, task.coro, root_replacer(task), None if repeats else is_ours):
        native.notice(restart.REFUSED, restart.OUT_OF_REACH)
    elif not repeats:
        scope = add_scope(task, calls.open_call(call).surroundings)
    return scope


def carry_out(order: "tuple[int, int, int] | None") -> None:
    if order is None:
        return
    act, task_id, call = order
    followed = next(each for each in tasks.values() if each.id == task_id)
    if act == PARK:
        runner().runq.remove(followed.task)
    elif act == RELEASE:
        runner().runq.append(followed.task)
    else:
        scope = (
            scope_around_task(followed)
            if act == CANCEL
            else scope_around_call(followed.task, call, act == REPEAT)
        )
        if scope is not None:
            trio_loop.injecting = True
            scope.cancel()
            trio_loop.injecting = False


def follow(run: "Any") -> None:
    get_events_for_real = run.TheIOManager.get_events

    def get_events(self: object, timeout: float) -> object:
        if not hasattr(run.GLOBAL_RUN_CONTEXT, "runner"):  # a guest run polls on another thread
            return get_events_for_real(self, timeout)
        carry_out(native.next_order(0))
        return get_events_for_real(self, 0 if runner().runq else timeout)

    def before_steps(*_: object) -> None:
        for task in list(runner().runq):
            if followed := tasks.get(id(task)):
                carry_out(native.next_order(followed.id))

    run.TheIOManager.get_events = get_events
    run.Deadlines.expire = native.observed(run.Deadlines.expire, before_steps)
