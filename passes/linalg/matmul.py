"""Matrix products."""

from baton.ir.dialect import Node
from baton.ir.geometry import last_two_swapped, transposed_operands
from baton.passes.codegen.emit import Idx, Number
from baton.passes.linalg.checks import require_equal
from baton.passes.linalg.compute import broadcast_extent, contract
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position, stretched


@lowering("nn.dense", "nn.matmul", "nn.batch_matmul")
def product(node: Node, a: IRTensor, b: IRTensor) -> IRTensor:
    transpose_a, transpose_b = transposed_operands(node)
    *rows, depth = last_two_swapped(a.shape, transpose_a)
    *batches, other_depth, columns = last_two_swapped(b.shape, transpose_b)
    require_equal(depth, other_depth, "the operands' inner extents differ")
    shape: list[Idx] = [*rows, columns]
    if batches:
        shape[0] = broadcast_extent([shape[0], *batches])

    def factors(i: Position, k: Position) -> tuple[Number, Number]:
        row, batch = list(i[:-1]), list(map(stretched, i, batches))
        if batches:
            row[0] = stretched(i[0], rows[0])
        left = a[last_two_swapped((*row, *k), transpose_a)]
        return left, b[last_two_swapped((*batch, *k, i[-1]), transpose_b)]

    return contract(shape, node.spec.dtype, (depth,), factors)
