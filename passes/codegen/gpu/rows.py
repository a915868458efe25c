"""Reductions, softmax and norms: a team of threads for each row, pooled with warp shuffles.

Several nests run in one launch if each reduction among them gives one value for a row. Those
values stay in registers. Larger intermediates are computed again where they are read, since
their operands are in the cache by then.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial, reduce

from baton.passes.codegen.emit import (
    Idx,
    Number,
    all_of,
    bounds,
    ceil_div,
    choose_all,
    delinearize,
    fold_nest,
    least,
    less,
    when,
)
from baton.passes.codegen.gpu.launch import (
    GpuLaunch,
    GpuThread,
    GpuWorkspace,
    accesses,
    known,
    power_of_two,
)
from baton.passes.codegen.gpu.machine import processors_of
from baton.passes.codegen.gpu.memory import widest_vector
from baton.passes.codegen.gpu.threads import WARP, Teams
from baton.passes.codegen.kernels.axes import Axes, inner_reads, strides_along, trace_axis
from baton.passes.codegen.kernels.lanes import extract
from baton.passes.codegen.kernels.nests import is_regular, neutral_value
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Generic, Procedure, Read, loop_symbols
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_reduction

_MOST_UNROLLED = 4
_LONGEST_ROW = 1 << 16
_SHORTEST_ROW = 8
_LARGEST_WINDOW = 64

# With this many threads, a multiprocessor is busy.
_ENOUGH_THREADS = 512


@dataclass(frozen=True)
class Rows:
    """Nests that run row by row. An index along `axes`, which they all share, picks a row."""

    nests: Sequence[Nest]
    axes: Sequence[Axes]

    @property
    def shape(self) -> list[int]:
        return known(self.nests[-1].shape[axis[self.nests[-1]]] for axis in self.axes)

    @property
    def length(self) -> int:
        return max(math.prod(self.spanned(nest)) for nest in self.nests)

    def box(self, nest: Nest) -> list[int]:
        """The extents of the nest's part of one row."""
        shared = {axis[nest] for axis in self.axes}
        return [1 if a in shared else extent for a, extent in enumerate(known(nest.shape))]

    def spanned(self, nest: Nest) -> list[int]:
        """The extents that a team's threads divide up: the reduction's, or else the row's."""
        return known(nest.anchor.extents) if nest.anchor else self.box(nest)

    def index(self, nest: Nest, row: Sequence[Idx], position: Idx = 0) -> Position:
        index = list(delinearize(position, self.box(nest)))
        for axis, along in zip(self.axes, row, strict=True):
            index[axis[nest]] = along
        return tuple(index)

    @property
    def are_contiguous(self) -> bool:
        """Whether the longest reduction reads its largest operand contiguously."""
        nest = max(self.nests, key=lambda n: math.prod(self.spanned(n)) if n.anchor else 0)
        assert nest.anchor
        if not (reads := inner_reads(nest, nest.anchor)):
            return True
        read = max(reads, key=lambda read: bounds(read.array.size)[1])
        return any(strides_along([read], symbol)[0] in (1, None) for symbol in nest.anchor.inner)


def _fills_gpu(workspace: GpuWorkspace, threads: int) -> bool:
    return threads >= _ENOUGH_THREADS * processors_of(workspace.target)


def find_rows(workspace: GpuWorkspace, nests: Sequence[Nest]) -> Rows | None:
    """How to run all of `nests` in one launch, storing only the last one's result; or None."""
    if not any(nest.anchor for nest in nests):
        return None
    for nest in nests:
        if isinstance(nest.root, Procedure) or not is_regular(nest.anchor or nest.root):
            return None
        if nest.anchor and neutral_value(nest.anchor) is None:
            return None
        if len(nests) > 1 and nest.shape != nest.root.shape:
            return None
    traced = (trace_axis(nests, a) for a, extent in enumerate(nests[-1].shape) if extent != 1)
    if len(nests) == 1:
        traced = ({nests[0]: axis} for axis in range(len(nests[0].shape)))
    rows = Rows(nests, [axis for axis in traced if axis])
    if any(nest.anchor and math.prod(rows.box(nest)) > 1 for nest in nests):
        return None
    if len(nests) > 1:
        return rows if rows.length <= _LONGEST_ROW else None
    # A thread of its own for each result does better, if it keeps the GPU busy or has little to do.
    is_window = len(rows.spanned(nests[0])) > 1
    is_long = rows.length >= (_LARGEST_WINDOW if is_window else _SHORTEST_ROW)
    is_busy = _fills_gpu(workspace, math.prod(rows.shape)) and not rows.are_contiguous
    return rows if is_long and not is_busy else None


@dataclass(frozen=True)
class RowsConfig:
    teams: Teams


