"""Matrix products and direct convolutions, as register tiles of multiply-adds.

The right operand is read from panels. The left one is read where it lies, one element at a time,
so its layout hardly matters. A convolution's rows are its output pixels.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from baton.ir.index import Index, bounds, is_open, least, proves, stride_along, symbols_of, typical
from baton.passes.codegen.cpu.accumulators import Accumulators
from baton.passes.codegen.cpu.depth_blocks import DepthBlocks, Steps
from baton.passes.codegen.cpu.knobs import matmul_knobs
from baton.passes.codegen.cpu.launch import CpuThread, CpuWorkspace, shifted
from baton.passes.codegen.cpu.matmul_config import MatmulConfig, MatmulShape, default_config
from baton.passes.codegen.cpu.panels import OwnPanel, Panels, is_packable
from baton.passes.codegen.cpu.streams import Stream, unrolled_fold
from baton.passes.codegen.cpu.tiling import Tiling, narrowed, opaque
from baton.passes.codegen.emit import (
    Idx,
    Number,
    ceil_div,
    choose_all,
    constant,
    delinearize,
    fold,
    less,
    linearize,
)
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.axes import merged_axes, replaced, strides_along, unmerged
from baton.passes.codegen.kernels.placement import Nest, through_moves, without_reshapes
from baton.passes.codegen.kernels.pointers import Pointer, carrier
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Read
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_reduction, is_float_sum
from baton.passes.linalg.axes import LONGEST_SUM

# Under this depth, computing each row's pixel address costs too much beside the products.
_DEPTH_FOR_FLAT_ROWS = 256

# Under this many channels, it is cheaper to store the padding than to test for it at each tap.
_CHANNELS_FOR_TESTS = 16

# A shallower tile ends before a prefetch arrives, so it prefetches for the next tile down.
_DEPTH_OF_A_FETCH = 128

# A long sum goes by pieces of this depth, after each of which the tile's sums leave the registers.
_PIECE_STEPS = 512

# The cost model plans for at least this many rows if their count is open.
_FEWEST_OPEN_ROWS = 24


@dataclass(frozen=True)
class Tile:
    """One register tile of the result. `rows` has each row's index, relative to `origin`.

    `panel` is where its panel's step 0 lies, if the right operand is packed.
    """

    origin: Position
    rows: Sequence[Position]
    column: Idx
    width: Idx
    panel: Pointer | None

    @property
    def shifted_rows(self) -> list[Position]:
        return [shifted(self.origin, index) for index in self.rows]


def tests_padding(product: Product) -> bool:
    """Whether padding is handled by a test at each tap, and not stored. The tap then reads either a
    pixel's channels or a row of constants."""
    if not product.padding or isinstance(product.depth, Index):
        return False
    if product.depths[-1] < _CHANNELS_FOR_TESTS:
        return False
    (pad, read), channel = product.padding, product.stage.inner[-1]
    *others, last = read.index
    is_last_whole = pad.shape[-1] == pad.source.shape[-1]
    return is_last_whole and stride_along(last, channel) == 1 and channel not in symbols_of(*others)


