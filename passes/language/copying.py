"""Copies ops to the current insertion point."""

from collections.abc import Iterable

from mlir import ir

from baton.ir.native import native


class Copier:
    """`copies` maps each value to what takes its place in the ops that are copied."""

    def __init__(self, old: Iterable[ir.Value], new: Iterable[ir.Value]) -> None:
        self.copies = dict(zip(old, new, strict=True))

    def __getitem__(self, value: ir.Value) -> ir.Value:
        return self.copies.get(value, value)

    def copy(self, ops: Iterable[ir.Operation]) -> None:
        for op in ops:
            new = op.clone().operation
            for each in (new, *native.find_ops(new, "", [])):
                native.set_operands(each, [self[operand] for operand in each.operands])
            self.copies.update(zip(op.results, new.results, strict=True))

    def copy_block(self, block: ir.Block) -> list[ir.Value]:
        """Copy all but the terminator, and return what it would be given."""
        *body, terminator = ops_of(block)
        self.copy(body)
        return [self[each] for each in terminator.operands]


def ops_of(block: ir.Block) -> list[ir.Operation]:
    return [op.operation for op in block]


def coerced(value: ir.Value, type_: ir.Type) -> ir.Value:
    """`value` with a type that differs from its own in `?` extents at most."""
    if value.type == type_:
        return value
    return ir.Operation.create("relay.coerce", [type_], [value]).result


def holds_function(type_: ir.Type) -> bool:
    """Whether `type_` is a function's, or a tuple's with one inside."""
    return "->" in str(type_)
