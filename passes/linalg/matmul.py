"""Matrix products."""

from baton.ir.dialect import Node
from baton.passes.codegen.emit import Idx, Number
from baton.passes.linalg.checks import require_equal
from baton.passes.linalg.compute import broadcast_extent, contract
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position, stretched


def _swapped[T](items: tuple[T, ...], swap: bool) -> tuple[T, ...]:
    return (*items[:-2], items[-1], items[-2]) if swap else items


@lowering("nn.dense", "nn.matmul", "nn.batch_matmul")
def product(node: Node, a: IRTensor, b: IRTensor) -> IRTensor:
    attrs = vars(node.attrs)
    transpose_a, transpose_b = attrs.get("transpose_a", False), attrs.get("transpose_b", True)
    *rows, depth = _swapped(a.shape, transpose_a)
    *batches, other_depth, columns = _swapped(b.shape, transpose_b)
    require_equal(depth, other_depth, "the operands' inner extents differ")
    shape: list[Idx] = [*rows, columns]
    if batches:
        shape[0] = broadcast_extent([shape[0], *batches])

    def factors(i: Position, k: Position) -> tuple[Number, Number]:
        row, batch = list(i[:-1]), list(map(stretched, i, batches))
        if batches:
            row[0] = stretched(i[0], rows[0])
        return a[_swapped((*row, *k), transpose_a)], b[_swapped((*batch, *k, i[-1]), transpose_b)]

    return contract(shape, node.spec.dtype, (depth,), factors)
