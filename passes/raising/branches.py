"""Finds the `scf.if` with which TOSA's lowering broadcasts an axis whose extent is `?`."""

from mlir import ir

from baton.ir.native import native
from baton.passes.linalg.upstream.structured import Structured
from baton.passes.raising.values import Values, insist

_SHAPING = ("arith.constant", "tensor.cast", "tensor.dim", "tensor.empty")


def stretching_copy(values: Values, op: ir.Operation) -> Structured:
    """In `if x.shape[axis] == 1: repeat x along that axis, else: x`, the op that repeats."""
    insist(len(op.results) == 1)
    (*body, result), otherwise = (native.ops_of(region.blocks[0]) for region in op.regions)
    copies = [each for each in body if each.name not in _SHAPING]
    insist([each.name for each in (*copies, *otherwise)] == ["linalg.generic", "scf.yield"])
    copy, (data,), (given,) = Structured(*copies), otherwise[0].operands, result.operands
    if cast := native.defining_op(given, "tensor.cast"):
        (given,) = cast.operands
    insist(copy.operands[:-1] == [data] and list(copy.op.results) == [given])
    insist(not copy.body and copy.yielded == copy.arguments[:1])

    shape, test = values.shape(data), native.defining_op(op.operands[0], "arith.cmpi")
    axes = list(range(len(shape)))
    insist(copy.loops_of(1) == axes and copy.maps[0].n_dims == len(axes))
    stretched = [axis for axis, loop in enumerate(copy.loops_of(0)) if loop != axis]
    insist(len(stretched) == 1 and copy.index_of(0, [1] * len(axes))[stretched[0]] == 0)
    insist(test and test.attributes["predicate"].value == 0)
    insist(list(values.indices(test.operands)) == [shape[stretched[0]], 1])
    return copy
