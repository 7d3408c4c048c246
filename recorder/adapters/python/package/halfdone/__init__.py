"""A check for cancellation safety, and contracts. Neither needs the halfdone command."""

from .cancel_safety import assert_cancel_safe, assert_cancel_safe_async
from .contracts import (
    acknowledgment,
    cancel_closes_resource,
    cancel_preserves_progress,
    cleanup,
    commit,
    consumes,
    idempotent,
    not_restartable,
    restartable,
    rollback,
    suppress,
    transactional,
    wait_only_cancellation,
)

__all__ = [
    "acknowledgment",
    "assert_cancel_safe",
    "assert_cancel_safe_async",
    "cancel_closes_resource",
    "cancel_preserves_progress",
    "cleanup",
    "commit",
    "consumes",
    "idempotent",
    "not_restartable",
    "restartable",
    "rollback",
    "suppress",
    "transactional",
    "wait_only_cancellation",
]
