"""Products with constant weights by Winograd's inner product, for cores with separate adders.

`(a0 + b1) * (a1 + b0)` is `a0 * b0 + a1 * b1`, plus `a0 * a1`, which is the same in every column,
and `b0 * b1`, which is the same in every row. So two additions can replace a multiply-add, and the
adders, which a product leaves idle, take over a third of its work.

The weights stay in the usual panels, which other plans and kernels may share. A job scales a block
of a panel into its L1 cache, and passes its rows over that.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from baton.ir.index import bounds, greatest, least, typical
from baton.passes.codegen.cpu.assembly import accumulate
from baton.passes.codegen.cpu.few_rows import or_few_rows
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.panels import Panels
from baton.passes.codegen.cpu.single_row import may_be_one_row
from baton.passes.codegen.cpu.streams import Stream
from baton.passes.codegen.cpu.tiling import Shares, Tiling, narrowed, opaque
from baton.passes.codegen.cpu.winograd_layers import TILE_ROWS, Layer
from baton.passes.codegen.cpu.winograd_rows import SIGNS, ScaledRows
from baton.passes.codegen.cpu.winograd_scales import Scales, inverse
from baton.passes.codegen.emit import Idx, Number, ceil_div, constant, fold, less, loop, when
from baton.passes.codegen.emit.numbers import FLOAT32, INT32
from baton.passes.codegen.kernels.axes import replaced
from baton.passes.codegen.kernels.halves import widen
from baton.passes.codegen.kernels.lanes import reduce_lanes
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.stages import Array
from baton.passes.codegen.kernels.statements import Position

_ROUND = len(SIGNS)
_JOBS_OF_A_THREAD, _FEWEST_BLOCK_TILES = 4, 6


class WinogradMatmul:
    """The template's config, constants, memory and launches."""

    def __init__(self, workspace: CpuWorkspace, nest: Nest, layer: Layer) -> None:
        self.workspace, self.nest, self.layer, product = workspace, nest, layer, layer.product
        self.config = config = layer.choose_config()
        self.panels = Panels(
            workspace, product, layer.weights, product.stage.shape, layer.width, is_private=False
        )
        self.panel_count = ceil_div(layer.columns, layer.width)
        self.depth_blocks = ceil_div(product.depth, config.block_depth)

        self.tiles = opaque(tiles := ceil_div(layer.rows, TILE_ROWS))
        most = int(min(config.block_tiles, bounds(self.tiles)[1]))
        self.blocks = Shares(self.tiles, self._count_blocks(workspace.threads.index), most)

        steps, columns = self.depth_blocks * config.block_depth, self.panel_count * layer.width
        prepare = self._prepare
        step_scales = prepare(steps, FLOAT32, lambda scales: scales.steps)
        self.step_factors = prepare(steps, FLOAT32, lambda scales: inverse(scales.steps))
        self.column_scales = prepare(columns, FLOAT32, lambda scales: scales.columns)
        self.column_factors = prepare(columns, FLOAT32, lambda scales: inverse(scales.columns))
        gaps = prepare(1, INT32, lambda scales: np.array([scales.gaps]))
        held = (most if config.is_fused else tiles) * TILE_ROWS
        self.rows = ScaledRows(
            workspace,
            product,
            step_scales,
            gaps,
            config.block_depth,
            held,
            is_private=config.is_fused,
        )

        def scratch(rows: int) -> Array:
            return workspace.reserve(Array((rows, layer.width), FLOAT32), is_private=True)

        self.weights, self.starts = scratch(config.block_depth), scratch(1)
        self.paired_sums, self.direct_sums = scratch(most * TILE_ROWS), scratch(most * TILE_ROWS)
        self.zeros = workspace.padding(TILE_ROWS * layer.width, 0, FLOAT32)

    def launches(self) -> list[CpuLaunch]:
        launches = self._paired_launches()
        if may_be_one_row(self.workspace, self.panels):
            return or_few_rows(self.workspace, self.nest, self.panels, launches)
        return launches

    def _count_blocks(self, threads: Idx) -> Idx:
        """How many blocks of rows to make: the fewest that give every thread its share.

        Each block scales the weights again.
        """
        fewest = ceil_div(self.tiles, self.config.block_tiles)
        if self.config.is_fused:
            wanted = (fewest + threads - 1) // threads * threads
        else:
            wanted = ceil_div(_JOBS_OF_A_THREAD * (threads - 1), self.panel_count)
        return opaque(greatest(fewest, least(wanted, self.tiles // _FEWEST_BLOCK_TILES)))

    def _prepare(self, size: int, dtype: np.dtype, pick: Callable[[Scales], np.ndarray]) -> Array:
        """A constant that comes from the weights' scales, and is filled up with zeros."""

        def compute(data: np.ndarray) -> np.ndarray:
            scales = self.layer.scales(data)
            assert scales
            values = pick(scales).astype(dtype)
            return np.pad(values, (0, size - len(values)))

        source, stage = self.layer.weights.array, self.layer.product.stage
        return self.workspace.prepare((size,), dtype, source, compute, stage)

    def _paired_launches(self) -> list[CpuLaunch]:
        layer, blocks, configs = self.layer, self.blocks, [self.config]

        def scale_rows(thread: CpuThread, first: Idx, count: Idx, slot: Idx) -> None:
            with loop(count) as i:
                # The last tile is filled up with repeats of the last row.
                row = narrowed(least(first + i, layer.rows - 1), layer.rows)
                self.rows.fill(thread, layer.index(row), slot + i)

        def fused(thread: CpuThread, _origin: Position, job: Idx) -> None:
            for first, tiles in blocks.at(job):
                scale_rows(thread, first * TILE_ROWS, tiles * TILE_ROWS, 0)
                with loop(self.panel_count) as panel:
                    _Box(self, thread, first * TILE_ROWS, tiles, 0, panel * layer.width).emit()

        def scaling(thread: CpuThread, _origin: Position, job: Idx) -> None:
            scale_rows(thread, job * TILE_ROWS, TILE_ROWS, job * TILE_ROWS)

        def by_panel(thread: CpuThread, _origin: Position, job: Idx) -> None:
            block, panel = divmod(job, self.panel_count)
            for first, tiles in blocks.at(block):
                top = first * TILE_ROWS
                _Box(self, thread, top, tiles, top, panel * layer.width).emit()

        name = f"winograd matmul {TILE_ROWS}x{layer.width}"
        tile_vectors = TILE_ROWS * layer.product.depth / layer.lanes
        work = min(blocks.largest, max(typical(self.tiles), 1)) * tile_vectors * layer.width / 3
        if self.config.is_fused:
            return [CpuLaunch(name, blocks.count, work * self.panel_count, fused, configs=configs)]
        return [
            CpuLaunch("scaling", self.tiles, 9 * tile_vectors, scaling),
            CpuLaunch(name, blocks.count * self.panel_count, work, by_panel, configs=configs),
        ]


@dataclass(frozen=True)
class _Box:
    """Emits `tiles` tiles from the row `first` on, down the panel that starts at `column`.

    Their scaled rows start at `slot`.
    """

    plan: WinogradMatmul
    thread: CpuThread
    first: Idx
    tiles: Idx
    slot: Idx
    column: Idx

    @property
    def _vectors(self) -> list[Idx]:
        layer = self.plan.layer
        return [along for along, _ in self.thread.vectors(0, layer.width, layer.lanes)]

    def emit(self) -> None:
        plan, thread, layer = self.plan, self.thread, self.plan.layer
        panel = plan.panels.start(thread, (), layer.index(0), self.column)
        depth = plan.config.block_depth
        with loop(plan.depth_blocks) as block:
            steps = least(layer.product.depth - block * depth, depth)
            rounds = opaque(ceil_div(steps, _ROUND), low=1)
            self._scale_weights(panel, block * depth, rounds)
            following = panel + (block + 1) * depth * layer.width
            is_last = less(plan.depth_blocks - 2, block)
            with loop(self.tiles) as tile:
                with when(is_last):
                    thread.prefetch_ends(plan.nest, self._points((tile + 1) * TILE_ROWS))
                ahead = Stream(following, rounds * _ROUND * layer.width, (tile,), (self.tiles,))
                self._tile(tile * TILE_ROWS, block, rounds, ahead)
                with when(is_last):
                    self._finish(tile * TILE_ROWS)

    def _scale_weights(self, panel: Pointer, first: Idx, rounds: Idx) -> None:
        """Copies a block of the panel. The sums start from minus the products within its pairs."""
        plan, thread, layer = self.plan, self.thread, self.plan.layer
        depth, vectors = layer.product.depth, self._vectors
        factors = [thread.pointers[plan.column_factors].load(self.column + j) for j in vectors]

        def copy_step(step: Idx) -> list[Number]:
            # Past the end, a step's factor is 0.
            source = least(first + step, depth - 1) if depth % _ROUND else first + step
            own, row = thread.pointers[plan.step_factors].load(first + step), []
            for j, factor in zip(vectors, factors, strict=True):
                stored = panel.load(source * layer.width + j)
                row.append(
                    widen(stored, panel.dtype, thread.machine.converts_halves) * factor * own
                )
                thread.memory(plan.weights).store((step, j), row[-1])
            return row

        def copy_round(number: Idx, starts: list[Number]) -> list[Number]:
            rows = [copy_step(number * _ROUND + k) for k in range(_ROUND)]
            for k, sign in enumerate(SIGNS):
                if sign:
                    firsts = rows[k] if sign < 0 else map(Number.__neg__, rows[k])
                    starts = list(map(thread.machine.multiply_add, firsts, rows[k + 1], starts))
            return starts

        zeros = [constant(0, FLOAT32, layer.lanes)] * len(vectors)
        for j, start in zip(vectors, fold(rounds, zeros, copy_round), strict=True):
            thread.pointers[plan.starts].store(j, start)

    def _tile(self, top: Idx, block: Idx, rounds: Idx, ahead: Stream) -> None:
        """Adds a block of the depth to a tile's sums, in each way that one of its rows needs."""
        plan, thread, layer = self.plan, self.thread, self.plan.layer
        left, right = plan.rows.start(thread, block, self.slot + top), thread.pointers[plan.weights]
        places = [(i, j) for i in range(TILE_ROWS) for j in self._vectors]

        def a(i: int, step: Idx) -> Number:
            return left.load_once(i * plan.config.block_depth + step)

        def b(j: Idx, step: Idx) -> Number:
            return right.load_once(step * layer.width + j)

        def direct(k: Idx, sums: list[Number]) -> list[Number]:
            pairs = zip(places, sums, strict=True)
            return [accumulate(a(i, k), b(j, k), total) for (i, j), total in pairs]

        def paired(k: Idx, sign: int, sums: list[Number]) -> list[Number]:
            join = Number.__add__ if sign > 0 else Number.__sub__
            return [
                accumulate(join(b(j, k + 1), a(i, k)), join(a(i, k + 1), b(j, k)), total)
                for (i, j), total in zip(places, sums, strict=True)
            ]

        def one_round(number: Idx, sums: list[Number]) -> list[Number]:
            ahead.within([number], [rounds]).fetch_share()
            for k, sign in enumerate(SIGNS):
                if sign:
                    sums = paired(number * _ROUND + k, sign, sums)
                elif not SIGNS[k - 1]:  # or else it is the second of a pair
                    sums = direct(number * _ROUND + k, sums)
            return sums

        def add_to(array: Array, sums: Sequence[Number]) -> None:
            start = thread.pointers[array] + top * layer.width
            earlier = start.or_else(less(0, block), thread.pointers[plan.zeros])
            for (i, j), total in zip(places, sums, strict=True):
                start.store(i * layer.width + j, earlier.load(i * layer.width + j) + total)

        flags = thread.pointers[plan.rows.is_direct].load(self.slot + top + thread.lane(TILE_ROWS))
        with when(~reduce_lanes("and", flags)):
            starts = [thread.pointers[plan.starts].load_once(j) for _, j in places]
            add_to(plan.paired_sums, fold(rounds, starts, one_round))
        with when(reduce_lanes("or", flags)):
            zeros = [constant(0, FLOAT32, layer.lanes)] * len(places)
            add_to(plan.direct_sums, fold(rounds * _ROUND, zeros, direct))

    def _points(self, top: Idx) -> list[Position]:
        layer = self.plan.layer
        rows = (layer.index(self.first + top + i) for i in range(TILE_ROWS))
        axis = layer.product.column
        return [replaced(row, axis, self.column + j) for row in rows for j in self._vectors]

    def _finish(self, top: Idx) -> None:
        plan, thread, layer = self.plan, self.thread, self.plan.layer
        # The steps of a long epilogue wait for each other, unless several vectors take turns.
        size = max(math.gcd(layer.columns, layer.width), layer.lanes)
        vectors, first = Tiling.by_size(layer.columns, size), self.column // size
        count = opaque(least(vectors.count - first, layer.width // size), low=1)
        with loop(opaque(least(layer.rows - self.first - top, TILE_ROWS))) as i:
            index = layer.index(narrowed(self.first + top + i, layer.rows))
            is_direct, excess, scale = (
                thread.pointers[each].load(self.slot + top + i)
                for each in (plan.rows.is_direct, plan.rows.excess, plan.rows.scale)
            )
            direct, paired = thread.pointers[plan.direct_sums], thread.pointers[plan.paired_sums]
            sums = direct.or_else(is_direct, paired) + (top + i) * layer.width
            with loop(count) as vector:
                for start, lanes in vectors.at(first + vector):
                    lane = thread.lane(lanes)
                    factor = thread.pointers[plan.column_scales].load(start + lane) * scale
                    total = (sums.load(vector * size + lane) - excess) * factor
                    point = replaced(index, layer.product.column, start + lane)
                    thread.finish(plan.nest, point, [total])
