"""The template for a nest that transposes its operand: square tiles, transposed in registers."""

import math
from collections.abc import Sequence
from functools import partial

from baton.ir.index import bounds, open_stride_along
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace, shifted
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.emit import Idx, Number, delinearize, loop
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.kernels.axes import last_long_axis, replaced, strides_along
from baton.passes.codegen.kernels.lanes import shuffle
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Read
from baton.passes.codegen.kernels.statements import Position

SIDE = 8
"""The side of the squares that are transposed in registers."""

# A job uses whole cache lines of both arrays, and writes long runs of few rows.
_JOB_SHAPE = 32, 256


def find_transpose(nest: Nest, extents: Sequence[Idx]) -> tuple[Read, int] | None:
    """A read that is strided along the result's last axis, and its contiguous axis."""
    symbols, last = nest.root.symbols, last_long_axis(extents)
    if not extents or bounds(extents[last])[1] < SIDE:
        return None
    for read in nest.reads:
        if (
            read.is_certain
            and read.array.dtype != BOOL
            and open_stride_along(read.offset, symbols[last]) not in (0, 1, None)
        ):
            for axis in range(last):
                if bounds(extents[axis])[1] >= SIDE and strides_along([read], symbols[axis]) == [1]:
                    return read, axis
    return None


def turned(vectors: Sequence[Number]) -> list[Number]:
    """The transpose of a square matrix, by swapping ever larger blocks across its diagonal."""
    rows, side = list(vectors), len(vectors)
    for block in (1 << bit for bit in range(side.bit_length() - 1)):
        upper = [side + i - block if i & block else i for i in range(side)]
        lower = [side + i if i & block else i + block for i in range(side)]
        for i in (i for i in range(side) if not i & block):
            a, b = rows[i], rows[i + block]
            rows[i], rows[i + block] = shuffle(a, b, upper), shuffle(a, b, lower)
    return rows


def transposing(
    workspace: CpuWorkspace, nest: Nest, extents: Sequence[Idx], read: Read, down: int
) -> CpuLaunch:
    across = last_long_axis(extents)
    # With whole vectors, a tile stores whole cache lines. It has too much code for an epilogue.
    lanes = workspace.lanes(read.array.dtype)
    is_whole = all(extents[axis] % lanes == 0 for axis in (down, across))
    side = max(lanes, SIDE) if is_whole and nest.root.is_move else SIDE
    heights, widths = map(Tiling.by_size, (extents[down], extents[across]), _JOB_SHAPE)
    outer = [1 if axis in (down, across) else extent for axis, extent in enumerate(extents)]

    def moved(corner: Position, i: Idx, j: Idx) -> Position:
        return replaced(replaced(corner, down, corner[down] + i), across, corner[across] + j)

    def tile(thread: CpuThread, corner: Position, height: Idx, width: Idx) -> None:
        at = partial(moved, corner)

        def source(i: Idx, j: Idx) -> Position:
            return read.at(nest.root.bind(at(i, j))).index

        if height == width == side:
            columns = [thread.read(read.array, source(thread.lane(side), j)) for j in range(side)]
            for i, row in enumerate(turned(columns)):
                thread.assume(read.array, source(i, thread.lane(side)), row)
            for i in range(side):
                thread.finish(nest, at(i, thread.lane(side)))
        else:
            with loop(height) as row_number:
                thread.finish(nest, at(row_number, thread.lane(width)))

    def emit(thread: CpuThread, origin: Position, job: Idx) -> None:
        *leading, block_row, block_column = delinearize(job, [*outer, heights.count, widths.count])
        index = shifted(origin, leading)
        for top, rows in heights.at(block_row):
            for left, columns in widths.at(block_column):
                for i, height in Tiling.by_size(rows, side).each():
                    for j, width in Tiling.by_size(columns, side).each():
                        tile(thread, moved(index, top + i, left + j), height, width)

    jobs = math.prod(outer) * heights.count * widths.count
    return CpuLaunch("transpose", jobs, heights.largest * widths.largest / 2, emit)
