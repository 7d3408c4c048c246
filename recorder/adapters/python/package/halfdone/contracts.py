"""What halfdone.toml says, in code. Each returns its function unchanged, so it may decorate it."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from . import bridge

F = TypeVar("F", bound=Callable[..., Any])


def _declare(
    role: str, function: object, partner: object = "", job: str = "", reason: str = ""
) -> None:
    caller = sys._getframe(1)
    while caller.f_globals is globals() and caller.f_back is not None:
        caller = caller.f_back
    source = f"{os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"
    bridge.declare(role, function, partner, job, reason, source)


def _contract(role: str, meaning: str) -> Callable[[F], F]:
    def declare(function: F) -> F:
        _declare(role, function)
        return function

    declare.__name__ = declare.__qualname__ = role
    declare.__doc__ = meaning
    return declare


consumes = _contract("consumes", "What it returns has been taken from somewhere for good.")
restartable = _contract("restartable", "It may be cancelled anywhere, and called afresh.")
not_restartable = _contract("not_restartable", "It is never to be called afresh after a cancel.")
transactional = _contract("transactional", "What it writes or takes is undone unless it finishes.")
idempotent = _contract("idempotent", "Doing it again does no harm.")
cancel_closes_resource = _contract("cancel_closes_resource", "A cancel ends what it works on.")
cancel_preserves_progress = _contract(
    "cancel_preserves_progress", "The next call goes on from where a cancelled one stopped."
)
wait_only_cancellation = _contract(
    "wait_only_cancellation", "A cancel ends the wait, and the tasks that it started go on."
)
commit = _contract("commit", "Once it has returned, its effect cannot be taken back.")
rollback = _contract("rollback", "It undoes work, and must not be cut off.")
cleanup = _contract("cleanup", "It releases things or shuts them down, and must not be cut off.")


def acknowledgment(
    function: F,
    *,
    publication: Callable[..., Any] | None = None,
    file: str | None = None,
    socket: str | None = None,
    job: str = "",
) -> F:
    """Once `function` has returned, its job publishes nothing more through any of these."""
    outlets = {"publication": publication, "published_file": file, "published_socket": socket}
    if not any(outlets.values()):
        raise TypeError("an acknowledgment needs a publication, a file or a socket")
    _declare("acknowledgment", function, job=job)
    for role, outlet in outlets.items():
        if outlet:
            _declare(role, outlet, function, job)
    return function


def suppress(function: F, *, reason: str, kind: str = "") -> F:
    """Sets aside the findings, or those of one kind, whose cancellation lands in its calls."""
    if not reason.strip():
        raise ValueError("a suppression needs a reason")
    _declare("suppression", function, kind, reason=reason)
    return function
