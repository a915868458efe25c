"""Reductions whose elements lie side by side, such as a row's sum: vectors run along the row."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from baton.ir.index import proves, typical
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace, shifted
from baton.passes.codegen.cpu.subnormals import are_only_moved, may_flush
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.emit import Idx, Number, delinearize, fold
from baton.passes.codegen.kernels.axes import (
    inner_reads,
    last_long_axis,
    merged_axes,
    strides_along,
    unmerged,
)
from baton.passes.codegen.kernels.lanes import across_lanes
from baton.passes.codegen.kernels.nests import neutral_value
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Generic
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_reduction

# Enough independent sums to hide an addition's latency.
_ACCUMULATORS = 4

# A long sum is added up in blocks, so that its rounding error grows more slowly.
_BLOCK_STEPS = 128

type _Step = Callable[[Idx, Number], Number]
"""Takes the element or the vector at a position in the row into an accumulator."""


def suits_rows(workspace: CpuWorkspace, nest: Nest, extents: Sequence[Idx]) -> bool:
    """Whether to vectorise along the reduction, and not along the result's last axis."""
    anchor = nest.anchor
    if not anchor or neutral_value(anchor) is None or anchor.shape != nest.root.shape:
        return False
    reads, width = inner_reads(nest, anchor), workspace.lanes(anchor.outputs[0].dtype)
    lengths = anchor.extents
    run = (merged_axes(reads, anchor.inner, lengths) or [[]])[-1]
    if (
        not all(read.is_certain for read in reads)
        or typical(math.prod(lengths[a] for a in run), at_least=width) < width
    ):
        return False
    if not set(strides_along(reads, anchor.inner[run[-1]])) <= {0, 1}:
        return False
    if all(extent == 1 for extent in extents):
        return True
    axis = last_long_axis(extents)
    is_contiguous = set(strides_along(reads, nest.root.symbols[axis])) <= {0, 1}
    return proves(extents[axis] + 1, width // 2) or not is_contiguous


def along_rows(workspace: CpuWorkspace, nest: Nest, extents: Sequence[Idx]) -> CpuLaunch:
    assert nest.anchor
    reduction = _RowReduction(nest, nest.anchor, workspace.lanes(nest.anchor.outputs[0].dtype))
    is_product = len(set(nest.anchor.reads)) == 2 and are_only_moved(nest, nest.anchor.reads)
    flushes = is_product and may_flush(workspace, nest)

    def emit(thread: CpuThread, origin: Position, job: Idx) -> None:
        index = shifted(origin, delinearize(job, extents))
        sums = thread.mode.flushed(flushes, lambda: [reduction.emit(thread, index)])
        thread.finish(nest, index, sums)

    return CpuLaunch(
        "row reduction", math.prod(extents), 20 + typical(math.prod(reduction.lengths)) / 4, emit
    )


class _RowReduction:
    def __init__(self, nest: Nest, stage: Generic, width: int) -> None:
        self.stage, self.width = stage, width
        self.lengths = stage.extents
        self.runs = merged_axes(inner_reads(nest, stage), stage.inner, self.lengths)
        *self.outer, self.length = (math.prod(self.lengths[a] for a in run) for run in self.runs)

    def emit(self, thread: CpuThread, index: Position) -> Number:
        def add_row(outer: Position, state: list[Number]) -> list[Number]:
            return [thread.combine(self.stage, state[0], self._row(thread, index, outer))]

        return fold_reduction(self.stage, self.outer, thread.starts(self.stage, 1), add_row)[0]

    def _row(self, thread: CpuThread, index: Position, outer: Position) -> Number:
        def step(along: Idx, total: Number) -> Number:
            inner = unmerged(self.runs, self.lengths, [*outer, along])
            return thread.step(self.stage, index, inner, [total])[0]

        if isinstance(self.length, int):
            return self._fixed_row(thread, step, self.length)
        return self._open_row(thread, step)

    def _advance(
        self, thread: CpuThread, step: _Step, start: Idx, size: int, sums: Sequence[Number]
    ) -> list[Number]:
        """Takes `size` elements from `start` on, a vector into each of the first `sums`."""
        places = [along for along, _ in thread.vectors(start, size, self.width)]
        return [*map(step, places, sums), *sums[len(places) :]]

    def _open_row(self, thread: CpuThread, step: _Step) -> Number:
        """Reduces by groups of vectors, then by single vectors, and then by elements."""
        width, stride = self.width, _ACCUMULATORS * self.width
        advance = partial(self._advance, thread, step)
        groups, vectors = self.length // stride, self.length // width
        sums = [self._neutral(thread)] * _ACCUMULATORS
        sums = fold_reduction(
            self.stage, [groups], sums, lambda i, sums: advance(i[0] * stride, stride, sums)
        )
        first = groups * _ACCUMULATORS
        sums = fold(vectors, sums, lambda i, sums: advance(i * width, width, sums), start=first)
        total = self._across_lanes(thread, reduce(partial(thread.combine, self.stage), sums))
        return fold(self.length, [total], lambda i, x: [step(i, *x)], start=vectors * width)[0]

    def _fixed_row(self, thread: CpuThread, step: _Step, length: int) -> Number:
        """Reduces by blocks of whole vectors, and then by elements."""
        stride, advance = _ACCUMULATORS * self.width, partial(self._advance, thread, step)

        def block(start: Idx, size: int) -> Number:
            steps, rest = divmod(size, stride)
            sums = [self._neutral(thread)] * min(_ACCUMULATORS, size // self.width)
            sums = fold(steps, sums, lambda i, sums: advance(start + i * stride, stride, sums))
            sums = advance(start + steps * stride, rest - rest % self.width, sums)
            while len(sums) > 1:
                sums = [*sums[2:], thread.combine(self.stage, *sums[:2])]
            return sums[0]

        in_vectors = length - length % self.width
        (count, size), *last = Tiling.by_size(in_vectors, _BLOCK_STEPS * stride).runs
        (total,) = fold_reduction(
            self.stage,
            [count - 1],
            [block(0, size)],
            lambda i, state: [thread.combine(self.stage, state[0], block((i[0] + 1) * size, size))],
        )
        for _, rest in last:
            total = thread.combine(self.stage, total, block(count * size, rest))
        total = self._across_lanes(thread, total)
        for position in range(in_vectors, length):
            total = step(position, total)
        return total

    def _neutral(self, thread: CpuThread) -> Number:
        value = neutral_value(self.stage)
        assert value is not None
        return thread.machine.constant(value, self.stage.outputs[0].dtype).broadcast(self.width)

    def _across_lanes(self, thread: CpuThread, vector: Number) -> Number:
        return across_lanes(partial(thread.combine, self.stage), vector)
