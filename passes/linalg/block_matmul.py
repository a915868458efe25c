"""Products with weights that are quantized in blocks. Marks let a template keep those narrow."""

from baton.ir.blocks import DATA_STEPS
from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.passes.codegen.emit import Number, call, compare, select
from baton.passes.linalg.checks import require_broadcast, require_equal
from baton.passes.linalg.compute import compute, contract, largest, reshape
from baton.passes.linalg.marks import mark, mark_roles
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position, stretched

BITS = "baton.bits"
"""On the product's own stage: the bits of each of its weight's codes."""


def data_code(element: Number, peak: Number) -> Number:
    """The whole number of steps that stands for an element whose block has this peak."""
    steps = call("math.roundeven", element / peak * DATA_STEPS)
    return select(compare("==", steps, steps), steps, 0)


def _rounded(data: IRTensor) -> IRTensor:
    (*blocks, size), dtype = data.shape, accumulator_dtype(data.dtype)

    def element(i: Position) -> Number:
        value, peak = data[i], peaks[i[:-1]]
        return data_code(value, peak) * (peak / DATA_STEPS)

    peaks = largest(blocks, dtype, (size,), lambda i, k: abs(data[*i, *k]))
    rounded = compute(data.shape, dtype, element)
    mark_roles(peaks=peaks, rounded=rounded)
    return rounded


@lowering("nn.block_dense")
def block_dense(
    node: Node, data: IRTensor, weight: IRTensor, scales: IRTensor, zero_points: IRTensor
) -> IRTensor:
    (*rows, depth), (units, blocks, count) = data.shape, weight.shape
    bits, dtype = node.attrs.bits, accumulator_dtype(data.dtype)
    size = count * (per_byte := 8 // bits)
    require_equal(depth, blocks * size, "the operands' inner extents differ")
    for pair in zip(scales.shape, weight.shape, strict=False):
        require_equal(*pair, "there is not a scale for each block")
    require_broadcast(zero_points.shape, scales.shape)

    def dequantized(i: Position) -> Number:
        # Each is read even if it is a splat, so that the template finds all three.
        code = weight.stored((*i[:2], i[2] // per_byte))
        zero = zero_points.stored(
            tuple(map(stretched, i[2 - zero_points.rank : 2], zero_points.shape))
        )
        scale = scales.stored(i[:2])
        if bits == 4:
            code = select(compare("==", i[2] % 2, 0), code & 15, code >> 4)
        return (code.astype(dtype) - zero.astype(dtype)) * scale.astype(dtype)

    data = reshape(data, (*rows, blocks, size))
    data = _rounded(data) if node.attrs.quantize_data else data
    weights = compute((units, blocks, size), dtype, dequantized)
    result = contract(
        (*rows, units), dtype, (blocks, size), lambda i, k: (data[*i[:-1], *k], weights[i[-1], *k])
    )
    mark_roles(weights=weights)
    mark(result, BITS, bits)
    return result
