"""Finds the last use of each tensor whose size depends on data.

Such a tensor is on the heap, and reference-counted at run time, since a branch or a loop may pass
the same memory on as several values. Each such value that is not a view is a *holder*: it holds one
reference, until the last op of its own block that uses it. If that op is a branch, each side
inherits the holder, and so can update it in place.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from mlir import ir

from baton.ir.dialect import captured_values
from baton.ir.native import native
from baton.passes.codegen.kernels.shapes import defining_op
from baton.passes.codegen.plan.hosts import VIEWS


class Holders:
    """Finds holders. `is_on_heap` says whether a value is a tensor whose size depends on data."""

    def __init__(self, is_on_heap: Callable[[ir.Value], bool]) -> None:
        self._is_on_heap = is_on_heap

    def of(self, value: ir.Value) -> ir.Value | None:
        """The tensor whose reference keeps `value` alive, if that lies on the heap."""
        # A view that is on the heap while its source is in the arena is a copy, and so a holder.
        while (view := defining_op(value, *VIEWS)) and (
            self._is_on_heap(view.operands[0]) or not self._is_on_heap(value)
        ):
            value = view.operands[0]
        return value if self._is_on_heap(value) else None

    def inside(self, op: ir.Operation) -> list[ir.Value | None]:
        """The holder of each outer value whose elements the op's regions use, or else None."""
        if not len(op.regions):
            return []
        inner = (each for each in native.find_ops(op, "", []) if each.name != "tensor.dim")
        read = {operand for each in inner for operand in each.operands}
        return [self.of(value) for value in captured_values(op) if value in read]

    def last_uses(
        self, block: ir.Block, inherited: Sequence[ir.Value] = ()
    ) -> dict[ir.Operation | None, list[ir.Value]]:
        """The block's holders, by the last op that uses each. Unused arguments are under None."""
        last: dict[ir.Value, ir.Operation | None]
        last = dict.fromkeys([*filter(self._is_on_heap, block.arguments), *inherited])
        for op in (each.operation for each in block):
            if last and op.name != "tensor.dim":
                read = (*map(self.of, op.operands), *self.inside(op))
                last.update({holder: op for holder in read if holder in last})
            last.update({x: op for x in op.results if self._is_on_heap(x) and self.of(x) == x})
        ending = defaultdict(list)
        for holder, user in last.items():
            ending[user].append(holder)
        return ending
