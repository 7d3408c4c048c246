"""Gives a run that was forked after its start-up the randomness and the id of a new process."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

first_state: object = None
running_loop: object = None


def follow(random: "Any") -> None:
    global first_state
    first_state = random.getstate()


def wants_pid() -> bool:
    return "getpid" in "".join(sys._getframe(1).f_code.co_names)


def is_possible() -> bool:
    """Not once the program has seeded the generator, or drawn from it."""
    global running_loop
    events = sys.modules.get("asyncio.events")
    running_loop = events and events._get_running_loop()
    return first_state is None or sys.modules["random"].getstate() == first_state


def renew() -> None:
    if first_state is not None:
        sys.modules["random"].seed()
    # Before Python 3.12 it is known by the process id.
    if running_loop is not None:
        sys.modules["asyncio.events"]._set_running_loop(running_loop)
