"""Keeps narrow weights as they are stored, where folding constants would widen them.

A product reads half floats itself, and dequantized integers as `nn.block_dense`. A `take` widens
only the rows that it reads.
"""

import numpy as np
from mlir import ir

from baton.ir.blocks import BLOCK_MULTIPLE
from baton.ir.dialect import Node, build, constant_value, dtype_of, ops, producer
from baton.ir.dialect.types import is_float
from baton.ir.extents import has_formulas
from baton.ir.meaning import MEANINGS
from baton.passes.graph.magnitudes import computed_value
from baton.passes.graph.matching import RESHAPES, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.quantize.block_weights import BlockWeights, weight_matrix, weight_operand

_MOVES = (*RESHAPES, "transpose", "strided_slice")

# A smaller weight with one block to a row saves little, and multiplies faster as floats.
_FEWEST_WITHOUT_BLOCKS = 1 << 20


def _origin(weight: ir.Value) -> tuple[Node | None, list[Node]]:
    """The op that gives a weight's elements, and the moves that follow it, in order."""
    moves: list[Node] = []
    while (node := producer(weight)) and node.name in _MOVES and node.spec.is_static:
        moves.insert(0, node)
        weight = node.operands[0]
    return node, moves


def _moved(data: np.ndarray, moves: list[Node]) -> np.ndarray:
    for move in moves:
        data = MEANINGS[move.name](move, data)
    return data


def _as_blocks(reader: Node, dequantize: Node, moves: list[Node]) -> BlockWeights | None:
    codes, scales, zeros = map(computed_value, dequantize.operands)
    if codes is None or scales is None or zeros is None or codes.itemsize != 1 or not codes.size:
        return None
    scales, zeros = np.broadcast_arrays(scales, zeros)
    # Following the scales' positions through the moves shows which weights share one.
    owners = np.arange(scales.size, dtype=np.int32).reshape(scales.shape)
    codes, owners = (
        weight_matrix(reader, _moved(np.broadcast_to(each, dequantize.spec.shape), moves))
        for each in (codes, owners)
    )
    rows, depth = codes.shape
    size = int(np.argmax(owners[0] != owners[0, 0])) or -(-depth // BLOCK_MULTIPLE) * BLOCK_MULTIPLE
    firsts = owners[:, ::size]
    if size % BLOCK_MULTIPLE or not np.array_equal(firsts.repeat(size, axis=1)[:, :depth], owners):
        return None
    if size >= depth and codes.size < _FEWEST_WITHOUT_BLOCKS:
        return None
    zeros = zeros.reshape(-1)[firsts]
    lowest, highest = int(min(codes.min(), zeros.min())), int(max(codes.max(), zeros.max()))
    codes, zeros = ((x.astype(np.int16) - lowest).astype(np.uint8) for x in (codes, zeros))
    codes = np.pad(codes, [(0, 0), (0, -depth % size)]).reshape(rows, -1, size)
    zeros = np.asarray(zeros.flat[0]) if (zeros == zeros.flat[0]).all() else zeros
    bits = 4 if highest - lowest < 16 else 8
    return BlockWeights(codes, scales.reshape(-1)[firsts], zeros, bits, depth)


def _with_halves(reader: Node, halves: np.ndarray) -> ir.Value:
    if reader.name != "take":
        return build(reader.name, reader.operands[0], ops.constant(halves), **vars(reader.attrs))
    rows = build("take", ops.constant(halves), reader.operands[1], **vars(reader.attrs))
    return ops.cast(rows, dtype=reader.spec.dtype.name)


def _narrowed(reader: Node) -> ir.Value | None:
    weight = weight_operand(reader)
    if weight is None or not is_float(dtype := reader.spec.dtype) or dtype_of(weight) != dtype:
        return None
    origin, moves = _origin(weight)
    if origin and origin.name == "cast" and dtype == np.float32:
        halves = constant_value(origin.operands[0])
        if halves is not None and is_float(halves.dtype) and halves.itemsize == 2:
            return _with_halves(reader, _moved(halves, moves))
        if is_float(dtype_of(origin.operands[0])):
            # Scales of half floats. Without their rounding, the weights are only more exact.
            origin, earlier = _origin(origin.operands[0])
            moves = [*earlier, *moves]
    if not origin or origin.name != "dequantize_linear" or dtype.itemsize > 4:
        return None
    if not has_formulas(reader.result) or not (blocks := _as_blocks(reader, origin, moves)):
        return None
    return blocks.take(reader) if reader.name == "take" else blocks.multiply(reader.operands[0])


@register_pass("relay-keep-weights-narrow")
def keep_weights_narrow(rewriter: Rewriter) -> None:
    """Let products and `take` read half floats and quantized blocks, not widened copies of them."""
    for node in rewriter.nodes("nn.dense", "nn.matmul", "take"):
        with rewriter.at(node):
            if (value := _narrowed(node)) is not None:
                rewriter.replace(node, with_type(value, node.result.type))
