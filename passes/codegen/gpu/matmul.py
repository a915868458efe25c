"""Matrix products and convolutions, as tiles in shared memory and sums in registers.

A convolution is an implicit product: its rows are the output pixels, and its depth runs over the
taps and the channels. Constant weights are stored in the order in which tiles want them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from baton.passes.codegen.emit import Idx, Number, ceil_div, delinearize
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.gpu.cores import Core, PlainCore, TensorCore, Tile
from baton.passes.codegen.gpu.elementwise import one_thread_each
from baton.passes.codegen.gpu.launch import GpuLaunch, GpuThread, GpuWorkspace, known
from baton.passes.codegen.gpu.machine import capability_of, processors_of
from baton.passes.codegen.gpu.tiles import accumulate, each_sum, matrix_of
from baton.passes.codegen.kernels.axes import strides_along
from baton.passes.codegen.kernels.nests import is_regular
from baton.passes.codegen.kernels.placement import Nest, through_moves
from baton.passes.codegen.kernels.product import Product, gather, match_product
from baton.passes.codegen.kernels.stages import Array, Generic, Read
from baton.passes.codegen.kernels.statements import Apply, Load, Position
from baton.passes.codegen.kernels.sums import fold_reduction

TILES = (
    Tile(128, 128, 256),
    Tile(128, 64, 128),
    Tile(64, 64, 128),
    Tile(64, 32, 128),
    Tile(32, 64, 128),
    Tile(16, 128, 128),
)

_FLOAT16 = np.dtype(np.float16)
_CONVERSIONS = ("arith.ext", "arith.trunc", "arith.sitofp", "arith.uitofp")

# Under these extents, most of any tile would be empty.
_SMALLEST = 8

# What a step of the depth costs in waiting for its loads, in the units of one loaded element.
_LATENCY = 150

# A part of a split depth has at least this many elements, or the second launch would not pay.
_SHORTEST_PART = 256


@dataclass(frozen=True)
class MatmulConfig:
    """A block's tile. With `splits` over 1, each block sums one part of the depth (split-K), and a
    second launch adds the parts."""

    tile: Tile
    splits: int = 1


def conversions(stage: Generic) -> dict[Read, list[Apply]] | None:
    """The casts applied to each factor before the product, or None if there are other ops."""
    body, last = stage.body, stage.combiner
    assert last
    if last.name == "arith.addi":
        last = next(s for s in map(body.statement_of, last.operands) if isinstance(s, Apply))
    found = {}
    for statement in map(body.statement_of, last.operands[:2]):
        chain: list[Apply] = []
        while isinstance(statement, Apply) and statement.name.startswith(_CONVERSIONS):
            chain.insert(0, statement)
            statement = body.statement_of(statement.operands[0])
        if not isinstance(statement, Load):
            return None
        found[Read(statement.array, statement.index)] = chain
    return found


def tiled_product(stage: Generic | None) -> Product | None:
    """The stage as a product, if tiles suit it."""
    product = match_product(stage) if stage and is_regular(stage) else None
    if not product or product.stage.outputs[0].dtype.itemsize < 4 or not conversions(product.stage):
        return None
    rows, columns = _extents(product)
    if min(columns, product.depth) < _SMALLEST:
        return None
    # A few rows times weights that lie along the depth is a reduction for each result.
    right = through_moves(product.right)
    is_along_depth = strides_along([right], product.stage.inner[-1]) == [1]
    return None if rows <= 2 and is_along_depth else product


def _extents(product: Product) -> tuple[int, int]:
    shape = known(product.stage.shape)
    return math.prod(shape[axis] for axis in product.rows), shape[product.column]


def choose_core(workspace: GpuWorkspace, stage: Generic, tile: Tile) -> Core:
    dtype, chains = stage.outputs[0].dtype, conversions(stage) or {}
    if dtype == FLOAT32 and capability_of(workspace.target) >= 80:
        are_plain = all(len(chain) <= 1 for chain in chains.values())
        dtypes = {read.array.dtype.name for read in chains}
        if are_plain and dtypes == {"float16"}:
            return TensorCore(tile, _FLOAT16)
        # tf32 holds any bfloat16 exactly.
        if workspace.tf32 or (are_plain and dtypes == {"bfloat16"}):
            return TensorCore(tile, FLOAT32)
    return PlainCore(tile, dtype)


def to_core(thread: GpuThread, core: Core, chain: Sequence[Apply], element: Number) -> Number:
    if core.dtype == _FLOAT16:
        return element
    return reduce(lambda value, cast: thread.machine.apply(cast, [value]), chain, element)


def usable_tiles(workspace: GpuWorkspace, product: Product) -> list[Tile]:
    """The tiles that fit the registers. Wide sums and scalar loads rule out the largest."""
    is_wide = product.stage.outputs[0].dtype.itemsize > 4
    is_heavy = is_wide or product.depths[-1] % 4 or not workspace.allows_vectors
    return [tile for tile in TILES if not is_heavy or tile.rows + tile.columns <= 128]


def default_matmul(workspace: GpuWorkspace, product: Product) -> MatmulConfig:
    """The cheapest config, by a model that counts each block's products and loads."""
    rows, columns = _extents(product)
    batch = math.prod(known(product.stage.shape)) // (rows * columns)

    def cost(config: MatmulConfig) -> float:
        tile, core = config.tile, choose_core(workspace, product.stage, config.tile)
        blocks = batch * ceil_div(rows, tile.rows) * ceil_div(columns, tile.columns) * config.splits
        products_per_load = 128 if isinstance(core, TensorCore) else 24
        step = tile.rows * tile.columns / products_per_load + tile.rows + tile.columns
        step = step * ceil_div(blocks, processors_of(workspace.target)) + _LATENCY
        return step * (product.depth / config.splits + (_SHORTEST_PART if config.splits > 1 else 0))

    def splits(tile: Tile) -> list[int]:
        steps = ceil_div(product.depth, choose_core(workspace, product.stage, tile).depth)
        return [n for n in range(1, max(product.depth // _SHORTEST_PART, 1) + 1) if steps % n == 0]

    tiles = usable_tiles(workspace, product)
    return min((MatmulConfig(tile, n) for tile in tiles for n in splits(tile)), key=cost)


class Matmul:
    def __init__(
        self, workspace: GpuWorkspace, nest: Nest, product: Product, config: MatmulConfig
    ) -> None:
        self.workspace, self.nest, self.product, self.config = workspace, nest, product, config
        self.stage, self.extents = product.stage, known(product.stage.shape)
        self.core = choose_core(workspace, self.stage, config.tile)
        self.shape = _extents(product)
        self.batch = [self.extents[axis] for axis in product.batch]
        self.steps = ceil_div(product.depth, self.core.depth)
        self.weights = self._prepare_weights()

        tile, (rows, columns) = config.tile, self.shape
        self.grid = [
            *self.batch,
            config.splits,
            ceil_div(rows, tile.rows),
            ceil_div(columns, tile.columns),
        ]
        name = f"matmul {self.core.name} {tile.rows}x{tile.columns}"
        self.launches = [
            GpuLaunch(name, math.prod(self.grid), tile.threads, self._emit, holds_tiles=True)
        ]
        self.parts = None
        if config.splits > 1:
            shape = (config.splits, *self.extents)
            self.parts = workspace.reserve(Array(shape, self.stage.outputs[0].dtype))
            size = math.prod(self.extents)
            self.launches.append(
                one_thread_each(f"sum of {config.splits}", size, 128, self._add_parts)
            )

    def _prepare_weights(self) -> Array | None:
        """A constant right operand, padded with zeros to whole tiles."""
        product, symbols, core = self.product, self.stage.symbols, self.core
        right = through_moves(product.right)
        if not right.array.is_constant or all(r.array is not right.array for r in self.nest.reads):
            return None
        columns = self.shape[1]
        padded = [self.steps * core.depth, ceil_div(columns, core.tile.columns) * core.tile.columns]
        axes = [*(symbols[a] for a in product.batch), *self.stage.inner, symbols[product.column]]
        shape = (*self.batch, *(padded[::-1] if core.is_depth_last else padded))

        def pack(data: np.ndarray) -> np.ndarray:
            packed = np.zeros(shape, data.dtype)
            by_depth = packed.swapaxes(-1, -2) if core.is_depth_last else packed
            matrices = gather(data, right, axes).reshape(*self.batch, product.depth, columns)
            by_depth[..., : product.depth, :columns] = matrices
            return packed

        return self.workspace.prepare(shape, right.array.dtype, right.array, pack)

    def _index(self, batch: Sequence[Idx], row: Idx, column: Idx) -> Position:
        product = self.product
        rows = delinearize(row, [self.extents[axis] for axis in product.rows])
        axes = (*product.batch, *product.rows, product.column)
        return tuple(along for _, along in sorted(zip(axes, (*batch, *rows, column), strict=True)))

    def _emit(self, thread: GpuThread) -> None:
        product, core, stage = self.product, self.core, self.stage
        *batch, split, down, across = delinearize(thread.block, self.grid)
        corner = down * core.tile.rows, across * core.tile.columns
        chains, allows_vectors = conversions(stage) or {}, self.workspace.allows_vectors

        def at(read: Read, row: Idx, column: Idx, k: Idx) -> Read:
            inner = dict(zip(stage.inner, delinearize(k, product.depths), strict=True))
            return read.at(stage.bind(self._index(batch, row, column)) | inner)

        def right_at(column: Idx, k: Idx) -> Read:
            if not self.weights:
                return at(product.right, 0, column, k)
            return Read(
                self.weights, (*batch, *((column, k) if core.is_depth_last else (k, column)))
            )

        right_shape = (self.shape[1], product.depth)
        if self.weights:
            right_shape = (self.grid[-1] * core.tile.columns, self.steps * core.depth)
        left_cast, right_cast = (
            partial(to_core, thread, core, chains[read]) for read in (product.left, product.right)
        )
        left = matrix_of(
            thread,
            self.shape[0],
            product.depth,
            lambda row, k: at(product.left, row, 0, k),
            left_cast,
            allows_vectors,
        )
        right = matrix_of(thread, *right_shape, right_at, right_cast, allows_vectors)

        zero = thread.machine.constant(0, stage.outputs[0].dtype).broadcast(core.lanes)
        start = zero if self.parts else thread.starts(stage, core.lanes)[0]
        sums, count = [start] * len(core.positions(thread.number)), self.steps // self.config.splits
        sums = accumulate(thread, core, (left, right), corner, count, sums, skipped=split * count)
        for row, column, total in each_sum(thread, core, sums, corner, self.shape, allows_vectors):
            index = self._index(batch, row, column)
            if self.parts:
                thread.storage[self.parts].store((split, *index), total)
            else:
                thread.finish(self.nest, index, [total])

    def _add_parts(self, thread: GpuThread, position: Idx) -> None:
        assert self.parts
        index, parts = delinearize(position, self.extents), thread.storage[self.parts]
        start = thread.starts(self.stage, 1)
        sums = fold_reduction(
            self.stage, [self.config.splits], start, lambda i, s: [s[0] + parts.load((*i, *index))]
        )
        thread.finish(self.nest, index, sums)
