"""A matrix that is quantized in blocks along its rows, and the ops that read it."""

from dataclasses import dataclass

import numpy as np
from mlir import ir

from baton.ir.blocks import pack_codes
from baton.ir.dialect import Node, build, dtype_of, ops, shape_of
from baton.ir.extents import extents_of, reshape

BLOCK = 32
"""The weights that share a scale, where Baton does the quantizing."""

# The largest weight of a block is tried at these multiples of the lowest code.
_STRETCHES = (0.9, 0.95, 1.0, 1.05, 1.1)

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class BlockWeights:
    """`codes` are bytes as [row, block, code]. Any beyond a row's first `depth` only fill it up.

    `scales` are [row, block], and so are `zero_points`, unless that is a scalar.
    """

    codes: np.ndarray
    scales: np.ndarray
    zero_points: np.ndarray
    bits: int
    depth: int

    @staticmethod
    def nearest(matrix: np.ndarray, bits: int) -> "BlockWeights":
        """With a zero point in the middle, and for each block the scale that loses least."""
        rows, depth = matrix.shape
        filled = np.pad(matrix, [(0, 0), (0, -depth % BLOCK)]).reshape(rows, -1, BLOCK)
        half, parts = 2 ** (bits - 1), range(0, rows, _ROWS_AT_ONCE)
        scales = np.concatenate([_best_scales(filled[i : i + _ROWS_AT_ONCE], half) for i in parts])
        if _suit_float16(scales):
            scales = scales.astype(np.float16)
        codes = (_steps(filled, scales, half) + half).astype(np.uint8)
        return BlockWeights(codes, scales, np.array(half, np.uint8), bits, depth)

    def values(self) -> np.ndarray:
        """The matrix that the codes stand for."""
        steps = self.codes.astype(np.float32) - self.zero_points[..., None]
        return (steps * self.scales[..., None]).reshape(len(steps), -1)[:, : self.depth]

    @property
    def nbytes(self) -> int:
        return self.codes.size * self.bits // 8 + self.scales.nbytes + self.zero_points.nbytes

    def multiply(self, data: ir.Value, *, quantize_data: bool = False) -> ir.Value:
        """Builds `data` times the transposed matrix."""
        if filling := self.codes[0].size - self.depth:
            widths = [(0, 0)] * (len(shape_of(data)) - 1) + [(0, filling)]
            data = ops.nn.pad(data, ops.constant(0, dtype_of(data)), pad_width=widths)
        parts = pack_codes(self.codes, self.bits), self.scales, self.zero_points
        attrs = {"bits": self.bits, "quantize_data": quantize_data}
        return ops.nn.block_dense(data, *map(ops.constant, parts), **attrs)

    def take(self, node: Node) -> ir.Value:
        """Builds the rows that `node`, a `take`, would read. It unpacks only those."""
        indices, dtype = node.operands[1], node.spec.dtype
        outer, (_, blocks, size) = extents_of(indices), self.codes.shape

        def rows(table: np.ndarray) -> ir.Value:
            return build("take", ops.constant(table), indices, **vars(node.attrs))

        def by_block(table: np.ndarray) -> ir.Value:
            return ops.expand_dims(rows(table), axis=-1) if table.ndim else ops.constant(table)

        codes = rows(pack_codes(self.codes, self.bits))
        if self.bits == 4:
            halves = ops.right_shift(
                ops.expand_dims(codes, axis=-1), ops.constant([0, 4], np.uint8)
            )
            codes = reshape(
                ops.bitwise_and(halves, ops.constant(15, np.uint8)), (*outer, blocks, size)
            )
        scales = ops.cast(by_block(self.scales), dtype=dtype.name)
        values = ops.dequantize_linear(codes, scales, by_block(self.zero_points))
        values = reshape(values, (*outer, blocks * size))
        if blocks * size == self.depth:
            return values
        return ops.strided_slice(values, begin=[0], end=[self.depth], axes=[len(outer)])


def weight_matrix(node: Node, weight: np.ndarray) -> np.ndarray:
    """The weight of a matrix product, or a table, with a row for each unit or each entry."""
    return weight.T if node.name == "nn.matmul" and not node.attrs.transpose_b else weight


def weight_operand(node: Node) -> ir.Value | None:
    """The matrix that a plain product multiplies its rows by, or that a `take` reads rows of."""
    if node.name == "take":
        table = node.operands[0]
        is_by_rows = (
            len(shape_of(table)) == 2 and node.attrs.axis == 0 and not node.attrs.batch_dims
        )
        return table if is_by_rows else None
    data, weight = node.operands
    is_plain = not getattr(node.attrs, "transpose_a", False) and node.spec.dtype == dtype_of(data)
    return weight if is_plain else None


def _steps(blocks: np.ndarray, scales: np.ndarray, half: int) -> np.ndarray:
    divisors = np.where(scales == 0, 1, scales).astype(np.float32)[..., None]
    return np.clip(np.rint(blocks / divisors), -half, half - 1)


def _best_scales(blocks: np.ndarray, half: int) -> np.ndarray:
    """The lowest code has no twin above zero, so it goes to the largest weight, of either sign."""
    largest = np.take_along_axis(blocks, np.abs(blocks).argmax(-1, keepdims=True), -1)[..., 0]
    # In units of the largest weight, no square can overflow or vanish.
    units = blocks / np.where(largest == 0, 1, largest)[..., None]
    best, least_error = np.zeros_like(largest), np.full_like(largest, np.inf)
    for stretch in _STRETCHES:
        steps = np.clip(np.rint(units * (-half * stretch)), -half, half - 1)
        fit, norm = np.vecdot(units, steps), np.maximum(np.vecdot(steps, steps), 1)
        error = -fit * fit / norm
        best, least_error = (
            np.where(error < least_error, fit / norm, best),
            np.minimum(error, least_error),
        )
    return best * largest


def _suit_float16(scales: np.ndarray) -> bool:
    """Whether each row's largest scale keeps its precision. Far smaller ones matter less."""
    peaks, limits = np.abs(scales).max(-1), np.finfo(np.float16)
    return bool(((peaks == 0) | ((peaks >= limits.tiny) & (peaks <= limits.max))).all())
