"""Loops for a nest without a reduction: vectors along the last axis."""

import math
from collections.abc import Sequence

from baton.ir.index import Index, typical
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace, shifted
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.emit import Idx, delinearize, loops
from baton.passes.codegen.kernels.axes import merged_axes, unmerged
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Read, indices_of
from baton.passes.codegen.kernels.statements import Position

_JOB_ELEMENTS = 1024


def elementwise(workspace: CpuWorkspace, nest: Nest, extents: Sequence[Idx]) -> CpuLaunch:
    root = nest.root
    reads = [*nest.reads, Read(root.outputs[0], indices_of(root.symbols))]
    runs = merged_axes(reads, root.symbols, extents) or [[]]
    *outer, length = (math.prod(extents[axis] for axis in run) for run in runs)
    width = workspace.lanes(root.outputs[0].dtype)

    # A job is part of a long row, or else as many short rows as make it worth starting.
    is_long = typical(length) > 2 * _JOB_ELEMENTS or (isinstance(length, Index) and not outer)
    pieces = Tiling.by_size(length, _JOB_ELEMENTS) if is_long else Tiling.of((1, length))
    inner: list[Idx] = []
    while outer and not is_long and typical(math.prod(inner) * length) < _JOB_ELEMENTS // 8:
        inner.insert(0, outer.pop())

    def emit(thread: CpuThread, origin: Position, job: Idx) -> None:
        *leading, piece = delinearize(job, [*outer, pieces.count])
        for first, size in pieces.at(piece):
            with loops(inner) as row:
                for start, lanes in Tiling.by_size(size, width).each():
                    along = first + start + thread.lane(lanes)
                    index = unmerged(runs, extents, [*leading, *row, along])
                    thread.finish(nest, shifted(origin, index))

    work = typical(math.prod(inner) * pieces.runs[0][1]) * (1 + len(nest.reads)) / 2
    return CpuLaunch("elementwise", math.prod(outer) * pieces.count, work, emit)
