"""Multiplies two tiles that lie in shared memory into sums that stay in registers.

A core decides how the tiles are laid out, and which sums each thread holds. Both tiles are
indexed alike: by their own row or column, and then by depth.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from mlir import ir

from baton.passes.codegen.emit import Idx, Number, compare, fold, select
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.numbers import FLOAT32, INT32
from baton.passes.codegen.emit.scope import create, integer_attribute, number_type
from baton.passes.codegen.gpu.launch import GpuThread
from baton.passes.codegen.gpu.memory import VECTOR_BYTES, Shared
from baton.passes.codegen.gpu.threads import WARP
from baton.passes.codegen.kernels.lanes import extract, shuffle

_UNROLL = 4


@dataclass(frozen=True)
class Tile:
    """The part of a result that one block computes, and that block's number of threads."""

    rows: int
    columns: int
    threads: int


@dataclass(frozen=True)
class Place:
    """Where a tile starts in shared memory."""

    buffer: Shared
    start: Idx


class Core(Protocol):
    name: str
    tile: Tile
    dtype: np.dtype
    """That of the tiles in shared memory."""

    depth: int
    lanes: int
    """Each sum is a vector of this many neighbouring columns."""

    is_depth_last: bool

    def size(self, extent: int) -> int:
        """The elements that a tile of this many rows or columns takes up."""

    def offset(self, along: Idx, k: Idx, *, is_right: bool) -> Idx: ...

    def rounded(self, element: Number) -> Number: ...

    def positions(self, thread: Idx) -> list[tuple[Idx, Idx]]:
        """The row and the first column of each sum that a thread holds."""

    def multiply(
        self, thread: GpuThread, left: Place, right: Place, sums: list[Number]
    ) -> list[Number]: ...


