"""One run of the plain sweep: expire_on_turn.py quiet|busy TURN PROGRAM

Makes the program's 4-second timer expire on that turn of the loop, counting only the turns on
which such a timer is set. On a quiet turn nothing else arrives; on a busy one, whatever is 30 ms
away arrives too. Exits with 0 or 1 as the program passes or fails, 3 if the turn never came, and
4 if the program hung.
"""

import asyncio
import heapq
import os
import runpy
import sys
import threading
import time
import traceback
from collections import deque
from typing import Any

FAILED, NEVER_CAME, HUNG = 1, 3, 4
DEADLINE, TIE, WATCHDOG = 4, 0.03, 1.5


class ExpiringLoop(asyncio.SelectorEventLoop):
    is_busy = False
    turns_to_go = 0
    has_expired = False

    # asyncio has no public way to step a loop or to move a timer.
    _ready: deque[Any]
    _scheduled: list[Any]

    def __init__(self) -> None:
        self.ahead = 0.0
        self.deadlines: list[asyncio.TimerHandle] = []
        super().__init__()

    def time(self) -> float:
        return super().time() + self.ahead

    def call_at(self, when: float, *arguments: Any, **options: Any) -> asyncio.TimerHandle:  # type: ignore[override]
        timer = super().call_at(when, *arguments, **options)
        if DEADLINE - 0.1 < when - self.time() <= DEADLINE:
            self.deadlines.append(timer)
        return timer

    def _run_once(self) -> None:
        deadline = next((timer for timer in self.deadlines if not timer.cancelled()), None)
        if deadline and not self.has_expired:
            if self.turns_to_go == 0:
                self.expire(deadline)
                if not self.is_busy:
                    self.run_only_what_is_ready()
                    return
            self.turns_to_go -= 1
        super()._run_once()  # type: ignore[misc]

    def expire(self, deadline: Any) -> None:
        ExpiringLoop.has_expired = True
        watchdog = threading.Timer(WATCHDOG, os._exit, [HUNG])
        watchdog.daemon = True
        watchdog.start()

        # The clock must really pass the deadline, since anyio reads it again.
        early = deadline.when() - self.time()
        self.ahead += early
        self._scheduled[:] = [timer for timer in self._scheduled if timer is not deadline]
        for timer in self._scheduled:
            timer._when += early
        if self.is_busy:
            time.sleep(TIE)
            deadline._when = self.time()
            self._scheduled.append(deadline)
        else:
            deadline._scheduled = False
            self._ready.append(deadline)
        heapq.heapify(self._scheduled)

    def run_only_what_is_ready(self) -> None:
        for callback in [self._ready.popleft() for _ in range(len(self._ready))]:
            if not callback.cancelled():
                callback._run()


class Policy(asyncio.DefaultEventLoopPolicy):
    def new_event_loop(self) -> ExpiringLoop:
        return ExpiringLoop()


def main(mode: str, turn: str, program: str) -> int:
    ExpiringLoop.is_busy = {"quiet": False, "busy": True}[mode]
    ExpiringLoop.turns_to_go = int(turn)
    asyncio.set_event_loop_policy(Policy())
    try:
        runpy.run_path(program, run_name="__main__")
    except BaseException:
        traceback.print_exc(limit=0)
        os._exit(FAILED)  # a failure need not wait for the threads that it left
    return 0 if ExpiringLoop.has_expired else NEVER_CAME


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
