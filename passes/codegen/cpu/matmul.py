"""Matrix products and direct convolutions, as register tiles of multiply-adds.

The right operand is read from panels. The left one is read where it lies, one element at a time,
so its layout hardly matters. A convolution's rows are its output pixels.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from baton.ir.index import (
    Index,
    bounds,
    clamp,
    greatest,
    least,
    proves,
    stride_along,
    symbols_of,
    typical,
)
from baton.passes.codegen.cpu.accumulators import Accumulators
from baton.passes.codegen.cpu.knobs import matmul_knobs
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace, shifted
from baton.passes.codegen.cpu.panels import Panels, is_packable
from baton.passes.codegen.cpu.registers import RegisterTile, choose_tile, tile_cycles
from baton.passes.codegen.cpu.single_row import single_row
from baton.passes.codegen.cpu.streams import Stream, unrolled_fold
from baton.passes.codegen.cpu.tiling import Tiling, narrowed, opaque
from baton.passes.codegen.emit import (
    Idx,
    Number,
    ceil_div,
    choose_all,
    delinearize,
    less,
    linearize,
    loop,
)
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.emit.scope import remembered
from baton.passes.codegen.kernels import halves
from baton.passes.codegen.kernels.axes import merged_axes, replaced, strides_along, unmerged
from baton.passes.codegen.kernels.placement import Nest, through_moves, without_reshapes
from baton.passes.codegen.kernels.pointers import Pointer, carrier
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Array, Read
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_reduction, is_float_sum
from baton.passes.linalg.axes import LONGEST_SUM

# Under this depth, computing each row's pixel address costs too much beside the products.
_DEPTH_FOR_FLAT_ROWS = 256

# Under this many channels, it is cheaper to store the padding than to test for it at each tap.
_CHANNELS_FOR_TESTS = 16

# A shallower tile ends before a prefetch arrives, so it prefetches for the next tile down.
_DEPTH_OF_A_FETCH = 128

# A panel is worth fetching only if this many tiles use it.
_FEWEST_BLOCK_TILES = 16

# A long sum goes by pieces of this depth, after each of which the tile's sums leave the registers.
_PIECE_STEPS = 512

_FEWEST_OPEN_ROWS = 24


@dataclass(frozen=True)
class MatmulConfig:
    """The register tile, and the size of a job: `block_tiles` tiles down one panel, or one row of
    tiles if that is None."""

    tile: RegisterTile
    block_tiles: int | None


@dataclass(frozen=True)
class Tile:
    """One register tile of the result. `rows` has each row's index, relative to `origin`."""

    origin: Position
    rows: Sequence[Position]
    column: Idx
    width: Idx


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


