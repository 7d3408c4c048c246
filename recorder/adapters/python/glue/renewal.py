"""Gives a run that was forked after its start-up the randomness of a new process."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

first_state: object = None


def follow(random: "Any") -> None:
    global first_state
    first_state = random.getstate()


def is_possible() -> bool:
    """Not once the program has seeded the generator, or drawn from it."""
    return first_state is None or sys.modules["random"].getstate() == first_state


def renew() -> None:
    if first_state is not None:
        sys.modules["random"].seed()
