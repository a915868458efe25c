"""Loops for a nest without a reduction: vectors along the last axis, unless that is very short."""

import math
from collections.abc import Sequence

from baton.ir.index import Index, typical
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace, shifted
from baton.passes.codegen.cpu.tiling import Tiling, opaque
from baton.passes.codegen.emit import Idx, Number, ceil_div, delinearize, least, loop, loops
from baton.passes.codegen.kernels.axes import merged_axes, unmerged
from baton.passes.codegen.kernels.lanes import shuffle
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.polynomials import FUNCTIONS
from baton.passes.codegen.kernels.stages import Generic, Read, indices_of
from baton.passes.codegen.kernels.statements import Apply, Position

_JOB_ELEMENTS = 1024

# With this many functions such as `exp` in a vector's code, a core cannot look ahead to the next.
_LONG_CHAIN = 8


def elementwise(workspace: CpuWorkspace, nest: Nest, extents: Sequence[Idx]) -> CpuLaunch:
    root = nest.root
    reads = [*nest.reads, Read(root.outputs[0], indices_of(root.symbols))]
    runs = merged_axes(reads, root.symbols, extents) or [[]]
    *outer, length = (math.prod(extents[axis] for axis in run) for run in runs)
    width = workspace.lanes(root.outputs[0].dtype)
    if len(runs) > 1 and _suits_columns(nest, extents, runs[-2:], width):
        return _by_columns(nest, extents, runs, width)
    if isinstance(length, int) and _count_functions(nest) >= _LONG_CHAIN:
        # Twice the lanes make two chains, whose instructions alternate.
        width *= 2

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


def _count_functions(nest: Nest) -> int:
    """How many functions such as `exp` the nest applies to an element."""
    bodies = (stage.body for stage in nest.stages() if isinstance(stage, Generic))
    return sum(isinstance(s, Apply) and s.name in FUNCTIONS for b in bodies for s in b.walk())


def has_narrow_rows(shape: Sequence[Idx], columns: Idx, lanes: int) -> bool:
    """Whether rows of `columns` leave most of a vector idle, as boxes and RGB pixels do.

    There must be many, since each column takes as long to compile as the whole nest otherwise does.
    """
    is_narrow = isinstance(columns, int) and 1 < columns <= lanes // 2
    return is_narrow and typical(math.prod(shape)) >= _JOB_ELEMENTS * lanes


def _suits_columns(
    nest: Nest, extents: Sequence[Idx], runs: Sequence[list[int]], lanes: int
) -> bool:
    """The last two runs of axes must be the result's rows and its whole columns."""
    (first, *_), _ = runs
    rows, columns = (math.prod(extents[axis] for axis in run) for run in runs)
    is_whole = tuple(extents[first + 1 :]) == nest.root.shape[first + 1 :]
    return is_whole and typical(rows) >= lanes and has_narrow_rows(nest.shape, columns, lanes)


def _by_columns(
    nest: Nest, extents: Sequence[Idx], runs: Sequence[list[int]], width: int
) -> CpuLaunch:
    """Vectors run down the columns, and each column has code in which its number is a constant."""
    *outer, rows, columns = (math.prod(extents[axis] for axis in run) for run in runs)
    assert isinstance(columns, int)
    (output,), size = nest.root.outputs, _JOB_ELEMENTS // 4

    def emit(thread: CpuThread, origin: Position, job: Idx) -> None:
        def at(row: Idx, column: Idx) -> Position:
            return shifted(origin, unmerged(runs, extents, [*leading, row, column]))

        *leading, piece = delinearize(job, [*outer, ceil_div(rows, size)])
        first = opaque(piece * size)
        count = opaque(least(rows - first, size))
        with loop(count // width) as vector:
            row, memory = first + vector * width, thread.memory(output)
            down = [thread.compute(output, at(row + thread.lane(width), j)) for j in range(columns)]
            for i, part in enumerate(_interleaved([each.broadcast(width) for each in down])):
                memory.pointer.store(
                    memory.offset(at(row, 0)) + i * width + thread.lane(width), part
                )
        if rows % width != 0:
            with loop(count % width) as rest:
                thread.finish(nest, at(first + count // width * width + rest, thread.lane(columns)))

    work = size * columns * (1 + len(nest.reads)) / 2
    return CpuLaunch("elementwise by columns", math.prod(outer) * ceil_div(rows, size), work, emit)


def _interleaved(columns: Sequence[Number]) -> list[Number]:
    """As many vectors, with the elements in the order of the rows."""
    count, lanes = len(columns), columns[0].lanes
    parts = []
    for start in range(0, count * lanes, lanes):
        places = [divmod(start + lane, count) for lane in range(lanes)]
        part = shuffle(columns[0], columns[0], [row for row, _ in places])
        for number, column in enumerate(columns[1:], 1):
            picks = [lanes + row if j == number else i for i, (row, j) in enumerate(places)]
            part = shuffle(part, column, picks)
        parts.append(part)
    return parts
