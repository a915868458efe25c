"""Matrix products and direct convolutions, as register tiles of multiply-adds.

The right operand is stored as narrow panels, each in the order in which a tile reads it: at
compile time if it is constant. The left one is read where it lies, one element at a time, so its
layout hardly matters. A convolution's rows are its output pixels.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from baton.passes.cpu.registers import RegisterTile, choose_tile, tile_cycles
from baton.passes.cpu.schedule import Phase, Task, Workspace, shifted
from baton.passes.cpu.tiling import Tiling
from baton.passes.emit import Idx, Number, ceil_div, delinearize, fold, fold_nest, linearize, loop
from baton.passes.emit.index import greatest, stride_along, symbols_of
from baton.passes.emit.scope import remembered
from baton.passes.kernels.arena import ALIGNMENT
from baton.passes.kernels.axes import merged_axes, replaced, strides_along, unmerged
from baton.passes.kernels.placement import Nest, through_moves, without_reshapes
from baton.passes.kernels.pointers import Pointer
from baton.passes.kernels.product import Product, gather
from baton.passes.kernels.stages import Array
from baton.passes.kernels.steps import Position

UNROLL = 4
_MOST_UNROLLED = 12

# Under this depth, finding the pixel of each row would cost too much beside the products.
_DEPTH_FOR_FLAT_ROWS = 256

# Under this many channels, it is cheaper to store the padding than to test for it at each tap.
_CHANNELS_FOR_TESTS = 16


@dataclass(frozen=True)
class MatmulConfig:
    """With `block_tiles`, a job is that many tiles down one panel; otherwise, one row of tiles."""

    tile: RegisterTile
    block_tiles: int | None


def tests_padding(product: Product) -> bool:
    """Whether each tap reads either a run of channels or, in the padding, a row of constants."""
    if not product.padding or product.depths[-1] < _CHANNELS_FOR_TESTS:
        return False
    (pad, read), channel = product.padding, product.stage.inner[-1]
    *others, last = read.index
    is_last_whole = pad.shape[-1] == pad.source.shape[-1]
    return is_last_whole and stride_along(last, channel) == 1 and channel not in symbols_of(*others)


def unrolled_fold(
    count: int,
    state: list[Number],
    step: Callable[[Idx, list[Number]], list[Number]],
    before: Callable[[Idx], None],
) -> list[Number]:
    """`fold`, several steps to an iteration. `before(i)` comes first in the iteration `i`."""
    unroll = count if count <= _MOST_UNROLLED else UNROLL
    iterations = count // unroll

    def iteration(i: Idx, state: list[Number]) -> list[Number]:
        before(i)
        for k in range(unroll):
            state = step(i * unroll + k, state)
        return state

    state = fold(iterations, state, iteration)
    for k in range(iterations * unroll, count):
        state = step(k, state)
    return state


def iterations_of(count: int) -> int:
    return 1 if count <= _MOST_UNROLLED else count // UNROLL


def prefetch_share(start: Pointer, size: int, share: Idx, shares: int) -> None:
    """Ask for one of `shares` equal parts of `size` elements, so that all arrive in good time."""
    part, line = ceil_div(size, shares), ALIGNMENT // start.dtype.itemsize
    for offset in range(0, part, line):
        start.prefetch(share * part + offset, level=2)


class Matmul:
    def __init__(
        self,
        workspace: Workspace,
        nest: Nest,
        product: Product,
        extents: Sequence[int],
        is_private: bool,
    ) -> None:
        self.workspace, self.nest, self.product, self.extents = workspace, nest, product, extents
        self.stage, self.is_private = product.stage, is_private
        self.lanes = workspace.lanes(self.stage.outputs[0].dtype)
        self.left = through_moves(product.left, self._is_stored)
        self.right = through_moves(product.right, self._is_stored)

        self.row_axes = self._flat_row_axes()
        self.outer_axes = [
            a for a in range(len(extents)) if a != product.column and a not in self.row_axes
        ]
        self.height = math.prod(extents[axis] for axis in self.row_axes)
        self.breadth = extents[product.column]

        self.config = self._default_config()
        self.width = self.config.tile.panel * self.lanes
        self.rows = Tiling.evenly(self.height, self.config.tile.rows)
        self.columns = Tiling.by_size(self.breadth, self.config.tile.vectors * self.lanes)

        self.phases: list[Phase] = []
        self.panels = self._make_panels()
        self.zeros = None
        if product.padding and not self._is_stored(product.padding[1].array):
            pad = product.padding[0]
            self.zeros = workspace.padding(product.depths[-1], pad.value, pad.source.dtype)
        self.depth_runs = self._depth_runs()
        self.phases.append(self._multiply())

    def _is_stored(self, array: Array) -> bool:
        return any(read.array is array for read in self.nest.reads)

    def _flat_row_axes(self) -> list[int]:
        rows = [axis for axis in self.product.rows if self.extents[axis] > 1]
        if self.product.depth >= _DEPTH_FOR_FLAT_ROWS or not rows:
            return rows
        only_rows = [extent if axis in rows else 1 for axis, extent in enumerate(self.extents)]
        return merged_axes([self.left], self.stage.symbols, only_rows)[-1]

    def _default_config(self) -> MatmulConfig:
        target, depth = self.workspace.target, self.product.depth
        tile = choose_tile(target, self.height, self.breadth, self.lanes)
        tiles, room = ceil_div(self.height, tile.rows), target.cache_bytes(2) // 2
        if depth * self.breadth * self.right.array.dtype.itemsize <= room and tiles >= 8:
            return MatmulConfig(tile, None)
        # The left operand's block should stay in the cache while the panels pass.
        row_bytes = self.left.array.dtype.itemsize * min(
            depth, self._left_size() // self.height + 1
        )
        blocks = ceil_div(self.height * row_bytes, room * 3 // 2)
        return MatmulConfig(tile, max(ceil_div(tiles, blocks), min(tiles, 16)))

    def _left_size(self) -> int:
        assert isinstance(self.left.array.size, int)
        return self.left.array.size

    def _depth_runs(self) -> list[list[int]]:
        depths = self.product.depths
        if self.zeros:
            return [[axis] for axis in range(len(depths))]
        reads = [self.left] if self.panels else [self.left, self.right]
        return merged_axes(reads, self.stage.inner, depths) or [[]]

    def _make_panels(self) -> Array | None:
        """The right operand as [batch..., panel, step, column], unless it is fine as it is."""
        product, right, symbols = self.product, self.right, self.stage.symbols
        is_whole = self.breadth == self.stage.shape[product.column]
        if right.array.is_constant and is_whole:
            axes = [
                *(symbols[axis] for axis in product.batch),
                *self.stage.inner,
                symbols[product.column],
            ]
            batch = [self.stage.shape[axis] for axis in product.batch]
            self.panel_origin = False

            def pack(data: np.ndarray) -> np.ndarray:
                return _as_panels(gather(data, right, axes), len(batch), self.width)

            return self.workspace.prepare(
                self._panels_shape(batch), right.array.dtype, right.array, pack
            )

        is_contiguous = strides_along([right], symbols[product.column]) == [1]
        is_loaded = not right.array.producer or self._is_stored(right.array)
        is_narrow = self.is_private or self.breadth <= 4 * self.width
        if is_loaded and is_contiguous and (self.rows.count <= 2 or is_narrow):
            return None
        self.panel_origin = True
        shape = self._panels_shape([self.extents[axis] for axis in product.batch])
        panels = self.workspace.reserve(
            Array(shape, product.right.array.dtype), is_private=self.is_private
        )
        self.phases.append(self._packing(panels))
        return panels

    def _panels_shape(self, batch: Sequence[Idx]) -> Position:
        return (*batch, ceil_div(self.breadth, self.width), self.product.depth, self.width)

    def _packing(self, panels: Array) -> Phase:
        product, tiling = self.product, Tiling.by_size(self.breadth, self.width)

        def emit(task: Task, origin: Position, job: Idx) -> None:
            *batch, panel = delinearize(job, panels.shape[:-2])
            index = list(shifted(origin, [0] * len(self.extents)))
            for axis, along in zip(product.batch, batch, strict=True):
                index[axis] += along
            for start, size in tiling.at(panel):
                with loop(product.depth) as k:
                    inner = dict(zip(self.stage.inner, delinearize(k, product.depths), strict=True))
                    for along, _ in task.vectors(0, size, self.lanes):
                        at = replaced(index, product.column, index[product.column] + start + along)
                        read = product.right.at(self.stage.bind(at) | inner)
                        task.memory(panels).store(
                            (*batch, panel, k, along), task.read(read.array, read.index)
                        )

        return Phase("packing", math.prod(panels.shape[:-2]), product.depth * self.width, emit)

    def _multiply(self) -> Phase:
        outer = [self.extents[axis] for axis in self.outer_axes]
        block_tiles = self.config.block_tiles
        blocks = Tiling.evenly(self.rows.count, block_tiles or 1)
        split = [blocks.count, self.columns.count] if block_tiles else [self.rows.count]

        def by_panel(task: Task, origin: Position, job: Idx) -> None:
            *leading, block, panel = delinearize(job, [*outer, *split])
            (larger, size), *_ = blocks.runs
            first, stop = (i * size - greatest(i - larger, 0) for i in (block, block + 1))
            for column, width in self.columns.at(panel):
                with loop(stop, start=first) as tile:
                    for row, height in self.rows.at(tile):
                        share = (tile - first, blocks.runs[-1][1])
                        self._tile(task, origin, leading, row, height, column, width, share)

        def by_row(task: Task, origin: Position, job: Idx) -> None:
            *leading, tile = delinearize(job, [*outer, *split])
            for row, height in self.rows.at(tile):
                for column, width in self.columns.each():
                    self._tile(task, origin, leading, row, height, column, width, None)

        cycles = tile_cycles(self.config.tile, self.height, ceil_div(self.breadth, self.lanes))
        work = cycles * (self.product.depth + 4) / math.prod(split)
        name = f"matmul {self.rows.largest}x{self.columns.largest}"
        return Phase(name, math.prod([*outer, *split]), work, by_panel if block_tiles else by_row)

    def _tile(
        self,
        task: Task,
        origin: Position,
        leading: Sequence[Idx],
        row: Idx,
        height: int,
        column: Idx,
        width: int,
        share: tuple[Idx, int] | None,
    ) -> None:
        axis, runs = self.product.column, [*([a] for a in self.outer_axes), self.row_axes]
        local = [unmerged(runs, self.extents, [*leading, row + i]) for i in range(height)]
        rows = [shifted(origin, index) for index in local]
        vectors = task.vectors(0, width, self.lanes)
        points = [
            [replaced(index, axis, index[axis] + column + v) for v, _ in vectors] for index in rows
        ]

        panel = None
        if self.panels:
            batch = [(local if self.panel_origin else rows)[0][a] for a in self.product.batch]
            panel = task.pointers[self.panels] + linearize(
                (*batch, column // self.width, 0, 0), self.panels.shape
            )
        *taps, length = (math.prod(self.product.depths[a] for a in run) for run in self.depth_runs)
        panel_size = self.product.depth * self.width

        def run_of_steps(tap: Position, state: list[Number]) -> list[Number]:
            def inner(k: Idx) -> Position:
                return unmerged(self.depth_runs, self.product.depths, [*tap, k])

            lefts = (
                [self._left_pointer(task, index, inner(0)) for index in rows] if self.zeros else []
            )

            def step(k: Idx, sums: list[Number]) -> list[Number]:
                following: list[Number] = []
                for i, line in enumerate(points):
                    for j, point in enumerate(line):
                        supplied = {}
                        if panel:
                            p, within = divmod(j, self.config.tile.panel)
                            at = p * panel_size + linearize([*tap, k], [*taps, length]) * self.width
                            offset = at + within * self.lanes + task.lane(vectors[j][1])
                            supplied[self.product.right] = partial(_load_once, panel, offset)
                        if lefts:
                            supplied[self.product.left] = partial(_load_once, lefts[i], k)
                        following += task.step(
                            self.stage, point, inner(k), [sums[len(following)]], supplied
                        )
                return following

            def prefetch(iteration: Idx) -> None:
                if panel and share and share[1] > 1 and not self.is_private:
                    counts = [share[1], *taps, iterations_of(length)]
                    span = self.config.tile.panels * panel_size
                    prefetch_share(
                        panel + span,
                        span,
                        linearize([share[0], *tap, iteration], counts),
                        math.prod(counts),
                    )

            return unrolled_fold(length, state, step, prefetch)

        starts = [task.starts(self.stage, lanes)[0] for _ in rows for _, lanes in vectors]
        sums = fold_nest(taps, starts, run_of_steps)
        for point, total in zip((point for line in points for point in line), sums, strict=True):
            task.finish(self.nest, point, [total])

    def _left_pointer(self, task: Task, index: Position, inner: Position) -> Pointer:
        assert self.product.padding and self.zeros
        pad, read = self.product.padding
        read = read.at(self.stage.bind(index) | dict(zip(self.stage.inner, inner, strict=True)))
        start = task.pointers[without_reshapes(pad.source)] + linearize(
            pad.source_index(read.index), pad.source.shape
        )
        return start.or_else(task.is_inside(pad, read.index), task.pointers[self.zeros])


def _load_once(pointer: Pointer, offset: Idx) -> Number:
    return remembered(("load", pointer, offset), lambda: pointer.load(offset))


def _as_panels(matrices: np.ndarray, batch_rank: int, width: int) -> np.ndarray:
    *leading, breadth = matrices.shape
    batch, steps = leading[:batch_rank], leading[batch_rank:]
    whole, rest = divmod(breadth, width)
    panels = np.zeros((*batch, ceil_div(breadth, width), *steps, width), matrices.dtype)
    by_step = np.moveaxis(panels, batch_rank, -2)
    by_step[..., :whole, :] = matrices[..., : whole * width].reshape(*leading, whole, width)
    if rest:
        by_step[..., whole, :rest] = matrices[..., whole * width :]
    return panels
