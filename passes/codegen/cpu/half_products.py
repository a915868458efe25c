"""Matrix products of half floats on a CPU, which has no instructions for them."""

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype, is_float
from baton.passes.linalg.compute import convert
from baton.passes.linalg.matmul import product
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor


@lowering("nn.dense", "nn.matmul", "nn.batch_matmul", kind="llvm")
def widened_product(node: Node, a: IRTensor, b: IRTensor) -> IRTensor:
    """A tile reads its left operand an element at a time, so that is widened first, by vectors."""
    is_exact = node.spec.dtype in (a.dtype, accumulator_dtype(a.dtype))
    is_half = is_float(a.dtype) and is_exact and not a.is_constant
    return product(node, convert(a, accumulator_dtype(a.dtype)) if is_half else a, b)
