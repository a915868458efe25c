"""Streams the operands of a product through shared memory, a tile at a time.

There are two buffers. While one is multiplied, the loads for the other are under way, so each
step needs only one barrier.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from baton.ir.dialect.types import is_float
from baton.ir.index import Symbol, stride_along
from baton.passes.codegen.emit import (
    Idx,
    Number,
    all_of,
    choose_all,
    fold,
    least,
    less,
    select,
    when,
)
from baton.passes.codegen.gpu.cores import Core, Place
from baton.passes.codegen.gpu.launch import GpuThread
from baton.passes.codegen.gpu.memory import VECTOR_BYTES, widest_vector
from baton.passes.codegen.gpu.threads import barrier
from baton.passes.codegen.kernels.lanes import extract, shuffle
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.stages import Read
from baton.passes.codegen.kernels.sums import fold_sums


@dataclass(frozen=True)
class Matrix:
    """An operand: `extent` rows or columns, each of `depth` elements.

    `element(along, k)` gives one in the core's dtype. Loads take `lanes` elements at once, along
    the depth if `is_depth_last`.
    """

    extent: int
    depth: int
    element: Callable[[Idx, Idx], Number]
    lanes: int
    is_depth_last: bool


def matrix_of(
    thread: GpuThread,
    extent: int,
    depth: int,
    read_at: Callable[[Idx, Idx], Read],
    convert: Callable[[Number], Number],
    allows_vectors: bool,
) -> Matrix:
    """The `Matrix` that `read_at` reads, with vector loads along its contiguous axis."""
    along, k = Symbol(0, extent - 1), Symbol(0, depth - 1)

    def source(along: Idx, k: Idx) -> Read:
        return through_moves(read_at(along, k), thread.storage.__contains__)

    def element(along: Idx, k: Idx) -> Number:
        read = read_at(along, k)
        return convert(thread.read(read.array, read.index))

    most = VECTOR_BYTES // source(0, 0).array.dtype.itemsize if allows_vectors else 1
    deep = widest_vector(depth, most, lambda at: [source(along.index, at)])
    wide = widest_vector(extent, most, lambda at: [source(at, k.index)])
    runs_across = stride_along(source(along.index, k.index).offset, along) == 1
    is_depth_last = deep >= wide and not (runs_across and deep == 1)
    return Matrix(extent, depth, element, deep if is_depth_last else wide, is_depth_last)


class _Stream:
    """The copy of one operand's tiles from global memory, through registers, to shared memory."""

    def __init__(
        self, thread: GpuThread, core: Core, matrix: Matrix, first: Idx, room: int, is_right: bool
    ) -> None:
        self.thread, self.core, self.matrix, self.first = thread, core, matrix, first
        self.is_right, self.size = is_right, core.size(room)
        self.buffer = thread.shared(2 * self.size, core.dtype, ("tiles", is_right, core.dtype))

        extent, threads = core.tile.columns if is_right else core.tile.rows, core.tile.threads
        self.lanes = lanes = min(matrix.lanes, extent * core.depth // threads)
        self.pieces: list[tuple[Idx, Idx]] = []
        for piece in (i + thread.number for i in range(0, extent * core.depth // lanes, threads)):
            if matrix.is_depth_last:
                along, group = divmod(piece, core.depth // lanes)
                self.pieces.append((along, group * lanes))
            else:
                k, group = divmod(piece, extent // lanes)
                self.pieces.append((group * lanes, k))

    def place(self, step: Idx) -> Place:
        return Place(self.buffer, step % 2 * self.size)

    def _spread(self, along: Idx, k: Idx) -> tuple[Idx, Idx]:
        lane = self.thread.lane(self.lanes)
        return (along, k + lane) if self.matrix.is_depth_last else (along + lane, k)

    def zeros(self) -> list[Number]:
        zero = self.thread.machine.constant(0, self.core.dtype)
        return [zero.broadcast(self.lanes)] * len(self.pieces)

    def fetch(self, step: Idx) -> list[Number]:
        """Loads this thread's part of a tile. Rows past the end repeat the last; the depth is
        padded with zeros."""
        matrix, vectors = self.matrix, []
        across, down = (1, self.lanes) if matrix.is_depth_last else (self.lanes, 1)
        for along, within in self.pieces:
            k = step * self.core.depth + within
            kept = _kept(self.first + along, matrix.extent, across), _kept(k, matrix.depth, down)
            vector = matrix.element(*self._spread(*kept)).broadcast(self.lanes)
            vectors.append(select(less(k, matrix.depth), vector, 0))
        return vectors

    def commit(self, step: Idx, vectors: list[Number]) -> None:
        for piece, vector in zip(self.pieces, vectors, strict=True):
            offset = self.core.offset(*self._spread(*piece), is_right=self.is_right)
            self.buffer.store(self.place(step).start + offset, self.core.rounded(vector))


def _kept(position: Idx, extent: int, lanes: int) -> Idx:
    """`position` clamped to the extent, in a form that is provably a multiple of `lanes`."""
    return least(position // lanes, extent // lanes - 1) * lanes


def accumulate(
    thread: GpuThread,
    core: Core,
    operands: tuple[Matrix, Matrix],
    corner: tuple[Idx, Idx],
    count: int,
    sums: list[Number],
    *,
    skipped: Idx = 0,
    widest: int = 0,
) -> list[Number]:
    """Adds the products of `count` tiles along the depth, after the `skipped` ones.

    Several products of one launch share the buffers, which are made for the `widest` right tile.
    """
    rooms = core.tile.rows, max(core.tile.columns, widest)
    left, right = streams = [
        _Stream(thread, core, operands[side], corner[side], rooms[side], bool(side))
        for side in (0, 1)
    ]

    def fetch(step: Idx) -> list[Number]:
        return [vector for stream in streams for vector in stream.fetch(skipped + step)]

    def commit(step: Idx, vectors: list[Number]) -> None:
        left.commit(step, vectors[: len(left.pieces)])
        right.commit(step, vectors[len(left.pieces) :])

    def advance(step: Idx, sums: list[Number]) -> list[Number]:
        goes_on = less(step + 1, count)
        following = choose_all(
            goes_on, lambda: fetch(least(step + 1, count - 1)), lambda: left.zeros() + right.zeros()
        )
        sums = core.multiply(thread, left.place(step), right.place(step), sums)
        if goes_on is not False:
            with when(goes_on):
                commit(step + 1, following)
        barrier()
        return sums

    commit(0, fetch(0))
    barrier()
    if not is_float(sums[0].dtype):
        return fold(count, sums, advance)
    return fold_sums([count], sums, lambda step, sums: advance(step[0], sums), core.depth)


def each_sum(
    thread: GpuThread,
    core: Core,
    sums: list[Number],
    corner: tuple[Idx, Idx],
    shape: tuple[int, int],
    allows_vectors: bool,
) -> Iterator[tuple[Idx, Idx, Number]]:
    """Yields the row, the columns and the value of each sum that the thread holds.

    The code that the caller emits for one is guarded by a test that it lies within `shape`.
    """
    lanes = (math.gcd(shape[1], core.lanes)) if allows_vectors else 1
    for (down, across), total in zip(core.positions(thread.number), sums, strict=True):
        for start in range(0, core.lanes, lanes):
            row, column = corner[0] + down, corner[1] + across + start
            exists = all_of(less(row, shape[0]), less(column, shape[1]))
            if exists is not False:
                with when(exists):
                    yield row, column + thread.lane(lanes), part_of(total, start, lanes)


def part_of(vector: Number, start: int, lanes: int) -> Number:
    if lanes == vector.lanes:
        return vector
    return (
        extract(vector, start)
        if lanes == 1
        else shuffle(vector, vector, range(start, start + lanes))
    )
