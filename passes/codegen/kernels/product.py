"""Recognises a sum of products, and describes it as a batch of matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton.ir.index import Counter, Idx, Operation, Symbol, offset_of, symbols_of, terms_of, typical
from baton.passes.codegen.kernels.axes import last_long_axis
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.stages import Generic, Pad, Read
from baton.passes.codegen.kernels.statements import Apply, Constant, Load
from baton.passes.linalg.tensor import static_shape


@dataclass(frozen=True)
class Product:
    """A reduction seen as a batch of matrix products.

    `left` is constant along the result's `column` axis, and `right` along its `rows` axes. The
    result's other axes make up the `batch`.
    """

    stage: Generic
    left: Read
    right: Read
    column: int
    rows: tuple[int, ...]
    batch: tuple[int, ...]

    @property
    def depths(self) -> list[Any]:
        """The extents of the reduction's loops. They are ints unless they are open."""
        return list(self.stage.extents)

    @property
    def depth(self) -> Any:
        return math.prod(self.depths)

    @property
    def row_count(self) -> Idx:
        return math.prod(self.stage.shape[axis] for axis in self.rows)

    @property
    def has_overlapping_columns(self) -> bool:
        """Whether the right operand's columns are overlapping windows on one array.

        That is so in a convolution to one channel, where packing would copy the image for every
        tap.
        """
        read, column = through_moves(self.right), self.stage.symbols[self.column]
        axes = (symbols_of(along) for along in read.index)
        if not any(column in axis and not axis.isdisjoint(self.stage.inner) for axis in axes):
            return False
        extents = (self.stage.shape[axis] for axis in (*self.batch, self.column))
        return typical(math.prod(extents) * self.depth) > 2 * typical(read.array.size)

    @property
    def padding(self) -> tuple[Pad, Read] | None:
        """The pad stage that `left` reads and the read of it, or None if `left` is not padded."""
        read = through_moves(self.left)
        return (pad, read) if isinstance(pad := read.array.producer, Pad) else None


def match_product(stage: Generic) -> Product | None:
    """The stage as a `Product`, or None if it is not a sum of products of two reads."""
    last = stage.combiner
    is_plain = all(isinstance(each, Load | Apply | Constant) for each in stage.body.statements)
    if not last or not is_plain or len(stage.reads) != 2 or not stage.shape:
        return None
    terms = [stage.body.statement_of(register) for register in last.operands]
    multiplies = any(isinstance(term, Apply) and term.name == "arith.muli" for term in terms)
    if last.name != "math.fma" and not (last.name == "arith.addi" and multiplies):
        return None

    extents = stage.shape
    column = last_long_axis(extents)
    varying = [read for read in stage.reads if stage.symbols[column] in symbols_of(*read.index)]
    if len(varying) != 1:
        return None
    (right,), (left,) = varying, [read for read in stage.reads if read not in varying]
    others = [axis for axis in range(len(extents)) if axis != column]
    # Looking through a broadcast shows that all its copies can share one packed operand.
    varies = symbols_of(*through_moves(right).index)
    rows = [axis for axis in others if stage.symbols[axis] not in varies]
    batch = [axis for axis in others if axis not in rows]
    return Product(stage, left, right, column, tuple(rows), tuple(batch))


def gather(data: np.ndarray, read: Read, symbols: Sequence[Counter]) -> np.ndarray:
    """Applies `read` to constant `data` for all values of `symbols`, which become the axes."""
    shape = static_shape(*(symbol.extent for symbol in symbols))
    factors = dict(terms_of(read.offset))
    if set(factors) <= set(symbols) and data.flags.c_contiguous:
        strides = [factors.get(symbol, 0) * data.itemsize for symbol in symbols]
        start = data.reshape(-1)[offset_of(read.offset) :]
        return np.lib.stride_tricks.as_strided(start, shape, strides, writeable=False)
    grid = dict[Symbol, np.ndarray](zip(symbols, np.indices(shape, sparse=True), strict=True))
    return np.broadcast_to(data[tuple(_on_grid(along, grid) for along in read.index)], shape)


def _on_grid(index: Idx, grid: dict[Symbol, np.ndarray]) -> np.ndarray:
    functions = {
        "*": np.multiply,
        "//": np.floor_divide,
        "%": np.mod,
        "min": np.minimum,
        "max": np.maximum,
    }
    total = np.array(offset_of(index))
    for atom, k in terms_of(index):
        if isinstance(atom, Operation):
            total = total + k * functions[atom.kind](
                _on_grid(atom.left, grid), _on_grid(atom.right, grid)
            )
        else:
            assert isinstance(atom, Symbol)
            total = total + k * grid[atom]
    return total
