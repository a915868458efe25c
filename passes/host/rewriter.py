"""The one way in which passes change IR. It keeps stale handles from crashing the process."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mlir import ir
from mlir.dialects import func

from baton.ir.dialect import Node
from baton.ir.dialect.node import PREFIX
from baton.ir.module import functions
from baton.ir.native import forget_ops, native

type Op = Node | ir.Operation | ir.OpView

# Functions that belong to another compiler, or that ask to be left as they are.
_CLOSED_FUNCTIONS = ("relay.Compiler", "relay.Extern", "relay.SkipOptimization")


class Rewriter:
    """Edits the IR under `root`, which is a module or a function.

    An erased op only leaves the program. It is destroyed when the pass ends, so a handle to it
    stays safe to hold until then.
    """

    def __init__(self, root: ir.Operation, statistics: Iterable[str] = ()) -> None:
        self.root = root
        self.counts = dict.fromkeys(statistics, 0)

    def __enter__(self) -> Rewriter:
        self._graveyard = ir.Module.create()
        return self

    def __exit__(self, *_: object) -> None:
        # Later passes erase ops behind the bindings' back, and the addresses get reused.
        forget_ops(self.root)
        forget_ops(self._graveyard)
        del self._graveyard

    def functions(self) -> list[func.FuncOp]:
        """The functions that graph passes may change."""
        return [
            function
            for function in functions(self.root)
            if not any(key in function.attributes for key in _CLOSED_FUNCTIONS)
        ]

    def nodes(self, *names: str) -> Iterator[Node]:
        """The relay ops with these names (by default, all), producers before their users.

        Ops that are created meanwhile are not visited, nor those erased before their turn, nor
        those in `relay.fused`.
        """
        wanted = [PREFIX + name for name in names]
        for function in self.functions():
            for op in native.find_ops(function.operation, PREFIX, [PREFIX + "fused"], wanted):
                if native.is_inside(op, self.root):
                    yield Node(op)

    def count(self, statistic: str, amount: int = 1) -> None:
        """Add to one of the statistics that the pass declared in `register_pass`."""
        if statistic not in self.counts:
            raise ValueError(f"{statistic!r} is not among the statistics in register_pass")
        self.counts[statistic] += int(amount)

    def is_live(self, op: Op) -> bool:
        return native.is_inside(_operation(op), self.root)

    @contextmanager
    def at(self, op: Op, *merged: Op) -> Iterator[None]:
        """Create ops just before `op`. They get its location, joined with those of `merged`."""
        locations = [_operation(each).location for each in (*merged, op)]
        with ir.InsertionPoint(_operation(op)), located(ir.Location.fused(locations)):
            yield

    def replace(self, op: Op, *values: ir.Value) -> None:
        """Use `values` in place of `op`'s results, and erase it."""
        for result, value in zip(_operation(op).results, values, strict=True):
            result.replace_all_uses_with(value)
        self.erase(op)

    def set_operand(self, op: Op, position: int, value: ir.Value) -> None:
        """Change one operand, and erase the old one's producer if nothing else uses it."""
        operands = _operation(op).operands
        old, operands[position] = operands[position], value
        self.erase_if_unused(old)

    def erase(self, op: Op) -> None:
        """Erase an op that has no users, and the relay ops that only it kept alive."""
        pending = [_operation(op)]
        assert not any(map(native.is_used, pending[0].results)), (
            f"{pending[0].name} is still in use"
        )
        while pending:
            unused = native.bury(pending.pop(), self._graveyard.operation)
            pending += filter(self._is_erasable, unused)

    def take_body(self, region: ir.Region) -> ir.Block:
        """Empty a region that uses no outer value. Its block can be read until the pass ends."""
        block = region.blocks[0]
        block.append_to(self._spare_region())
        return block

    def take_ops(self, block: ir.Block) -> ir.Block:
        """Empty a block, which keeps its arguments. Its ops can be read until the pass ends."""
        spare = self._spare_region().blocks.append()
        for op in native.ops_of(block):
            spare.append(op)
        return spare

    def _spare_region(self) -> ir.Region:
        with ir.InsertionPoint(self._graveyard.body):
            return ir.Operation.create("builtin.module", regions=1).regions[0]

    def erase_if_unused(self, value: ir.Value) -> None:
        op = native.defining_op(value, PREFIX)
        if op is not None and not native.is_used(value) and self._is_erasable(op):
            self.erase(op)

    def _is_erasable(self, op: ir.Operation) -> bool:
        node = Node.of(op)
        return bool(node and node.is_erasable and self.is_live(node))


@contextmanager
def located(location: ir.Location) -> Iterator[None]:
    """New ops get this location, and so does the diagnostic for an exception."""
    try:
        with location:
            yield
    except Exception as error:
        vars(error).setdefault("mlir_location", location)
        raise


def _operation(op: Op) -> ir.Operation:
    return op.op if isinstance(op, Node) else op.operation
