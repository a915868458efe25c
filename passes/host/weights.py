"""Frees the weights that passes replace. A context would keep them for as long as it lives."""

from collections.abc import Callable
from contextvars import ContextVar

from mlir import ir

from baton.ir.native import native

_sole_owner: ContextVar[ir.Operation | None] = ContextVar("sole owner", default=None)


def change_sole_owner(root: ir.Operation, change: Callable[[], None]) -> None:
    """Calls `change`, for a `root` that shares its weights with no other module."""
    token = _sole_owner.set(root)
    try:
        replace_weights(root, change)
    finally:
        _sole_owner.reset(token)


def replace_weights(root: ir.Operation, change: Callable[[], None]) -> None:
    """Calls `change`. Within `change_sole_owner`, the weights that it drops are freed at once."""
    if _sole_owner.get() is root:
        native.free_replaced_resources(root, change)
    else:
        change()
