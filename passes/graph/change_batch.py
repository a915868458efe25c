"""Gives a function's parameters another batch size, and infers all types again.

Attributes stay as they are, so a `reshape` that names the old size is then an error.
"""

from collections.abc import Callable

from baton.errors import OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Function, Let, Var
from baton.expr.traversal import post_order
from baton.expr.types import TensorType
from baton.expr.variables import substitute
from baton.ir.module import ENTRY
from baton.passes.host.expr_pass import register_expr_pass


def _resized(param: Var, axis: int, batch_size: int) -> Var:
    type_ = param.type_annotation
    if not isinstance(type_, TensorType) or not -len(type_.shape) <= axis < len(type_.shape):
        raise OptionError(f"%{param.name_hint} has the type {type_}, which has no axis {axis}")
    shape = list(type_.shape)
    shape[axis] = batch_size
    return Var(param.vid, TensorType(shape, type_.dtype), param.span)


def _untyped_lets(function: Function) -> dict[Var, Var]:
    """Inference has left the old batch size in the types of let-bound variables."""
    lets = (node for node in post_order(function.body) if isinstance(node, Let))
    return {let.var: Var(let.var.vid, None, let.var.span) for let in lets}


def with_batch(module: IRModule, axis_of: Callable[[Var], int | None], batch_size: int) -> IRModule:
    """A copy, in which each parameter that has a batch axis has this extent along it."""
    if batch_size < 1:
        raise OptionError(f"the batch size must be positive, not {batch_size}")
    changed = module.clone()
    for key, old in module.functions.items():
        axes = {param: axis for param in old.params if (axis := axis_of(param)) is not None}
        if axes and not old.is_closed:
            new = {param: _resized(param, axis, batch_size) for param, axis in axes.items()}
            params = [new.get(param, param) for param in old.params]
            body = substitute(old.body, new | _untyped_lets(old))
            changed[key] = Function(params, body, None, old.type_params, old.attrs, old.span)
    return changed


@register_expr_pass("relay-change-batch")
def change_batch(module: IRModule, *, data: tuple[str, ...] = (), batch_size: int = 16) -> IRModule:
    """Set the batch size of the inputs in `data`, a list of names and axes such as `image:0`."""
    params = {param.name_hint: param for param in module[ENTRY].params}
    axes = {}
    for entry in data:
        name, _, axis = entry.rpartition(":")
        if name not in params or not axis.removeprefix("-").isdecimal():
            raise OptionError(f"{entry!r} is not NAME:AXIS, with a name among {', '.join(params)}")
        axes[params[name]] = int(axis)
    return with_batch(module, axes.get, batch_size)
