"""Finds the last use of each tensor whose size depends on data.

Such a tensor is on the heap, and reference-counted at run time, since a branch or a loop may pass
the same memory on as several values. Each such value that is not a view is a *holder*: it holds one
reference, until the last op of its own block that uses it.
"""

from collections import defaultdict
from collections.abc import Iterator

from mlir import ir

from baton.ir.dialect import captured_values
from baton.passes.codegen.kernels.outline import defining_op, is_tensor
from baton.passes.codegen.plan.arena import VIEWS


def is_open(value: ir.Value) -> bool:
    return is_tensor(value) and not value.type.has_static_shape


def holder_of(value: ir.Value) -> ir.Value | None:
    """The tensor whose reference keeps `value` alive, if that lies on the heap."""
    # An open view of a static tensor is a copy, since it may outlive that tensor's place.
    while (view := defining_op(value, *VIEWS)) and (
        is_open(view.operands[0]) or not is_open(value)
    ):
        value = view.operands[0]
    return value if is_open(value) else None


def holders_inside(op: ir.Operation) -> list[ir.Value | None]:
    """The holder of each value that the op's regions capture, or None where it has none."""
    return list(map(holder_of, captured_values(op))) if len(op.regions) else []


def _holders_read(op: ir.Operation) -> Iterator[ir.Value | None]:
    if op.name != "tensor.dim":
        yield from map(holder_of, op.operands)
        yield from holders_inside(op)


def last_uses(block: ir.Block) -> dict[ir.Operation | None, list[ir.Value]]:
    """The block's holders, keyed by the last op that uses each. Unused arguments are under None."""
    last: dict[ir.Value, ir.Operation | None] = dict.fromkeys(filter(is_open, block.arguments))
    for op in (each.operation for each in block):
        if last:
            last.update({holder: op for holder in _holders_read(op) if holder in last})
        last.update({each: op for each in op.results if is_open(each) and holder_of(each) == each})
    ending = defaultdict(list)
    for holder, user in last.items():
        ending[user].append(holder)
    return ending
