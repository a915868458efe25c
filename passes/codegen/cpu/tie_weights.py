"""Stores a table once where a product has the same weights, as with tied embeddings.

The product will pack its weights as panels. The table gets that very layout, and is read through
moves that undo it. Equal bytes are stored once.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, constant_value, frozen, ops
from baton.ir.target import HOST, Target
from baton.passes.codegen.cpu.block_panels import PANEL_VECTORS
from baton.passes.codegen.cpu.panels import in_panels
from baton.passes.codegen.cpu.registers import FEWEST_WIDE_PANELS, usual_panel
from baton.passes.codegen.emit.numbers import FLOAT32, INT32
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.runtime.weights import are_equal

_FEWEST_BYTES = 1 << 18


def _packed_matrices(node: Node, target: Target) -> Iterator[tuple[np.ndarray, int]]:
    """A product's constants, with a row for each unit, and the width of their panels."""
    lanes = target.vector_bytes // FLOAT32.itemsize
    weight = constant_value(node.operands[1])
    if weight is None or node.spec.dtype.kind in "iu" or node.spec.dtype.itemsize > 4:
        return
    if node.name == "nn.block_dense":
        if weight.shape[-1] % INT32.itemsize == 0:
            yield (
                np.ascontiguousarray(weight).reshape(len(weight), -1).view(INT32),
                PANEL_VECTORS * lanes,
            )
        if (scales := constant_value(node.operands[2])) is not None:
            yield scales, PANEL_VECTORS * lanes
        return
    matrix = weight.T if node.name == "nn.matmul" and not node.attrs.transpose_b else weight
    if len(matrix) >= FEWEST_WIDE_PANELS * (width := usual_panel(target) * lanes):
        yield matrix, width


def _have_equal_bytes(table: np.ndarray, matrix: np.ndarray) -> bool:
    rows = np.ascontiguousarray(table).reshape(len(table), -1)
    bits = f"u{matrix.itemsize}"
    return are_equal(rows.view(bits), matrix.view(bits))


def _through_panels(table: np.ndarray, matrix: np.ndarray, width: int) -> ir.Value:
    panels = frozen(in_panels(matrix.T, width))
    stored = ops.constant(panels[..., None].view(table.dtype))
    shape = len(panels) * width, *table.shape[1:]
    rows = ops.reshape(ops.transpose(stored, axes=(0, 2, 1, 3)), newshape=shape)
    return ops.strided_slice(rows, begin=[0], end=[len(table)]) if len(table) % width else rows


@register_pass("relay-tie-weights")
def tie_weights(rewriter: Rewriter, *, target: Target = HOST) -> None:
    """Lay out a `take`'s table as a CPU packs a product's equal weights, to store them once."""
    by_size = defaultdict(list)
    for node in rewriter.nodes("nn.dense", "nn.matmul", "nn.block_dense"):
        for matrix, width in _packed_matrices(node, target):
            by_size[len(matrix), matrix.nbytes].append((matrix, width))
    for node in rewriter.nodes("take"):
        table = constant_value(node.operands[0])
        if table is None or table.nbytes < _FEWEST_BYTES or node.attrs.axis != 0:
            continue
        for matrix, width in by_size[len(table), table.nbytes]:
            if table.itemsize <= matrix.itemsize and _have_equal_bytes(table, matrix):
                with rewriter.at(node):
                    rewriter.set_operand(node, 0, _through_panels(table, matrix, width))
                break
