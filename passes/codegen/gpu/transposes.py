"""The template for a nest that transposes its operand. Tiles pass through shared memory, so that
both a warp's loads and its stores are contiguous."""

import math

from baton.passes.codegen.emit import (
    Condition,
    Idx,
    all_of,
    bounds,
    ceil_div,
    delinearize,
    less,
    loop,
    when,
)
from baton.passes.codegen.gpu.launch import GpuLaunch, GpuThread, known
from baton.passes.codegen.gpu.threads import WARP, barrier
from baton.passes.codegen.kernels.axes import last_long_axis, replaced, strides_along
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.statements import Position

_WARPS = 8
_SHORTEST = 8


def find_crossing_axis(nest: Nest) -> int | None:
    """The axis along which the largest operand is contiguous, unless it is the last."""
    extents, symbols = known(nest.shape), nest.root.symbols
    last = last_long_axis(extents)
    if nest.anchor or not nest.reads or not extents or extents[last] < _SHORTEST:
        return None
    read = max(nest.reads, key=lambda read: bounds(read.array.size)[1])
    if strides_along([read], symbols[last])[0] in (0, 1, None):
        return None
    crossing = (a for a in range(last) if strides_along([read], symbols[a]) == [1])
    return next((axis for axis in crossing if extents[axis] >= _SHORTEST), None)


def transposing(nest: Nest, down: int) -> GpuLaunch:
    extents, (output,) = known(nest.shape), nest.root.outputs
    across = last_long_axis(extents)
    tiles = [ceil_div(n, WARP) if a in (down, across) else n for a, n in enumerate(extents)]

    def emit(thread: GpuThread) -> None:
        corner = delinearize(thread.block, tiles)
        warp, lane = divmod(thread.number, WARP)
        # With one more element in a row, a column's elements lie in different banks.
        tile = thread.shared(WARP * (WARP + 1), output.dtype)

        def at(i: Idx, j: Idx) -> Position:
            index = replaced(corner, down, corner[down] * WARP + i)
            return replaced(index, across, corner[across] * WARP + j)

        def exists(index: Position) -> Condition:
            return all_of(*(less(index[axis], extents[axis]) for axis in (down, across)))

        with loop(WARP // _WARPS) as step:
            i, j = lane, step * _WARPS + warp
            with when(exists(at(i, j))):
                tile.store(i * (WARP + 1) + j, thread.compute(output, at(i, j)))
        barrier()
        with loop(WARP // _WARPS) as step:
            i, j = step * _WARPS + warp, lane
            with when(exists(at(i, j))):
                thread.storage[output].store(at(i, j), tile.load(i * (WARP + 1) + j))

    return GpuLaunch("transpose", math.prod(tiles), WARP * _WARPS, emit)
