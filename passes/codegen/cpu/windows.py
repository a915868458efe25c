"""Reductions with vectors along the result: pools, depthwise convolutions, sums over outer axes.

A tile is several neighbouring positions, whose windows share their loads. Padding is never
stored: tiles at the borders get code of their own, in which it is a constant.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from baton.ir.index import (
    bounds,
    ceil_div,
    greatest,
    is_open,
    least,
    open_stride_along,
    proves,
    stride_along,
    substitute,
    symbols_of,
    typical,
)
from baton.ir.target import Target
from baton.passes.codegen.cpu.accumulators import Accumulators
from baton.passes.codegen.cpu.knobs import window_knobs
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace, shifted
from baton.passes.codegen.cpu.streams import Stream
from baton.passes.codegen.cpu.tiling import Shares, Tiling, opaque
from baton.passes.codegen.emit import (
    Idx,
    Number,
    all_of,
    choose_all,
    delinearize,
    fold_nest,
    loop,
    within,
)
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.kernels.axes import last_long_axis, replaced
from baton.passes.codegen.kernels.lanes import lane_of
from baton.passes.codegen.kernels.placement import Nest, through_moves
from baton.passes.codegen.kernels.stages import Generic, Pad
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_reduction

_MOST_UNROLLED_TAPS = 7
_MOST_TAPS_IN_LINE = 9
_MOST_BORDER_TILES = 2
_LONGEST_SHORT_ROW = 16
_OPEN_ROW_TILES = 10

type Point = tuple[Position, int]  # an index that may mention a lane, and how many lanes


@dataclass(frozen=True)
class WindowConfig:
    positions: int
    """How many vectors a tile sums at a time."""


def sliding(workspace: CpuWorkspace, nest: Nest, extents: Sequence[Idx]) -> CpuLaunch:
    assert nest.anchor
    return _Sliding(workspace, nest, nest.anchor, extents).launch()


def _is_within(count: Idx, most: int) -> bool:
    return isinstance(count, int) and 0 < count <= most


def _position(formula: Idx) -> Idx:
    """A position as one value, so that the indices of neighbouring taps differ by constants."""
    return as_index(index_value(formula), 0)


class _Sliding:
    """The template. `axis` is that of the vectors, and a window moves along `row_axis`."""

    def __init__(
        self, workspace: CpuWorkspace, nest: Nest, stage: Generic, extents: Sequence[Idx]
    ) -> None:
        self.nest, self.stage, self.extents = nest, stage, extents
        self.sums = Accumulators(workspace, nest)
        self.taps: list[Any] = list(stage.extents)
        self.width = min(workspace.lanes(output.dtype) for output in stage.outputs)
        self.axis = last_long_axis(extents)

        # The padded axes: each as its index in terms of the stage's symbols, and its extent.
        self.borders = [
            (along, extent)
            for read in map(through_moves, stage.reads)
            if isinstance(pad := read.array.producer, Pad)
            for along, extent in zip(pad.source_index(read.index), pad.source.shape, strict=True)
            if not (proves(0, along) and proves(along + 1, extent))
        ]

        room = max(workspace.target.vector_registers // 2 // len(stage.outputs), 1)
        self.row_axis = self._sliding_axis()
        default = WindowConfig(min(room, self._best_positions(workspace.target)))
        knobs = partial(window_knobs, workspace.target, stage, extents, self.row_axis is not None)
        self.config = workspace.chooser.choose(default, knobs)
        room = self.config.positions
        if self.row_axis is None:
            self.rows: Tiling | Shares = Tiling.of((1, 1))
            vectors = room
        else:
            self.rows, vectors = self._row_tiling(self.row_axis, room), 1
        self.columns = Tiling.by_size(extents[self.axis] if extents else 1, vectors * self.width)

    def _best_positions(self, target: Target) -> int:
        if self.row_axis is None:
            return 4
        if is_open(self.extents[self.row_axis]):
            return 6
        # Where each load takes a whole cache line, tuning finds shorter tiles faster on long rows.
        is_long = typical(self.extents[self.row_axis]) > _LONGEST_SHORT_ROW
        return 4 if is_long and target.vector_bytes == 64 else 8

    def _sliding_axis(self) -> int | None:
        """The last axis before the vectors' along which the window moves."""
        moving = {
            symbol
            for read in self.stage.reads
            for along in read.index
            for symbol in symbols_of(along)
            if len(symbols_of(along)) > 1
        }
        axes = [
            a for a in range(self.axis) if self.extents[a] != 1 and self.stage.symbols[a] in moving
        ]
        return axes[-1] if axes else None

    def _row_tiling(self, axis: int, room: int) -> Tiling | Shares:
        """Cuts the row into tiles of at most `room` positions. Those at a border get own code."""
        symbol, extent = self.stage.symbols[axis], self.extents[axis]
        if not isinstance(extent, int):
            most = _OPEN_ROW_TILES * room
            return Shares(extent, opaque(ceil_div(extent, most)), most)
        tiling = Tiling.evenly(extent, room)
        sizes = [size for count, size in tiling.runs for _ in range(count)]
        starts = np.cumsum([0, *sizes]).tolist()

        def is_border(tile: int) -> bool:
            return any(
                not (proves(0, at) and proves(at + 1, limit))
                for along, limit in self.borders
                if symbol in symbols_of(along)
                for at in (
                    substitute(along, {symbol: p}) for p in (starts[tile], starts[tile + 1] - 1)
                )
            )

        ends = {*range(_MOST_BORDER_TILES), *range(len(sizes) - _MOST_BORDER_TILES, len(sizes))}
        runs: list[list[int]] = []
        was_alone = True
        for tile, size in enumerate(sizes):
            is_alone = tile in ends and is_border(tile)
            if is_alone or was_alone or runs[-1][1] != size:
                runs.append([0, size])
            runs[-1][0] += 1
            was_alone = is_alone
        return Tiling.of(*((count, size) for count, size in runs))

    def launch(self) -> CpuLaunch:
        outer = list(self.extents)
        for axis in (self.row_axis, self.axis):
            if axis is not None and outer:
                outer[axis] = 1
        # Jobs split whichever of the two tiled axes is the outer one.
        split = self.rows if self.row_axis is not None else self.columns

        def emit(thread: CpuThread, origin: Position, job: Idx) -> None:
            *leading, tile = delinearize(job, [*outer, split.count])
            index = shifted(origin, leading)
            for start, size in split.at(tile):
                if self.row_axis is None:
                    self._tile(thread, [index], start, size)
                elif isinstance(self.extents[self.row_axis], int):
                    self._row(thread, index, index[self.row_axis] + start, size)
                else:
                    self._open_row(thread, index, index[self.row_axis] + start, size)

        jobs = math.prod(outer) * split.count
        steps = typical(math.prod(self.extents) * (math.prod(self.taps) + 2))
        work = steps / self.width / max(typical(jobs), 1)
        name = "window" if self.row_axis is not None else "reduction"
        return self.sums.launch(CpuLaunch(name, jobs, work, emit, configs=[self.config]))

    def _row(self, thread: CpuThread, index: Position, first: Idx, count: int) -> None:
        """Emits a tile of `count` positions along the row, for all the columns."""
        assert self.row_axis is not None
        rows = [replaced(index, self.row_axis, first + i) for i in range(count)]
        for column, width in self.columns.each():
            for stream in self._next_line(thread, rows):
                stream.within([column // self.width], [self.columns.count]).fetch_share()
            self._tile(thread, rows, column, width)

    def _open_row(self, thread: CpuThread, index: Position, first: Idx, count: Idx) -> None:
        """Emits whole tiles where they are clear of the padding, and the other positions singly."""
        assert self.row_axis is not None
        symbol, size = self.stage.symbols[self.row_axis], self.config.positions
        start, stop, clear = first, first + count, []
        for along, extent in self.borders:
            stride = stride_along(along, symbol) or 0
            taps = along - stride * symbol.index
            if stride > 0 and symbols_of(taps) <= set(self.stage.inner) and not is_open(taps):
                low, high = map(int, bounds(taps))
                start = greatest(start, ceil_div(-low, stride))
                stop = least(stop, ceil_div(extent - high, stride))
                clear.append((stride, range(low, high + 1), extent))
        skipped = opaque(least(start - first, count))
        length = opaque(greatest(stop - start, 0))
        # The last tile goes back over what is done, if at least half of it is new.
        tiles = opaque((length + size // 2) // size * least(length // size, 1))
        covered = opaque(least(tiles * size, length))
        with loop(tiles) as tile, ExitStack() as facts:
            corner = _position(first + skipped + least(tile * size, covered - size))
            for stride, reach, extent in clear:
                for along in range(reach.start, reach.stop + stride * (size - 1)):
                    facts.enter_context(thread.knowing(corner * stride + along, extent, True))
            self._row(thread, index, corner, size)
        with loop(opaque(count - covered)) as single:
            is_after = least(greatest(single - skipped + 1, 0), 1)
            self._row(thread, index, _position(first + single + is_after * covered), 1)

    def _next_line(self, thread: CpuThread, rows: Sequence[Position]) -> Iterator[Stream]:
        """Prefetches of the input row that the tile below will add. Hardware cannot predict it."""
        stage, axis = self.stage, self.row_axis
        if (
            not axis
            or len(self.taps) < 2
            or not isinstance(self.taps[0], int)
            or self.nest.root.shape != stage.shape
        ):
            return
        symbols = self.nest.root.symbols
        for read in filter(lambda read: thread.is_far(read.array), self.nest.reads):
            down, across, tap = (
                open_stride_along(read.offset, symbol)
                for symbol in (symbols[axis - 1], symbols[axis], stage.inner[0])
            )
            if down is None or tap is None or not isinstance(across, int):
                continue
            if not 0 < across <= typical(tap) <= typical(down):
                continue
            corner = self.nest.root.bind(rows[0]) | dict.fromkeys(stage.inner, 0)
            start = thread.pointers[read.array] + read.at(corner).offset
            for line in range(self.taps[0])[-(typical(down) // typical(tap)) :]:
                yield Stream(start + (down + line * tap), len(rows) * across)

    def _tile(self, thread: CpuThread, rows: Sequence[Position], column: Idx, size: Idx) -> None:
        points = [
            (replaced(row, self.axis, row[self.axis] + along) if row else (), lanes)
            for row in rows
            for along, lanes in thread.vectors(column, size, self.width)
        ]
        count = len(self.stage.outputs)
        sums = self.sums.added_up(thread, partial(self._reduce, thread, points))
        for position, (index, _) in enumerate(points):
            self.sums.finish(thread, index, sums[position * count : (position + 1) * count])

    def _reduce(self, thread: CpuThread, points: Sequence[Point]) -> list[Number]:
        starts = [start for point in points for start in self.sums.start(thread, *point)]
        long = [axis for axis, extent in enumerate(self.taps) if extent != 1]
        unrolled = (
            long[-1] if long and _is_within(self.taps[long[-1]], _MOST_UNROLLED_TAPS) else None
        )
        looped = [1 if axis == unrolled else extent for axis, extent in enumerate(self.taps)]

        def line(outer: Position) -> list[Position]:
            if unrolled is None:
                return [outer]
            return [replaced(outer, unrolled, k) for k in range(self.taps[unrolled])]

        def step(outer: Position, state: list[Number]) -> list[Number]:
            steps = partial(self._steps, thread, points, line(outer), state)
            return self._guarded(thread, self._shared_borders(points, line(outer)), steps)

        if _is_within(math.prod(self.taps), _MOST_TAPS_IN_LINE):
            lines = list(map(line, np.ndindex(*looped)))
            return self._in_line(
                thread, points, lines, starts, lambda: fold_nest(looped, starts, step)
            )

        terms = 1 if unrolled is None else self.taps[unrolled]
        return fold_reduction(self.stage, looped, starts, step, terms)

    def _in_line(
        self,
        thread: CpuThread,
        points: Sequence[Point],
        lines: Sequence[Sequence[Position]],
        starts: list[Number],
        at_border: Callable[[], list[Number]],
    ) -> list[Number]:
        """Emits a small window unrolled, behind one test that it is clear of the padding."""
        borders = [border for line in lines for border in self._shared_borders(points, line)]

        def inside() -> list[Number]:
            with ExitStack() as facts:
                for index, extent in borders:
                    facts.enter_context(thread.knowing(index, extent, True))
                state = starts
                for line in lines:
                    state = self._steps(thread, points, line, state)
                return state

        return choose_all(all_of(*(within(*border) for border in borders)), inside, at_border)

    def _steps(
        self,
        thread: CpuThread,
        points: Sequence[Point],
        taps: Sequence[Position],
        state: Sequence[Number],
    ) -> list[Number]:
        count = len(self.stage.outputs)
        following: list[Number] = []
        for position, (index, _) in enumerate(points):
            sums = state[position * count : (position + 1) * count]
            for tap in taps:
                sums = thread.step(self.stage, index, tap, sums)
            following += sums
        return following

    def _shared_borders(
        self, points: Sequence[Point], taps: Sequence[Position]
    ) -> list[tuple[Idx, Idx]]:
        """The padded axes on which all these reads have one index, so that one test serves."""
        shared = []
        for along, extent in self.borders:
            found = {
                substitute(along, self.stage.bind_step(index, tap))
                for index, _ in (points[0], points[-1])
                for tap in (taps[0], taps[-1])
            }
            if len(found) == 1 and not lane_of(*found):
                shared.append((found.pop(), extent))
        return shared

    def _guarded(
        self,
        thread: CpuThread,
        borders: Sequence[tuple[Idx, Idx]],
        steps: Callable[[], list[Number]],
    ) -> list[Number]:
        """Emits `steps` in a branch for each of these borders, and in one for none of them."""
        if not borders:
            return steps()
        (index, extent), *others = borders

        def knowing(is_within: bool) -> list[Number]:
            with thread.knowing(index, extent, is_within):
                return self._guarded(thread, others, steps) if is_within else steps()

        return choose_all(within(index, extent), lambda: knowing(True), lambda: knowing(False))
