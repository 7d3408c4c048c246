"""The contracts of asyncio and trio, and those that the program declares in code."""

from . import calls, names, native
from .values import Function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHECKS = 2


def declare(
    role: str,
    function: object,
    partner: object = "",
    job: str = "",
    reason: str = "",
    source: str = "",
) -> None:
    name = names.name_for_contract(function)
    other = names.name_for_contract(partner)
    native.declare(calls.ROLES.index(role), name, other, job, reason, source)
    names.numbers.clear()
    native.forget_code()


def declare_methods(module: object, methods: "dict[str, str]") -> None:
    for role, paths in methods.items():
        for path in paths.split():
            owner, method = path.split(".")
            function = getattr(getattr(module, owner, None), method, None)
            if type(function) is Function:
                declare(role, function)


def declare_asyncio(asyncio: "Any") -> None:
    declare_methods(
        asyncio,
        {
            "creates": "Lock.__init__ Semaphore.__init__",
            "acquires": "Lock.acquire Semaphore.acquire",
            "releases": "Lock.release Semaphore.release",
            "consumes": "Queue.get_nowait StreamReader.read StreamReader.readexactly "
            "StreamReader.readuntil",
            "produces": "Queue.put_nowait",
            "notifies": "Condition.notify Event.set",
            "awaits_notice": "Condition.wait Event.wait Queue.get",
            "cancel_closes_resource": "StreamWriter.close",
        },
    )
    closes = "_SelectorTransport.close _SelectorTransport.abort"  # a turn before the socket is
    declare_methods(asyncio.selector_events, {"cancel_closes_resource": closes})


def declare_trio(trio: "Any") -> None:
    calls.surroundings = lambda: getattr(
        getattr(trio._core._run.GLOBAL_RUN_CONTEXT, "task", None), "_cancel_status", None
    )
    declare_methods(
        trio,
        {
            "creates": "Lock.__init__ Semaphore.__init__ CapacityLimiter.__init__",
            "acquires": "Lock.acquire Semaphore.acquire CapacityLimiter.acquire_on_behalf_of "
            "Lock.acquire_nowait Semaphore.acquire_nowait "
            "CapacityLimiter.acquire_on_behalf_of_nowait",
            "releases": "Lock.release Semaphore.release CapacityLimiter.release_on_behalf_of",
            "consumes": "MemoryReceiveChannel.receive MemoryReceiveChannel.receive_nowait",
            "produces": "MemorySendChannel.send MemorySendChannel.send_nowait",
            "notifies": "Condition.notify Condition.notify_all Event.set",
            "awaits_notice": "Condition.wait Event.wait",
        },
    )


def serve(bridge: "Any") -> None:
    """Gives the halfdone package what it needs of the probe."""
    bridge.declare = declare
    bridge.halfdone_cancels = native.detail() == CHECKS
