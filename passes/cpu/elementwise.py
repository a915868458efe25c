"""Loops for a nest without a reduction: vectors along the last axis."""

import math
from collections.abc import Sequence

from baton.passes.cpu.schedule import Phase, Task, Workspace, shifted
from baton.passes.cpu.tiling import Tiling
from baton.passes.emit import Idx, delinearize, loops
from baton.passes.emit.index import Symbol, stride_along
from baton.passes.kernels.placement import Nest
from baton.passes.kernels.stages import Read, indices_of
from baton.passes.kernels.steps import Position

_JOB_ELEMENTS = 1024


def strides_along(reads: Sequence[Read], symbol: Symbol) -> list[int | None]:
    return [stride_along(read.offset, symbol) for read in reads]


def merged_axes(
    reads: Sequence[Read], symbols: Sequence[Symbol], extents: Sequence[int]
) -> list[list[int]]:
    """The long axes, in runs that every read steps through as if they were one axis."""
    runs: list[list[int]] = []
    for axis in (axis for axis, extent in enumerate(extents) if extent > 1):
        is_whole = extents[axis] == symbols[axis].high + 1
        if runs and is_whole and all(read.is_certain for read in reads):
            outer, inner = (strides_along(reads, symbols[a]) for a in (runs[-1][-1], axis))
            if all(
                b is not None and a == b * extents[axis] for a, b in zip(outer, inner, strict=True)
            ):
                runs[-1].append(axis)
                continue
        runs.append([axis])
    return runs


def unmerged(
    runs: Sequence[Sequence[int]], extents: Sequence[int], index: Sequence[Idx]
) -> Position:
    """The index along every axis, given that along each run."""
    whole: list[Idx] = [0] * len(extents)
    for run, position in zip(runs, index, strict=True):
        for axis, along in zip(run, delinearize(position, [extents[a] for a in run]), strict=True):
            whole[axis] = along
    return tuple(whole)


def elementwise(workspace: Workspace, nest: Nest, extents: Sequence[int]) -> Phase:
    root = nest.root
    reads = [*nest.reads, Read(root.outputs[0], indices_of(root.symbols))]
    runs = merged_axes(reads, root.symbols, extents) or [[]]
    *outer, length = (math.prod(extents[axis] for axis in run) for run in runs)
    width = workspace.lanes(root.outputs[0].dtype)

    # A job is part of a long row, or else as many short rows as make it worth starting.
    pieces = Tiling.by_size(length, _JOB_ELEMENTS if length > 2 * _JOB_ELEMENTS else length)
    inner: list[int] = []
    while outer and pieces.count == 1 and math.prod(inner) * length < _JOB_ELEMENTS // 8:
        inner.insert(0, outer.pop())

    def emit(task: Task, origin: Position, job: Idx) -> None:
        *leading, piece = delinearize(job, [*outer, pieces.count])
        for first, size in pieces.at(piece):
            with loops(inner) as row:
                for start, lanes in Tiling.by_size(size, width).each():
                    along = first + start + task.lane(lanes)
                    index = unmerged(runs, extents, [*leading, *row, along])
                    task.finish(nest, shifted(origin, index))

    work = math.prod(inner) * pieces.largest * (1 + len(nest.reads)) / 2
    return Phase("elementwise", math.prod(outer) * pieces.count, work, emit)