def default_rows(workspace: GpuWorkspace, rows: Rows) -> RowsConfig:
    count = math.prod(rows.shape)
    if not rows.are_contiguous and count > 1:
        teams = min(power_of_two(count), WARP)
        size = min(power_of_two(ceil_div(rows.length, 8)), 256 // teams)
        return RowsConfig(Teams(teams, max(size, WARP // teams), interleave=True))
    size = min(
        power_of_two(ceil_div(rows.length, 8)), WARP if _fills_gpu(workspace, count * WARP) else 256
    )
    if rows.length <= 1024:
        size = min(size, WARP)
    return RowsConfig(Teams(max(128 // size, 1), size))


def by_rows(workspace: GpuWorkspace, rows: Rows, config: RowsConfig) -> GpuLaunch:
    teams = config.teams
    blocks = ceil_div(math.prod(rows.shape), teams.count)
    name = f"rows of {teams.size} threads"
    return GpuLaunch(
        name, blocks, teams.threads, lambda t: _Member(workspace, rows, teams, t).emit()
    )


def _giving(value: Number) -> Callable[[], Number]:
    return lambda: value


class _Member:
    def __init__(
        self, workspace: GpuWorkspace, rows: Rows, teams: Teams, thread: GpuThread
    ) -> None:
        self.workspace, self.rows, self.teams, self.thread = workspace, rows, teams, thread
        team, self.member = teams.place_of(thread.number)
        row, count = thread.block * teams.count + team, math.prod(rows.shape)
        # A team past the last row repeats it, since it must take part in shuffles and barriers.
        self.has_row, self.row = less(row, count), delinearize(least(row, count - 1), rows.shape)

    def emit(self) -> None:
        thread, (*earlier, last) = self.thread, self.rows.nests
        with ExitStack() as supplies:
            for nest in earlier:
                if math.prod(self.rows.box(nest)) == 1:
                    value = self._value_of_row(nest)
                    supplies.enter_context(thread.supplying({nest.root.outputs[0]: _giving(value)}))
            if last.anchor:
                total = self._reduce(last, last.anchor)
                with when(all_of(self.has_row, less(self.member, 1))):
                    thread.finish(last, self.rows.index(last, self.row), [total])
                return

            def store(position: Idx, _: list[Number]) -> list[Number]:
                thread.finish(last, self.rows.index(last, self.row, position))
                return []

            with when(self.has_row):
                self._share_out(last, self._lanes(last), [], store)

    def _value_of_row(self, nest: Nest) -> Number:
        index, (output,) = self.rows.index(nest, self.row), nest.root.outputs
        if not nest.anchor:
            return self.thread.compute(output, index)
        total = self._reduce(nest, nest.anchor)
        with self.thread.supplying({nest.anchor.outputs[0]: lambda: total}):
            return self.thread.read(output, index)

    def _reduce(self, nest: Nest, stage: Generic) -> Number:
        thread, index, lanes = self.thread, self.rows.index(nest, self.row), self._lanes(nest)
        neutral, combine = neutral_value(stage), partial(thread.combine, stage)
        assert neutral is not None

        def step(position: Idx, sums: list[Number]) -> list[Number]:
            return thread.step(stage, index, delinearize(position, stage.extents), sums)

        start = thread.machine.constant(neutral, stage.outputs[0].dtype).broadcast(lanes)
        (vector,) = self._share_out(nest, lanes, [start], step)
        own = reduce(combine, (extract(vector, lane) for lane in range(lanes)))
        total = self.teams.pool(thread.number, own, combine, thread.shared)
        return total if stage.starts[0] == neutral else combine(thread.starts(stage, 1)[0], total)

    def _lanes(self, nest: Nest) -> int:
        row = [symbol.index for symbol in loop_symbols(self.rows.shape)]

        def reads_at(position: Idx) -> list[Read]:
            if not nest.anchor:
                return accesses(nest, self.rows.index(nest, row, position))
            inner = delinearize(position, nest.anchor.extents)
            return accesses(nest, self.rows.index(nest, row), inner)

        length = math.prod(self.rows.spanned(nest))
        most = self.workspace.most_lanes(read for each in self.rows.nests for read in each.reads)
        return widest_vector(length, min(most, ceil_div(length, self.teams.size)), reads_at)

    def _share_out(
        self,
        nest: Nest,
        lanes: int,
        state: list[Number],
        step: Callable[[Idx, list[Number]], list[Number]],
    ) -> list[Number]:
        """Folds `step` over this thread's vectors of a row, taken in turn so loads coalesce."""
        rounds, rest = divmod(math.prod(self.rows.spanned(nest)) // lanes, self.teams.size)

        def take(turn: Idx, member: Idx, state: list[Number]) -> list[Number]:
            return step((turn * self.teams.size + member) * lanes + self.thread.lane(lanes), state)

        if rounds > _MOST_UNROLLED:
            repeat = partial(fold_reduction, nest.anchor) if nest.anchor else fold_nest
            state = repeat([rounds], state, lambda turn, state: take(turn[0], self.member, state))
        else:
            for turn in range(rounds):
                state = take(turn, self.member, state)
        last = partial(take, rounds, least(self.member, rest - 1), state)
        return choose_all(less(self.member, rest), last, lambda: state)