class MatmulTiles:
    """A product's config and memory, and the code of one tile.

    `extents` is the shape of the part of the result to compute. If `is_private`, that is a strip:
    one thread runs all its launches, in its own memory.
    """

    def __init__(
        self,
        workspace: CpuWorkspace,
        nest: Nest,
        product: Product,
        extents: Sequence[Idx],
        is_private: bool,
    ) -> None:
        self.workspace, self.nest, self.product, self.extents = workspace, nest, product, extents
        self.stage, self.is_private = product.stage, is_private
        self.lanes = workspace.lanes(self.stage.outputs[0].dtype)
        self.sums = Accumulators(workspace, nest, is_packed=True)
        self.left = through_moves(product.left, self.nest.loads)
        self.right = through_moves(product.right, self.nest.loads)

        self.is_right_constant = is_packable(product, self.right, extents)
        self.row_axes = self._flat_row_axes()
        tiled = (product.column, *self.row_axes)
        self.outer_axes = [axis for axis in range(len(extents)) if axis not in tiled]
        self.height = math.prod(extents[axis] for axis in self.row_axes)
        self.breadth = extents[product.column]

        # What the cost model plans for. A batch that is usually 1 may well be larger.
        self.usual_height = typical(self.height)
        if isinstance(self.height, Index):
            self.usual_height = int(
                min(max(self.usual_height, _FEWEST_OPEN_ROWS), bounds(self.height)[1])
            )
        self.usual_breadth, self.usual_depth = max(typical(self.breadth), 1), typical(product.depth)

        self.shape = self._shape()
        self.config = self._choose_config()
        self.rows = Tiling.evenly(self.height, self.config.tile.rows)
        self.columns = Tiling.by_size(self.breadth, self.config.tile.vectors * self.lanes)
        block_depth = self.config.block_depth if self.config.block_tiles else None
        most_panels = bounds(self.columns.count)[1] if block_depth else 1
        self.block_panels = int(min(self.config.block_panels, most_panels))

        is_in_place = self._reads_in_place()
        self.zeros = None
        if product.padding and not self.nest.loads(product.padding[1].array):
            pad = product.padding[0]
            self.zeros = workspace.padding(product.depths[-1], pad.value, pad.source.dtype)
        self.depth_runs = self._depth_runs(is_in_place)
        *self.taps, self.length = (
            math.prod(product.depths[axis] for axis in run) for run in self.depth_runs
        )
        self.blocks = None
        if block_depth:
            is_long = not proves(product.depth, LONGEST_SUM)
            most = min(block_depth, 2 * _PIECE_STEPS) if is_long else block_depth
            self.blocks = DepthBlocks(math.prod(self.taps), self.length, most)
        self.panels = None if is_in_place or self._packs_in_jobs() else self._make_panels()
        self.own_panel = None if is_in_place else self._reserve_own_panel()

    def _flat_row_axes(self) -> list[int]:
        rows = [axis for axis in self.product.rows if self.extents[axis] != 1]
        if typical(self.product.depth) >= _DEPTH_FOR_FLAT_ROWS or not rows:
            return rows
        return self._even_row_axes()

    def _even_row_axes(self) -> list[int]:
        """The last row axes, along which the left operand's rows are evenly spaced."""
        rows = [n if axis in self.product.rows else 1 for axis, n in enumerate(self.extents)]
        return (merged_axes([self.left], self.stage.symbols, rows) or [[]])[-1]

    def _shape(self) -> MatmulShape:
        left, depth = self.left.array, max(self.usual_depth, 1)
        outer = [self.extents[axis] for axis in self.outer_axes]
        row_bytes = min(
            depth * left.dtype.itemsize, left.typical_bytes // max(typical(self.height), 1)
        )
        element = FLOAT32 if self._widens_panels() else self.right.array.dtype
        may_block = is_float_sum(self.stage) and not self.is_private
        return MatmulShape(
            max(typical(math.prod(outer)), 1),
            self.usual_height,
            self.usual_breadth,
            depth,
            self.lanes,
            max(row_bytes, 1),
            element.itemsize,
            has_open_rows=is_open(self.height),
            is_row_major=self._is_row_major(),
            may_block=may_block,
            may_share_depth=may_block and not any(map(is_open, self.extents)),
        )

    def _choose_config(self) -> MatmulConfig:
        knobs = partial(matmul_knobs, self.workspace.target, self.product, self.extents, self.shape)
        return self.workspace.chooser.choose(self._default_config(), knobs)

    def _default_config(self) -> MatmulConfig:
        return default_config(self.workspace.target, self.shape, needs_blocks=self._widens_panels())

    def _is_row_major(self) -> bool:
        is_contiguous = strides_along([self.right], self.stage.symbols[self.product.column]) == [1]
        return self.nest.loads(self.right.array) and is_contiguous and not self.is_right_constant

    def _reads_in_place(self) -> bool:
        """Whether the right operand is better read where it lies than packed as panels."""
        is_narrow = proves(self.breadth, 4 * self._panel_width)
        is_near = proves(self.rows.count, 2) or self.is_private or self.block_panels > 1
        return self.shape.is_row_major and (is_narrow or is_near)

    def _packs_in_jobs(self) -> bool:
        """Whether a panel has so few users that each job had better pack it, in its own cache."""
        tiles = self.config.block_tiles
        is_bounded = self.blocks or proves(self.product.depth, LONGEST_SUM)
        if self.is_right_constant or not tiles or not is_bounded or not self.shape.may_block:
            return False
        is_one_matrix = all(self.extents[a] == 1 for a in self.outer_axes if a in self.product.rows)
        is_large = self.shape.right_bytes > self.workspace.target.cache_bytes(2) // 2
        return is_one_matrix and is_large and typical(self.rows.count) <= tiles

    @property
    def _panel_width(self) -> int:
        return self.config.tile.panel * self.lanes

    def _make_panels(self) -> Panels:
        arguments = self.product, self.right, self.extents, self._panel_width, self.is_private
        return Panels(self.workspace, *arguments)

    def _widens_panels(self) -> bool:
        """Whether so many rows share constant half floats that a job had better widen them once."""
        right = self.product.right.array.dtype
        is_half = carrier(right) != right and self.stage.outputs[0].dtype == FLOAT32
        is_tall = self.usual_height >= _FEWEST_OPEN_ROWS and not self.is_private
        return is_half and is_tall and self.is_right_constant

    def _reserve_own_panel(self) -> OwnPanel | None:
        if self.panels and not (self.config.block_tiles and self._widens_panels()):
            return None
        steps = self.blocks.most_steps if self.blocks else int(bounds(self.product.depth)[1])
        shape = (self.config.tile.panels, steps, self._panel_width)
        return OwnPanel(self.workspace, self.product, self.panels, shape)

    def _depth_runs(self, is_in_place: bool) -> list[list[int]]:
        depths = self.product.depths
        if self.zeros:
            return [[axis] for axis in range(len(depths))]
        reads = [self.left, self.right] if is_in_place else [self.left]
        return merged_axes(reads, self.stage.inner, depths) or [[]]

    def _row(self, leading: Sequence[Idx], number: Idx) -> Position:
        runs = [*([axis] for axis in self.outer_axes), self.row_axes]
        return unmerged(runs, self.extents, [*leading, number])

    def _rows(self, leading: Sequence[Idx], first: Idx, count: Idx) -> list[Position]:
        return [self._row(leading, i) for i in self.rows.positions(first, count)]

    def _points(self, thread: CpuThread, tile: Tile) -> list[Position]:
        """The index of each vector of the tile's sums, row by row."""
        axis, vectors = self.product.column, thread.vectors(tile.column, tile.width, self.lanes)
        rows = tile.shifted_rows
        return [replaced(row, axis, row[axis] + along) for row in rows for along, _ in vectors]

    def _widths(self, thread: CpuThread, tile: Tile) -> list[int]:
        return [lanes for _, lanes in thread.vectors(0, tile.width, self.lanes)] * len(tile.rows)

    def _emit_tile(self, thread: CpuThread, tile: Tile, streams: Sequence[Stream]) -> None:
        points, length = self._points(thread, tile), self.length
        ahead = len(tile.rows) if self.usual_depth < _DEPTH_OF_A_FETCH else 0
        for down in self.row_axes[-1:]:
            thread.prefetch_ends(self.nest, [replaced(p, down, p[down] + ahead) for p in points])

        is_long = is_float_sum(self.stage) and not proves(self.product.depth, LONGEST_SUM)
        is_cut = is_long and not proves(length, _PIECE_STEPS)
        piece = _PIECE_STEPS if is_cut else length
        counts = [*self.taps, ceil_div(length, _PIECE_STEPS) if is_cut else 1]

        def add_piece(position: Position, sums: list[Number]) -> list[Number]:
            *tap, part = position
            shares = [each.within(position, counts) for each in streams]
            run = partial(self._add_run, thread, tile, tap, shares, sums)
            if not is_cut:
                return run(0, length)
            if isinstance(length, Index):
                return run(part * piece, opaque(least(length - part * piece, piece)))
            whole, rest = divmod(length, piece)
            return choose_all(
                less(part, whole),
                lambda: run(narrowed(part, whole) * piece, piece),
                lambda: run(whole * piece, rest),
            )

        pairs = zip(points, self._widths(thread, tile), strict=True)
        starts = [self.sums.start(thread, *pair)[0] for pair in pairs]
        terms = int(min(bounds(piece)[1], LONGEST_SUM))
        add_up = partial(fold_reduction, self.stage, counts, starts, add_piece, terms)
        for point, total in zip(points, self.sums.added_up(thread, add_up), strict=True):
            self.sums.finish(thread, point, [total])

    def _sum_block(
        self, thread: CpuThread, tile: Tile, steps: Steps, streams: Sequence[Stream]
    ) -> list[Number]:
        def add_tap(i: Idx, sums: list[Number]) -> list[Number]:
            tap = delinearize(narrowed(steps.first_tap + i, math.prod(self.taps)), self.taps)
            shares = [each.within([i], [steps.taps]) for each in streams]
            return self._add_run(thread, tile, tap, shares, sums, steps.first, steps.length)

        dtype = self.stage.outputs[0].dtype
        return fold(
            steps.taps, [constant(0, dtype, n) for n in self._widths(thread, tile)], add_tap
        )

    def _add_run(
        self,
        thread: CpuThread,
        tile: Tile,
        tap: Sequence[Idx],
        streams: Sequence[Stream],
        sums: list[Number],
        first: Idx,
        count: Idx,
    ) -> list[Number]:
        """Adds `count` steps of one run of the depth to the tile's sums."""
        points = self._points(thread, tile)
        rows = tile.shifted_rows

        def inner(k: Idx) -> Position:
            return unmerged(self.depth_runs, self.product.depths, [*tap, k])

        by_pointer = self.zeros or self._has_open_runs()
        lefts = [self._left_run(thread, row, inner(0)) for row in rows if by_pointer]

        def step(number: Idx, sums: list[Number]) -> list[Number]:
            k = first + number
            rights = self._panel_row(thread, tile, linearize([*tap, k], [*self.taps, self.length]))
            following: list[Number] = []
            for place, (point, partial_sum) in enumerate(zip(points, sums, strict=True)):
                i, j = divmod(place, len(points) // len(rows))
                loaded: dict[Read, Callable[[], Number]] = {}
                if rights:
                    loaded[self.product.right] = rights[j]
                if lefts:
                    loaded[self.product.left] = partial(lefts[i].load_once, k)
                following += thread.step(self.stage, point, inner(k), [partial_sum], loaded)
            return following

        return unrolled_fold(count, sums, step, streams)

    def _panel_row(self, thread: CpuThread, tile: Tile, step: Idx) -> list[Callable[[], Number]]:
        """A function for each vector of the right operand at `step`, which emits its load."""
        if not tile.panel or not (panels := self.own_panel or self.panels):
            return []
        places = (
            divmod(along, panels.width) for along, _ in thread.vectors(0, tile.width, self.lanes)
        )
        offsets = (panel * panels.size + step * panels.width + within for panel, within in places)
        return [partial(tile.panel.load_once, offset) for offset in offsets]

    def _has_open_runs(self) -> bool:
        """Whether the rows are open and contiguous, so that each row's address is found once."""
        last = [self.stage.inner[axis] for axis in self.depth_runs[-1][-1:]]
        is_contiguous = any(strides_along([self.left], symbol) == [1] for symbol in last)
        return isinstance(self.height, Index) and is_contiguous and self.nest.loads(self.left.array)

    def _left_run(self, thread: CpuThread, index: Position, inner: Position) -> Pointer:
        if self.zeros:
            return self._padded_row(thread, index, inner)
        read = self.left.at(self.stage.bind_step(index, inner))
        memory = thread.memory(read.array)
        return memory.pointer + memory.offset(read.index)

    def _padded_row(self, thread: CpuThread, index: Position, inner: Position) -> Pointer:
        assert self.product.padding and self.zeros
        pad, read = self.product.padding
        read = read.at(self.stage.bind_step(index, inner))
        offset = linearize(pad.source_index(read.index), pad.source.shape)
        start = thread.pointers[without_reshapes(pad.source)] + offset
        return start.or_else(thread.is_inside(pad, read.index), thread.pointers[self.zeros])