class PlainCore:
    """A core of plain multiply-adds. A thread holds 4x4 squares of sums, spread out so that
    neighbouring threads load neighbouring vectors."""

    name, depth, lanes, is_depth_last = "fma", 16, 4, False

    def __init__(self, tile: Tile, dtype: np.dtype) -> None:
        self.tile, self.dtype = tile, dtype
        share = tile.rows * tile.columns // tile.threads
        self.width = 8 if share >= 64 else 4
        self.height = share // self.width

    def size(self, extent: int) -> int:
        # The padding spreads a transposing store over the banks.
        return self.depth * (extent + self.lanes)

    def offset(self, along: Idx, k: Idx, *, is_right: bool) -> Idx:
        return k * ((self.tile.columns if is_right else self.tile.rows) + self.lanes) + along

    def rounded(self, element: Number) -> Number:
        return element

    def _corners(self, thread: Idx) -> tuple[list[Idx], list[Idx]]:
        across = self.tile.columns // self.width
        (y, x), down = divmod(thread, across), self.tile.threads // across
        rows = [(i * down + y) * self.lanes for i in range(self.height // self.lanes)]
        return rows, [(j * across + x) * self.lanes for j in range(self.width // self.lanes)]

    def positions(self, thread: Idx) -> list[tuple[Idx, Idx]]:
        rows, columns = self._corners(thread)
        return [(row + i, column) for row in rows for i in range(self.lanes) for column in columns]

    def multiply(
        self, thread: GpuThread, left: Place, right: Place, sums: list[Number]
    ) -> list[Number]:
        rows, columns = self._corners(thread.number)

        def load(place: Place, corner: Idx, k: Idx) -> Number:
            offset = self.offset(corner + thread.lane(self.lanes), k, is_right=place is right)
            return place.buffer.load(place.start + offset)

        def steps(outer: Idx, sums: list[Number]) -> list[Number]:
            for k in (outer * _UNROLL + i for i in range(_UNROLL)):
                vectors, bs = [load(left, r, k) for r in rows], [load(right, c, k) for c in columns]
                scalars = [extract(vector, i) for vector in vectors for i in range(self.lanes)]
                pairs = zip(((a, b) for a in scalars for b in bs), sums, strict=True)
                sums = [thread.machine.multiply_add(a, b, total) for (a, b), total in pairs]
            return sums

        return fold(self.depth // _UNROLL, sums, steps)


class TensorCore:
    """`mma.sync` on float16, or on float32 as tf32. A warp holds a strip of 32 columns.

    The instruction gives a thread two neighbouring columns out of eight. The right tile's columns
    are stored in another order, so that a thread ends up with eight neighbours, and stores them
    at once.
    """

    lanes, is_depth_last = 8, True

    def __init__(self, tile: Tile, dtype: np.dtype) -> None:
        self.tile, self.dtype = tile, dtype
        self.name = "mma.tf32" if dtype == FLOAT32 else "mma.f16"
        self.chunk = VECTOR_BYTES // dtype.itemsize
        self.depth = 4 * self.chunk
        # With five chunks in a row, the eight rows of an `ldmatrix` lie in different banks.
        self.pitch = self.depth + self.chunk
        self.strips = tile.columns // WARP
        self.height = tile.rows * self.strips * WARP // tile.threads

    def size(self, extent: int) -> int:
        return extent * self.pitch

    def offset(self, along: Idx, k: Idx, *, is_right: bool) -> Idx:
        if is_right:
            along = along // 32 * 32 + along % 8 // 2 * 8 + along % 32 // 8 * 2 + along % 2
        return along * self.pitch + k

    def rounded(self, element: Number) -> Number:
        """To the nearest tf32, which lacks the low 13 bits of a float32."""
        if self.dtype != FLOAT32:
            return element
        nearest = ((element.bitcast(INT32) + (1 << 12)) & -(1 << 13)).bitcast(FLOAT32)
        return select(compare("!=", element, element), float("nan"), nearest)

    def _corner(self, thread: Idx) -> tuple[Idx, Idx]:
        y, x = divmod(thread // WARP, self.strips)
        return y * self.height, x * WARP

    def positions(self, thread: Idx) -> list[tuple[Idx, Idx]]:
        (top, left), (group, member) = self._corner(thread), divmod(thread % WARP, 4)
        return [(top + row + group, left + member * 8) for row in range(0, self.height, 8)]

    def multiply(
        self, thread: GpuThread, left: Place, right: Place, sums: list[Number]
    ) -> list[Number]:
        (top, first), (quarter, line) = self._corner(thread.number), divmod(thread.number % WARP, 8)
        pairs = [[shuffle(row, row, (j, j + 1)).value for j in range(0, 8, 2)] for row in sums]
        tiles = [
            [_stacked([upper, lower]) for upper, lower in zip(*pairs[i : i + 2], strict=True)]
            for i in range(0, len(sums), 2)
        ]
        for chunk in range(0, 4, 2):
            rights = []
            for j in range(0, WARP, 16):
                both = self._load(right, first + j + quarter // 2 * 8 + line, chunk + quarter % 2)
                rights += [_stacked([_row(both, i), _row(both, i + 1)]) for i in (0, 2)]
            for i, row in enumerate(tiles):
                a = self._load(left, top + 16 * i + quarter % 2 * 8 + line, chunk + quarter // 2)
                row[:] = [self._mma(a, b, c) for b, c in zip(rights, row, strict=True)]
        return [_joined([_row(c, half) for c in row]) for row in tiles for half in (0, 1)]

    def _load(self, place: Place, row: Idx, chunk: Idx) -> ir.Value:
        """Four matrices of eight rows by one chunk. Each thread of a warp points at one row."""
        return create(
            "nvgpu.ldmatrix",
            ir.VectorType.get([4, self.chunk // 4], number_type(self.dtype)),
            place.buffer.memref,
            index_value(place.start + row * self.pitch + chunk * self.chunk),
            numTiles=integer_attribute(4, 32),
            transpose=ir.BoolAttr.get(False),
        )

    def _mma(self, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
        shape = ir.ArrayAttr.get([integer_attribute(n) for n in (16, 8, 2 * self.chunk)])
        flags = {"tf32Enabled": ir.UnitAttr.get()} if self.dtype == FLOAT32 else {}
        return create("nvgpu.mma.sync", c.type, a, b, c, mmaShape=shape, **flags)


def _row(matrix: ir.Value, row: int) -> ir.Value:
    type_ = ir.VectorType.get(matrix.type.shape[1:], matrix.type.element_type)
    return create("vector.extract", type_, matrix, static_position=ir.DenseI64ArrayAttr.get([row]))


def _stacked(rows: Sequence[ir.Value]) -> ir.Value:
    type_ = ir.VectorType.get([len(rows), *rows[0].type.shape], rows[0].type.element_type)
    matrix = create("vector.broadcast", type_, rows[0])
    for i, row in enumerate(rows[1:], start=1):
        position = ir.DenseI64ArrayAttr.get([i])
        matrix = create("vector.insert", type_, row, matrix, static_position=position)
    return matrix


def _joined(pairs: Sequence[ir.Value]) -> Number:
    a, b, c, d = map(Number.of, pairs)
    return shuffle(shuffle(a, b, range(4)), shuffle(c, d, range(4)), range(8))
