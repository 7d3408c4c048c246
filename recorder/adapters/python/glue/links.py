"""Reports who waits for an asyncio task, who owns it, and who takes its result."""

import gc
import sys
from _weakref import ref

from . import calls, native
from .values import container_type, describe, is_runtimes, variables_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WAITS, SHIELDS, OWNS, TAKES = range(4)
# Each look scans the whole heap.
LOOKS_AT_A_TASK = 3
looks_left = 30

combinators: "dict[str, Any]"  # the globals of gather, wait, shield and their like


class Wait:
    def __init__(self, task: object) -> None:
        self.task = ref(task)
        self.looks = LOOKS_AT_A_TASK


waits: "dict[int, dict[int, Wait]]" = {}  # by waiter, then by task
fresh: "set[Wait]" = set()  # begun in this step, after the injection


def link(task: object, how: int) -> None:
    if number := native.id_of_task(task):
        native.task_linked(number, how, native.current_stack())


def note_callback(_result: None, task: "Any", *_: object) -> None:
    caller = sys._getframe(1)
    if caller.f_globals is not combinators:
        link(task, OWNS)
    elif native.running_task():
        started_here = caller.f_code.co_name == "shield" and variables_of(caller)["arg"] is not task
        link(task, SHIELDS if started_here else WAITS)
        watch(task)


def watch(task: object) -> None:
    """The running task has started it, or waits for it."""
    wait = waits.setdefault(native.running_task(), {})[id(task)] = Wait(task)
    if native.has_injected():
        fresh.add(wait)


def note_taken(task: "Any") -> None:
    if native.running_task():
        link(task, TAKES if task._state != "PENDING" else WAITS)


def note_cancelled(task: "Any") -> None:
    awaited = task._fut_waiter
    if awaited is not None and awaited._state == "FINISHED":
        result = None if type(awaited._result) is bool else awaited._result
        native.result_undelivered(native.id_of_task(task), *describe(result, quoted=False))


def is_stored(held: "list[object]") -> bool:
    """Whether an attribute or a global leads to it, as opposed to a frame."""
    for _ in range(3):
        holders = [each for each in gc.get_referrers(*held) if each is not held]
        if any(type(each) is type(sys) or not is_runtimes(each) for each in holders):
            return True
        held = [each for each in holders if container_type(each) and each is not holders]
        if not held:
            break
    return False


def look_for_owners() -> None:
    """Of the tasks that the running one no longer waits for."""
    global looks_left
    own = waits.get(native.running_task(), {}) if native.has_injected() else {}
    for key, wait in list(own.items()):
        task: Any = wait.task()
        if task is None or task._state != "PENDING" or wait.looks == 0:
            del own[key]
        elif wait not in fresh and looks_left > 0:
            if native.skips_owner_search():
                looks_left = 0
                return
            looks_left -= 1
            wait.looks -= 1
            if is_stored([task]):
                link(task, OWNS)
                del own[key]


def after_step() -> None:
    look_for_owners()
    fresh.clear()


def follow(asyncio: "Any") -> None:
    global combinators
    combinators = vars(asyncio.tasks)
    native.observe_method(asyncio.Task, "add_done_callback", note_callback)
    for method in ("result", "exception"):
        native.observe_method(asyncio.Task, method, lambda _, task, *__: note_taken(task))
    native.observe_awaits(note_taken)
    native.observe_steps(after_step)
    calls.after_call = look_for_owners
