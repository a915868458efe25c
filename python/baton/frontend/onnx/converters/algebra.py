"""Matrix products and determinants."""

from baton.errors import ModelError
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.arrays import narrow, reshape, unsqueeze, where
from baton.ir.composing.tensor import Tensor, apply
from baton.ir.decompositions.einsum import einsum
from baton.ir.dialect.types import is_float
from baton.support.limits import check_items


@converter("MatMul")
def matmul(call: Call, a: Tensor, b: Tensor) -> Tensor:
    return arrays.matmul(a, b)


@converter("Gemm")
def gemm(call: Call, a: Tensor, b: Tensor, c: Tensor | None = None) -> Tensor:
    alpha, beta = call.attrs["alpha"], call.attrs["beta"]
    if call.attrs["transA"] and a.rank > 1:
        a = arrays.move_axis(a, -1, -2)
    addends = [] if c is None or beta == 0 else [(beta, arrays.widen(c))]
    dtype = arrays.unrounded(a) if addends or alpha != 1 else ""
    result = apply("nn.dense" if call.attrs["transB"] else "nn.matmul", a, b, out_dtype=dtype)
    terms = [(alpha, result), *addends]
    if not is_float(a.dtype) and any(factor != int(factor) for factor, _ in terms):
        terms = [(factor, arrays.as_float(term)) for factor, term in terms]
    first, *rest = (term if factor == 1 else factor * term for factor, term in terms)
    return arrays.cast(sum(rest, start=first), a.dtype)


@converter("Einsum", widen=True)
def convert_einsum(call: Call, *operands: Tensor) -> Tensor:
    return einsum(call.attrs["equation"], operands)


@converter("Det", widen=True)
def determinant(call: Call, matrices: Tensor) -> Tensor:
    """Gaussian elimination with partial pivoting; each step leaves a smaller matrix."""
    *batch, _, _ = matrices.extents
    size, width = matrices.known_extent(-2), matrices.known_extent(-1)
    if size != width:
        raise ModelError(f"it needs square matrices, not {matrices.spec}")
    check_items(size, "rows to eliminate one by one")
    result = arrays.full([*batch, 1, 1], 1, matrices.dtype)
    for left in range(size, 0, -1):
        best = apply("argmax", apply("abs", narrow(matrices, -1, 0, 1)), axis=[-2], keepdims=True)
        row = apply("gather", matrices, arrays.broadcast_to(best, [*batch, 1, left]), axis=-2)
        is_best = arrays.equal(unsqueeze(arrays.arange(left, best.dtype), 1), best)
        rest = narrow(where(is_best, narrow(matrices, -2, 0, 1), matrices), -2, 1, left)
        pivot = narrow(row, -1, 0, 1)
        result *= where(arrays.equal(best, 0), pivot, -pivot)
        factors = where(arrays.equal(pivot, 0), 0, narrow(rest, -1, 0, 1) / pivot)
        matrices = narrow(rest - factors * row, -1, 1, left)
    return reshape(result, batch)