class Matmul:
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
        self.sums = Accumulators(nest)
        self.left = through_moves(product.left, self._is_loaded)
        self.right = through_moves(product.right, self._is_loaded)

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

        vectors = ceil_div(self.usual_breadth, self.lanes)
        knobs = partial(
            matmul_knobs, workspace.target, product, extents, self.usual_height, vectors
        )
        self.config = workspace.chooser.choose(self._default_config(), knobs)
        self.rows = Tiling.evenly(self.height, self.config.tile.rows)
        self.columns = Tiling.by_size(self.breadth, self.config.tile.vectors * self.lanes)

        self.panels = self._make_panels()
        self.widened = self._reserve_widened()
        self.zeros = None
        if product.padding and not self._is_loaded(product.padding[1].array):
            pad = product.padding[0]
            self.zeros = workspace.padding(product.depths[-1], pad.value, pad.source.dtype)
        self.depth_runs = self._depth_runs()
        multiplying = self._or_one_row() if self._may_be_one_row() else [self._multiply()]
        self.launches = [*(self.panels.launches if self.panels else ()), *multiplying]

    def _is_loaded(self, array: Array) -> bool:
        return any(read.array is array for read in self.nest.reads)

    def _may_be_one_row(self) -> bool:
        """Whether a layer's open rows may well be just one, as in each step of a decoder."""
        if self.workspace.kernel.is_strided or proves(2, self._all_rows):
            return False
        is_layer = len(self.product.depths) == 1 and self.panels and self.panels.is_constant
        is_open = self.rows.end is not None and self.rows.largest > 1 and not self.is_private
        is_one_matrix = all(self.extents[axis] == 1 for axis in self.product.batch)
        return bool(is_layer) and is_open and is_one_matrix

    @property
    def _all_rows(self) -> Idx:
        return math.prod(self.extents[axis] for axis in self.product.rows)

    def _or_one_row(self) -> list[CpuLaunch]:
        assert self.panels
        has_more, tiled = opaque(clamp(self._all_rows - 1, 0, 1)), self._multiply()
        has_one = opaque(least(self._all_rows, 1) - has_more)
        alone = single_row(self.workspace, self.nest, self.panels, has_one)
        return [replace(tiled, jobs=tiled.jobs * has_more), alone]

    def _flat_row_axes(self) -> list[int]:
        rows = [axis for axis in self.product.rows if self.extents[axis] != 1]
        if typical(self.product.depth) >= _DEPTH_FOR_FLAT_ROWS or not rows:
            return rows
        return self._even_row_axes()

    def _even_row_axes(self) -> list[int]:
        """The last row axes, along which the left operand's rows are evenly spaced."""
        rows = [n if axis in self.product.rows else 1 for axis, n in enumerate(self.extents)]
        return (merged_axes([self.left], self.stage.symbols, rows) or [[]])[-1]

    def _default_config(self) -> MatmulConfig:
        target, height, depth = self.workspace.target, self.usual_height, max(self.usual_depth, 1)
        tile = choose_tile(target, height, self.usual_breadth, self.lanes)
        tiles, room = ceil_div(height, tile.rows), target.cache_bytes(2) // 2
        is_small = depth * self.usual_breadth * self.right.array.dtype.itemsize <= room
        if is_small and tiles >= 8 and not self._widens_panels():
            return MatmulConfig(tile, None)
        # The left operand's block should stay in the cache while the panels pass.
        left_bytes = min(
            height * depth * self.left.array.dtype.itemsize, self.left.array.typical_bytes
        )
        if isinstance(self.height, Index):
            row_bytes = max(left_bytes // max(typical(self.height), 1), 1)
            return MatmulConfig(
                tile, max(room * 3 // 2 // row_bytes // tile.rows, _FEWEST_BLOCK_TILES)
            )
        blocks = max(ceil_div(left_bytes, room * 3 // 2), 1)
        return MatmulConfig(tile, max(ceil_div(tiles, blocks), min(tiles, _FEWEST_BLOCK_TILES)))

    def _make_panels(self) -> Panels | None:
        """The right operand packed as panels, or None if it is better read in place."""
        width, column = self.config.tile.panel * self.lanes, self.product.column
        is_contiguous = strides_along([self.right], self.stage.symbols[column]) == [1]
        is_near = proves(self.rows.count, 2) or self.is_private or proves(self.breadth, 4 * width)
        is_fine = self._is_loaded(self.right.array) and is_contiguous and is_near
        if is_fine and not is_packable(self.product, self.right, self.extents):
            return None
        return Panels(
            self.workspace, self.product, self.right, self.extents, width, self.is_private
        )

    def _widens_panels(self) -> bool:
        """Whether so many rows share constant half floats that a job had better widen them once."""
        right = self.product.right.array.dtype
        is_half = carrier(right) != right and self.stage.outputs[0].dtype == FLOAT32
        is_tall = self.usual_height >= _FEWEST_OPEN_ROWS and not self.is_private
        return is_half and is_tall and is_packable(self.product, self.right, self.extents)

    def _reserve_widened(self) -> Array | None:
        if not (self.panels and self.config.block_tiles and self._widens_panels()):
            return None
        array = Array((self.config.tile.panels * self.panels.size,), FLOAT32)
        return self.workspace.reserve(array, is_private=True)

    def _widen(self, thread: CpuThread, start: Position, column: Idx, width: int) -> None:
        assert self.panels and self.widened
        source = self.panels.start(thread, (), start, column)
        with loop(ceil_div(width, self.panels.width) * self.panels.size // self.lanes) as i:
            place = i * self.lanes + thread.lane(self.lanes)
            vector = halves.widen(source.load(place), source.dtype, thread.machine.converts_halves)
            thread.pointers[self.widened].store(place, vector)

    def _depth_runs(self) -> list[list[int]]:
        depths = self.product.depths
        if self.zeros:
            return [[axis] for axis in range(len(depths))]
        reads = [self.left] if self.panels else [self.left, self.right]
        return merged_axes(reads, self.stage.inner, depths) or [[]]

    def _multiply(self) -> CpuLaunch:
        outer = [self.extents[axis] for axis in self.outer_axes]
        tiles, most = self.rows.count, self.config.block_tiles or 1
        blocks = opaque(ceil_div(tiles, most))
        split = [blocks, self.columns.count] if self.config.block_tiles else [tiles]
        # Blocks differ by one tile at most, and the larger ones come first.
        size, larger = map(opaque, divmod(tiles, greatest(blocks, 1)))

        def by_panel(thread: CpuThread, origin: Position, job: Idx) -> None:
            *leading, block, panel = delinearize(job, [*outer, *split])
            step, longer = (size, blocks) if larger == 0 else (size + 1, larger)
            first, stop = (i * step - greatest(i - longer, 0) for i in (block, block + 1))
            for column, width in self.columns.at(panel):
                if self.widened:
                    self._widen(thread, self._rows(leading, 0, 1)[0], column, width)
                with loop(stop, start=first) as number:
                    for row, height in self.rows.at(number):
                        tile = Tile(origin, self._rows(leading, row, height), column, width)
                        ahead = self._next_panels(thread, tile, number - first, size)
                        self._emit_tile(thread, tile, ahead)

        def by_row(thread: CpuThread, origin: Position, job: Idx) -> None:
            *leading, number = delinearize(job, [*outer, *split])
            for row, height in self.rows.at(number):
                for column, width in self.columns.each():
                    tile = Tile(origin, self._rows(leading, row, height), column, width)
                    self._emit_tile(thread, tile, self._next_rows(thread, tile))

        cycles = tile_cycles(
            self.config.tile, self.usual_height, ceil_div(self.usual_breadth, self.lanes)
        )
        work = cycles * (self.usual_depth + 4) / max(typical(math.prod(split)), 1)
        name = f"matmul {self.rows.largest}x{self.columns.largest}"
        emit = by_panel if self.config.block_tiles else by_row
        return CpuLaunch(name, math.prod([*outer, *split]), work, emit, configs=[self.config])

    def _rows(self, leading: Sequence[Idx], first: Idx, count: Idx) -> list[Position]:
        runs = [*([axis] for axis in self.outer_axes), self.row_axes]
        return [
            unmerged(runs, self.extents, [*leading, i]) for i in self.rows.positions(first, count)
        ]

    def _next_panels(self, thread: CpuThread, tile: Tile, number: Idx, count: Idx) -> list[Stream]:
        """The share of tile `number`, out of a block's `count`, in prefetching the next panels."""
        if not self.panels or proves(count, 1) or self.is_private:
            return []
        span = self.config.tile.panels * self.panels.size
        start = self.panels.start(thread, tile.origin, tile.rows[0], tile.column)
        return [Stream(start + span, span, (number,), (count,))]

    def _next_rows(self, thread: CpuThread, tile: Tile) -> list[Stream]:
        """The prefetch of the left operand's next rows, if it exceeds the L1 cache. The tiles of a
        row share it."""
        if (
            not self.row_axes
            or self.row_axes != self._even_row_axes()
            or not thread.is_far(self.left.array)
        ):
            return []
        (stride,) = strides_along([self.left], self.stage.symbols[self.row_axes[-1]])
        if not stride or not 0 < stride <= self.usual_depth:
            return []
        inner = dict.fromkeys(self.stage.inner, 0)
        first = self.left.at(self.stage.bind(shifted(tile.origin, tile.rows[0])) | inner)
        span, number = len(tile.rows) * stride, tile.column // self.columns.largest
        start = thread.pointers[first.array] + first.offset
        return [Stream(start + span, span, (number,), (self.columns.count,))]

    def _emit_tile(self, thread: CpuThread, tile: Tile, streams: Sequence[Stream]) -> None:
        axis, vectors = self.product.column, thread.vectors(tile.column, tile.width, self.lanes)
        rows = [shifted(tile.origin, index) for index in tile.rows]
        points = [replaced(row, axis, row[axis] + along) for row in rows for along, _ in vectors]
        *taps, length = (math.prod(self.product.depths[a] for a in run) for run in self.depth_runs)
        ahead = len(rows) if self.usual_depth < _DEPTH_OF_A_FETCH else 0
        for down in self.row_axes[-1:]:
            thread.prefetch_ends(self.nest, [replaced(p, down, p[down] + ahead) for p in points])

        is_long = is_float_sum(self.stage) and not proves(self.product.depth, LONGEST_SUM)
        is_cut = is_long and not proves(length, _PIECE_STEPS)
        piece = _PIECE_STEPS if is_cut else length
        counts = [*taps, ceil_div(length, _PIECE_STEPS) if is_cut else 1]

        def run_of_steps(position: Position, state: list[Number]) -> list[Number]:
            *tap, part = position

            def inner(k: Idx) -> Position:
                return unmerged(self.depth_runs, self.product.depths, [*tap, k])

            by_pointer = self.zeros or self._has_open_runs()
            lefts = [self._left_run(thread, row, inner(0)) for row in rows if by_pointer]

            def step(k: Idx, sums: list[Number]) -> list[Number]:
                rights = self._panel_row(thread, tile, linearize([*tap, k], [*taps, length]))
                following: list[Number] = []
                for number, (point, partial_sum) in enumerate(zip(points, sums, strict=True)):
                    i, j = divmod(number, len(vectors))
                    loaded: dict[Read, Callable[[], Number]] = {}
                    if rights:
                        loaded[self.product.right] = rights[j]
                    if lefts:
                        loaded[self.product.left] = partial(_load_once, lefts[i], k)
                    following += thread.step(self.stage, point, inner(k), [partial_sum], loaded)
                return following

            def run(first: Idx, count: Idx) -> list[Number]:
                shares = [each.within(position, counts) for each in streams]
                return unrolled_fold(count, state, lambda k, sums: step(first + k, sums), shares)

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

        widths = [lanes for _ in rows for _, lanes in vectors]
        starts = [self.sums.start(thread, *pair)[0] for pair in zip(points, widths, strict=True)]
        totals = fold_reduction(
            self.stage, counts, starts, run_of_steps, int(min(bounds(piece)[1], LONGEST_SUM))
        )
        for point, total in zip(points, totals, strict=True):
            self.sums.finish(thread, point, [total])

    def _panel_row(self, thread: CpuThread, tile: Tile, step: Idx) -> list[Callable[[], Number]]:
        """A function for each vector of the right operand at `step`, which emits its load."""
        if not (panels := self.panels):
            return []
        start = panels.start(thread, tile.origin, tile.rows[0], tile.column)
        start = thread.pointers[self.widened] if self.widened else start
        places = (
            divmod(along, panels.width) for along, _ in thread.vectors(0, tile.width, self.lanes)
        )
        offsets = (panel * panels.size + step * panels.width + within for panel, within in places)
        return [partial(_load_once, start, offset) for offset in offsets]

    def _has_open_runs(self) -> bool:
        """Whether the rows are open and contiguous. Their long addresses are then found once."""
        last = [self.stage.inner[axis] for axis in self.depth_runs[-1][-1:]]
        is_contiguous = any(strides_along([self.left], symbol) == [1] for symbol in last)
        return isinstance(self.height, Index) and is_contiguous and self._is_loaded(self.left.array)

    def _left_run(self, thread: CpuThread, index: Position, inner: Position) -> Pointer:
        if self.zeros:
            return self._padded_row(thread, index, inner)
        values = self.stage.bind(index) | dict(zip(self.stage.inner, inner, strict=True))
        read = self.left.at(values)
        memory = thread.memory(read.array)
        return memory.pointer + memory.offset(read.index)

    def _padded_row(self, thread: CpuThread, index: Position, inner: Position) -> Pointer:
        assert self.product.padding and self.zeros
        pad, read = self.product.padding
        read = read.at(self.stage.bind(index) | dict(zip(self.stage.inner, inner, strict=True)))
        offset = linearize(pad.source_index(read.index), pad.source.shape)
        start = thread.pointers[without_reshapes(pad.source)] + offset
        return start.or_else(thread.is_inside(pad, read.index), thread.pointers[self.zeros])


def _load_once(pointer: Pointer, offset: Idx) -> Number:
    return remembered(("load", pointer, offset), lambda: pointer.load(offset))
