"""Finds the tensors that a plan would only copy to another tensor, their *host*.

Such a tensor is computed in its host's memory, which saves the copy.
"""

from collections.abc import Callable, Iterator

from mlir import ir

from baton.ir.dialect import users
from baton.ir.native import native
from baton.passes.codegen.kernels.shapes import Shapes, defining_op, is_tensor
from baton.passes.graph.scopes import block_of

MAKERS = ("func.call", "scf.if", "scf.while")
"""The ops whose results need memory."""

VIEWS = ("tensor.reshape", "tensor.cast")

type Hosts = dict[ir.Value, ir.Value]


def find_hosts(
    body: ir.Block, shapes: Shapes, overwritable: Callable[[ir.Operation], int | None]
) -> Hosts:
    """The host of each tensor that has one. A host has no host itself.

    The tensors are what a branch yields, what a loop starts from, and what a kernel updates in
    place.
    """

    def is_fixed(value: ir.Value) -> bool:
        is_static = is_tensor(value) and value.type.has_static_shape
        return is_static and not shapes.depends_on_data(value)

    def copies(op: ir.Operation) -> Iterator[tuple[ir.Value, ir.Value, ir.Operation]]:
        """The op's copies, each as its source, its destination and the op that takes it."""
        if op.name == "scf.while":
            yield from ((*pair, op) for pair in zip(op.operands, op.results, strict=True))
        elif op.name == "scf.yield" and op.parent.name == "scf.if":
            yield from ((*pair, op) for pair in zip(op.operands, op.parent.results, strict=True))
        elif (position := overwritable(op)) is not None:
            yield op.operands[position], op.results[0], op

    hosts: Hosts = {}
    for outer in body:
        for op in (each.operation for each in (outer, *native.find_ops(outer, "", []))):
            for source, destination, taker in copies(op):
                guest = _made_for(source, taker) if is_fixed(destination) else None
                if guest is not None and is_fixed(guest):
                    hosts[guest] = destination

    def last_host(value: ir.Value) -> ir.Value:
        return last_host(hosts[value]) if value in hosts else value

    return {guest: last_host(guest) for guest in hosts}


def _made_for(value: ir.Value, taker: ir.Operation) -> ir.Value | None:
    """The tensor that `value` is or views, if it is made in `taker`'s block and only for it."""
    maker = defining_op(value, *MAKERS, *VIEWS)
    if not maker or len(users(value)) != 1 or block_of(maker) != block_of(taker):
        return None
    return _made_for(maker.operands[0], maker) if maker.name in VIEWS else value
