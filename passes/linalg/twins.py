"""Lowers an op by copying what an equal one was lowered to. A deep model repeats its layers."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from mlir import ir

from baton.ir.dialect.types import flatten, map_leaves
from baton.ir.index import symbols_of
from baton.ir.native import native
from baton.passes.linalg.registry import Lowered
from baton.passes.linalg.tensor import IRTensor, noting_reads


@dataclass(frozen=True)
class _Original:
    op: ir.Operation
    operands: list[IRTensor]
    emitted: list[ir.Operation]
    result: Lowered


class Twins:
    """Two ops are twins if their structure is equal, and their operands differ only in elements."""

    def __init__(self) -> None:
        self._originals: dict[Hashable, _Original] = {}

    def lower(
        self, op: ir.Operation, operands: Sequence[Lowered], lower: Callable[[], Lowered]
    ) -> Lowered:
        """Calls `lower`, which appends to the current block, unless `op` has a twin there."""
        block, tensors = ir.InsertionPoint.current.block, flatten(tuple(operands))
        key = block, native.structure_of([op])[0], _describe(tensors)
        if original := self._originals.get(key):
            return _copy(original, op, tensors, block)
        previous = native.last_op(block)
        with noting_reads() as read:
            result = lower()
        original = _Original(op, tensors, native.ops_of(block, after=previous), result)
        if not read and _can_be_copied(original):
            self._originals[key] = original
        return result


def _describe(tensors: Sequence[IRTensor]) -> Hashable:
    """A key for all that a lowering can learn about its operands without reading `data`."""
    firsts: dict[ir.Value, int] = {}
    # `repr` tells 0.0 from -0.0, which are equal.
    return tuple(
        (
            firsts.setdefault(x.value, i),
            x.value.type,
            x.shape,
            x.dtype,
            x.is_constant,
            repr(x.splat),
        )
        for i, x in enumerate(tensors)
    )


def _can_be_copied(original: _Original) -> bool:
    # A check's message names its node.
    if any(x.name == "cf.assert" or native.find_ops(x, "cf.assert", []) for x in original.emitted):
        return False
    # A new symbol, such as a count that depends on the data, stands for a value of the original's.
    results = flatten(original.result)
    known = symbols_of(*(extent for x in original.operands for extent in x.shape))
    if any(x.is_constant or not symbols_of(*x.shape) <= known for x in results):
        return False
    operands = {x.value for x in original.operands}
    return all(x in operands or _is_common(x) for x in native.structure_of(original.emitted)[1])


def _is_common(value: ir.Value) -> bool:
    """Whether it is a formula of sizes or a constant, and so not an element of an operand."""
    is_index = isinstance(value.type, ir.IndexType)
    return is_index or native.defining_op(value, "arith.constant") is not None


def _copy(
    original: _Original, twin: ir.Operation, operands: Sequence[IRTensor], block: ir.Block
) -> Lowered:
    pairs = [(old.value, new.value) for old, new in zip(original.operands, operands, strict=True)]
    results = [each.value for each in flatten(original.result)]
    copies = iter(native.copy_for_twin(original.emitted, block, original.op, twin, pairs, results))
    return map_leaves(lambda tensor: replace(tensor, value=next(copies)), original.result)
