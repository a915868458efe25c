"""3x3 convolutions of stride 1 by Winograd's method, which needs far fewer multiplications.

The image is cut into overlapping tiles, each of which gives `m` by `m` outputs. Transformed, a
tile has `(m + 2)**2` points, and at each point the convolution is one plain matrix product. The
weights are transformed at compile time, and grow by `(m + 2)**2 / 9`.

A tile that the method would get wrong is computed directly, so the plain weights are kept too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from baton.ir.index import greatest, is_open, least, typical
from baton.passes.codegen.cpu.knobs import winograd_knobs
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.registers import RegisterTile, most_rows, tile_cycles
from baton.passes.codegen.cpu.streams import Stream, unrolled_fold
from baton.passes.codegen.cpu.tiling import Shares, Tiling, opaque
from baton.passes.codegen.cpu.winograd_limits import MOST_CHANNELS, suits_filters, suits_tile
from baton.passes.codegen.cpu.winograd_methods import METHODS, Line, Transform
from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Number,
    all_of,
    ceil_div,
    constant,
    delinearize,
    fold,
    less,
    linearize,
    loop,
    loops,
    when,
    within,
)
from baton.passes.codegen.emit.numbers import BOOL, FLOAT32
from baton.passes.codegen.kernels.nests import is_empty
from baton.passes.codegen.kernels.placement import Nest, through_moves, without_reshapes
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.product import Product, gather
from baton.passes.codegen.kernels.stages import Array, Pad, Read, indices_of
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_sums
from baton.passes.codegen.plan.arena import ALIGNMENT

# What a core gets from main memory in a cycle. Large weights come from there on every run.
_BYTES_PER_CYCLE = 8

# With fewer blocks than this, threads do better to share out the panels.
_FEWEST_FUSED_BLOCKS = 4
_OPEN_BLOCK_TILES = 72

_FILTERS_AT_ONCE = 512


@dataclass(frozen=True)
class WinogradConfig:
    """The method's size and the register tile. A job is `block` tiles, and if `is_fused` it also
    transforms their inputs, which then stay in its cache."""

    size: int
    tile: RegisterTile
    block: int
    is_fused: bool


@dataclass(frozen=True)
class Convolution:
    """A 3x3 convolution of stride 1. `inputs` and `outputs` count the channels of one group."""

    product: Product
    weights: Read
    batch: Idx
    height: Idx
    width: Idx
    groups: int
    inputs: int
    outputs: int

    def grid(self, size: int) -> tuple[Idx, Idx, Idx]:
        return self.batch, ceil_div(self.height, size), ceil_div(self.width, size)

    def usual_tiles(self, size: int) -> int:
        return max(typical(math.prod(self.grid(size))), 1)

    def one_block(self, size: int) -> int:
        """A block that holds all the tiles, or if their number is open, well over the usual."""
        tiles = self.usual_tiles(size)
        return max(tiles, _OPEN_BLOCK_TILES) if is_open(math.prod(self.grid(size))) else tiles

    def filters(self, data: np.ndarray) -> np.ndarray:
        """The weights' data as [group, 3, 3, input, output]."""
        stage = self.product.stage
        *group, output = stage.symbols[3:]
        filters = gather(data, self.weights, [*group, *stage.inner, output])
        return filters if group else filters[None]


def match_convolution(product: Product) -> Convolution | None:
    """The convolution, if `product` is one of stride 1 with constant 3x3 filters."""
    stage, left, weights = product.stage, product.left, through_moves(product.right)
    if is_empty(stage) or any(map(is_open, (*stage.shape[3:], *stage.extents))):
        return None
    if len(stage.shape) not in (4, 5) or product.depths[:-1] != [3, 3]:
        return None
    if not weights.array.is_constant:
        return None
    (n, h, w, *group, _), (i, j, c) = indices_of(stage.symbols), indices_of(stage.inner)
    inputs = product.depths[-1]
    if left.index != (n, h + i, w + j, sum(group) * inputs + c):
        return None
    if product.column != len(stage.shape) - 1 or not set(product.batch) <= {3}:
        return None
    if product.padding:
        pad, read = product.padding
        if read != left or pad.source.shape[-1] != pad.shape[-1]:
            return None
    (batch, height, width), (*groups, outputs) = stage.shape[:3], map(typical, stage.shape[3:])
    return Convolution(product, weights, batch, height, width, math.prod(groups), inputs, outputs)


def match_winograd(workspace: CpuWorkspace, product: Product) -> Convolution | None:
    """The convolution, if `product` is one that Winograd's method can compute."""
    dtypes = {product.stage.outputs[0].dtype, product.left.array.dtype, product.right.array.dtype}
    if workspace.strict_math or dtypes != {FLOAT32} or not (found := match_convolution(product)):
        return None
    return found if workspace.lanes(FLOAT32) <= found.inputs <= MOST_CHANNELS else None


def is_faster(workspace: CpuWorkspace, convolution: Convolution) -> bool:
    best = min(_cycles(workspace, convolution, size) for size in METHODS)
    return best < 0.85 * _cycles(workspace, convolution, 1)


def suits_weights(workspace: CpuWorkspace, convolution: Convolution) -> bool:
    weights = workspace.kernel.constants[convolution.weights.array]
    return all(suits_filters(convolution.filters(each)) for each in weights)


def _register_tile(workspace: CpuWorkspace) -> RegisterTile:
    panel = workspace.target.vector_registers // 8
    return RegisterTile(most_rows(workspace.target, panel), panel)


def _cycles(workspace: CpuWorkspace, convolution: Convolution, size: int) -> float:
    """The estimated cycles for one group, with tiles of this size. Size 1 is the direct method."""
    inputs, outputs, lanes = convolution.inputs, convolution.outputs, workspace.lanes(FLOAT32)
    tiles, points = convolution.usual_tiles(size), (size + 2) ** 2
    vectors = ceil_div(outputs, lanes)
    products = tile_cycles(_register_tile(workspace), tiles, vectors) * points * (inputs + 4)
    streaming = points * inputs * outputs * FLOAT32.itemsize / _BYTES_PER_CYCLE
    transforms = 4 * points * tiles * (ceil_div(inputs, lanes) + vectors)
    return max(products, streaming) + transforms * (size > 1)


def default_config(workspace: CpuWorkspace, convolution: Convolution) -> WinogradConfig:
    size = min(METHODS, key=partial(_cycles, workspace, convolution))
    tile, tiles = _register_tile(workspace), convolution.usual_tiles(size)
    cache = workspace.target.cache_bytes(2)
    tile_bytes = (size + 2) ** 2 * convolution.inputs * FLOAT32.itemsize
    # Each block reads all the weights, and each panel reads the block's transformed inputs. So a
    # block is as large as the cache has room for, unless the weights themselves fit there.
    room = 0 if tile_bytes * convolution.outputs <= cache else cache * 5 // 8
    block = max(room // tile_bytes // tile.rows, 3) * tile.rows
    is_fused = ceil_div(tiles, block) * convolution.groups >= _FEWEST_FUSED_BLOCKS
    return WinogradConfig(size, tile, block if is_fused else convolution.one_block(size), is_fused)


def _config(workspace: CpuWorkspace, convolution: Convolution) -> WinogradConfig:
    tiles = convolution.usual_tiles(min(METHODS))
    vectors = ceil_div(convolution.outputs, workspace.lanes(FLOAT32))
    knobs = partial(winograd_knobs, workspace.target, convolution.product, tiles, vectors)
    return workspace.chooser.choose(default_config(workspace, convolution), knobs)


@dataclass(frozen=True)
class Block:
    """`count` tiles of one group from `first` on, whose transformed inputs start at `slot`."""

    group: Idx
    first: Idx
    count: Idx
    slot: Idx


class Winograd:
    def __init__(self, workspace: CpuWorkspace, nest: Nest, convolution: Convolution) -> None:
        self.nest, self.convolution = nest, convolution
        self.flushes = workspace.flushes_subnormals
        self.config = config = _config(workspace, convolution)
        self.method = METHODS[config.size]
        self.points, self.channels = self.method.span**2, convolution.inputs
        self.lanes = workspace.lanes(FLOAT32)
        self.width = config.tile.panel * self.lanes
        self.columns = Tiling.by_size(convolution.outputs, self.width)
        held = self._reserve_blocks(workspace, FLOAT32, FLOAT32)
        self.is_direct = workspace.reserve(Array((held,), BOOL), is_private=config.is_fused)
        both_axes = np.kron(self.method.filter_matrix, self.method.filter_matrix)
        self.weights = self._prepare_panels(workspace, both_axes)
        self.plain_weights = self._prepare_panels(workspace, np.eye(9), is_spare=True)
        self.pad = convolution.product.left.array.producer
        fill = self.pad.value if isinstance(self.pad, Pad) else 0
        self.zeros = workspace.padding(self.channels, fill, FLOAT32)
        self.launches = self._launches()

    def _reserve_blocks(self, workspace: CpuWorkspace, inputs: np.dtype, sums: np.dtype) -> Idx:
        """Cuts the tiles into blocks, and reserves memory for their transformed inputs and their
        sums. Returns how many tiles' inputs are held at once."""
        config, groups = self.config, self.convolution.groups
        self.grid = [opaque(n) for n in self.convolution.grid(config.size)]
        self.tiles = math.prod(self.convolution.grid(config.size))
        # One block or an even number, since cores come in pairs.
        blocks = ceil_div(self.tiles, config.block)
        blocks += least(greatest(blocks - 1, 0), blocks * groups % 2)
        if isinstance(self.tiles, int):
            count = min(typical(blocks), self.tiles)
            self.blocks = Shares(self.tiles, count, ceil_div(self.tiles, count))
        else:
            self.blocks = Shares(self.tiles, opaque(blocks), config.block)

        # The last register tile of an open block may reach past it, and its sums are not used.
        spare = config.tile.rows * is_open(self.tiles)
        held = (self.blocks.largest if config.is_fused else groups * self.tiles) + spare
        # An odd number of cache lines between points keeps them out of each other's sets.
        line = ALIGNMENT // inputs.itemsize
        stride = (ceil_div(held * self.channels, line) // 2 * 2 + 1) * line
        array = Array((self.points * stride,), inputs)
        self.inputs = workspace.reserve(array, is_private=config.is_fused)
        self.point_stride = opaque(stride)
        array = Array((self.blocks.largest + spare, self.points, self.width), sums)
        self.sums = workspace.reserve(array, is_private=True)
        return held

    def _prepare_panels(
        self, workspace: CpuWorkspace, transform: np.ndarray, is_spare: bool = False
    ) -> Array:
        """The weights as [group, panel, point, input, output]. `transform` maps taps to points."""
        convolution = self.convolution
        shape = (convolution.groups, self.columns.count, len(transform), self.channels, self.width)

        def pack(data: np.ndarray) -> np.ndarray:
            filters, panels = convolution.filters(data), np.zeros(shape, FLOAT32)
            # Small products stay in the cache, and BLAS wakes no threads for them.
            count = max(_FILTERS_AT_ONCE // self.width, 1)
            for group, panel, piece in np.ndindex(*shape[:2], ceil_div(self.channels, count)):
                inputs = slice(piece * count, (piece + 1) * count)
                part = filters[group, ..., inputs, panel * self.width : (panel + 1) * self.width]
                points = transform @ part.astype(np.float64).reshape(9, -1)
                place = panels[group, panel, :, inputs, : part.shape[-1]]
                place[...] = points.reshape(place.shape)
            return panels

        source = convolution.weights.array
        return workspace.prepare(shape, FLOAT32, source, pack, convolution.product.stage, is_spare)

    def _launches(self) -> list[CpuLaunch]:
        groups, blocks, columns = self.convolution.groups, self.blocks, self.columns

        def fused(thread: CpuThread, _origin: Position, job: Idx) -> None:
            group, block = delinearize(job, [groups, blocks.count])
            for first, count in blocks.at(block):
                with thread.mode.flushing(self.flushes), loop(count) as tile:
                    self._transform_input(thread, group, first + tile, tile)
                for column, width in columns.each():
                    self._panel(thread, Block(group, first, count, 0), column, width)

        def inputs(thread: CpuThread, _origin: Position, job: Idx) -> None:
            group, tile = delinearize(job, [groups, self.tiles])
            with thread.mode.flushing(self.flushes):
                self._transform_input(thread, group, tile, job)

        def panels(thread: CpuThread, _origin: Position, job: Idx) -> None:
            group, block, panel = delinearize(job, [groups, blocks.count, columns.count])
            for first, count in blocks.at(block):
                for column, width in columns.at(panel):
                    self._panel(
                        thread,
                        Block(group, first, count, group * self.tiles + first),
                        column,
                        width,
                    )

        name = f"winograd F({self.method.size},3)"
        tile_work = 4 * self.points * self.channels / self.lanes
        usual = min(blocks.largest, self.convolution.usual_tiles(self.method.size))
        panel_work = self.points * self.channels * usual * self.config.tile.panel / 2
        if self.config.is_fused:
            work = panel_work * columns.count
            return [CpuLaunch(name, groups * blocks.count, work, fused, configs=[self.config])]
        return [
            CpuLaunch("input transform", groups * self.tiles, tile_work, inputs),
            CpuLaunch(
                name,
                groups * blocks.count * columns.count,
                panel_work,
                panels,
                configs=[self.config],
            ),
        ]

    def _corner(self, tile: Idx) -> tuple[Idx, Idx, Idx]:
        image, down, across = delinearize(tile, self.grid)
        return image, down * self.method.size, across * self.method.size

    def _exists(self, row: Idx, column: Idx) -> Condition:
        """Whether an output is inside the result. The last tiles hang over its edges."""
        return all_of(less(row, self.convolution.height), less(column, self.convolution.width))

    def _both_axes(
        self, thread: CpuThread, transform: Transform, column: Callable[[int], Line]
    ) -> Iterator[Line]:
        """The rows of a transformed tile, one at a time, so that few values are alive at once."""
        multiply_add = thread.machine.multiply_add
        columns = [transform(column(j), multiply_add) for j in range(self.method.span)]
        return (transform(row, multiply_add) for row in zip(*columns, strict=True))

    def _pixel(self, thread: CpuThread, index: Position) -> Pointer:
        """The address of an input pixel's channels, or of zeros if it is outside the image."""
        array = self.convolution.product.left.array
        if isinstance(self.pad, Pad):
            array, index = self.pad.source, self.pad.source_index(index)
        start = thread.pointers[without_reshapes(array)] + linearize(index, array.shape)
        is_inside = all_of(*map(within, index[:3], array.shape))
        return start.or_else(is_inside, thread.pointers[self.zeros])

    def _transform_input(self, thread: CpuThread, group: Idx, tile: Idx, slot: Idx) -> None:
        (image, top, left), span = self._corner(tile), range(self.method.span)
        channel = group * self.channels
        pixels = [
            [self._pixel(thread, (image, top + i, left + j, channel)) for i in span] for j in span
        ]
        outputs = range(self.method.size)
        exists = [[self._exists(top + i, left + j) for i in outputs] for j in outputs]
        suits = suits_tile(thread, pixels, exists, self.channels, self.lanes)
        thread.pointers[self.is_direct].store(slot, ~suits)
        destination = thread.pointers[self.inputs] + slot * self.channels
        for start, lanes in Tiling.by_size(self.channels, self.lanes).each():
            along = start + thread.lane(lanes)
            column = partial(_load_column, pixels, along)
            rows = self._both_axes(thread, self.method.transform_input, column)
            for point, value in enumerate(value for row in rows for value in row):
                destination.store(point * self.point_stride + along, value)

    def _panel(self, thread: CpuThread, block: Block, column: Idx, width: int) -> None:
        rows, vectors = (
            Tiling.of_share(block.count, self.config.tile.rows),
            thread.vectors(0, width, self.lanes),
        )
        matrix_size = self.channels * self.width
        with (
            thread.mode.flushing(self.flushes),
            loop(self.points) as point,
            loop(rows.count) as number,
        ):
            matrix = (block.group, column // self.width, point, 0, 0)
            right = thread.pointers[self.weights] + linearize(matrix, self.weights.shape)
            following = Stream(right + matrix_size, matrix_size, (number,), (rows.count,))
            for row, height in rows.at(number):
                offset = point * self.point_stride + (block.slot + row) * self.channels
                sums = self._multiply(
                    thread, thread.pointers[self.inputs] + offset, right, height, width, following
                )
                places = ((row + i, point, along) for i in range(height) for along, _ in vectors)
                for place, total in zip(places, sums, strict=True):
                    thread.memory(self.sums).store(place, total)
        with loop(block.count) as tile:
            is_direct = thread.pointers[self.is_direct].load(block.slot + tile)
            with when(~is_direct):
                for start, lanes in Tiling.by_size(width, self.lanes).each():
                    self._transform_output(thread, block, tile, column, start + thread.lane(lanes))
            with when(is_direct):
                self._convolve_directly(thread, block, tile, column, width)

    def _convolve_directly(
        self, thread: CpuThread, block: Block, tile: Idx, column: Idx, width: int
    ) -> None:
        """One tile of one panel by the convolution's definition, a row of outputs at a time."""
        (image, top, left), size = self._corner(block.first + tile), self.method.size
        memory, vectors = thread.memory(self.sums), thread.vectors(0, width, self.lanes)
        panel = (block.group, column // self.width)

        def add_tap(row: Idx, tap: Position, sums: list[Number]) -> list[Number]:
            corners = ((image, row + tap[0], left + j + tap[1]) for j in range(size))
            pixels = [self._pixel(thread, (*at, block.group * self.channels)) for at in corners]

            def step(k: Idx, sums: list[Number]) -> list[Number]:
                place = (*panel, linearize(tap, (3, 3)), k)
                weights = [thread.memory(self.plain_weights).load((*place, a)) for a, _ in vectors]
                return _add_products(thread, [pixel.load(k) for pixel in pixels], weights, sums)

            return fold(self.channels, sums, step)

        zeros = [constant(0, FLOAT32, lanes) for _ in range(size) for _, lanes in vectors]
        with thread.mode.flushing(self.flushes), loop(size) as i:
            places = ((tile, i * size + j, along) for j in range(size) for along, _ in vectors)
            sums = fold_sums((3, 3), zeros, partial(add_tap, top + i), self.channels)
            for place, total in zip(places, sums, strict=True):
                memory.store(place, total)
        # The sums pass through memory, so that the epilogue's code is emitted just once more.
        with loops((size, size)) as (i, j), when(self._exists(top + i, left + j)):
            for start, lanes in Tiling.by_size(width, self.lanes).each():
                along = start + thread.lane(lanes)
                index = (image, top + i, left + j, *self._channel(block, column + along))
                thread.finish(self.nest, index, [memory.load((tile, i * size + j, along))])

    def _channel(self, block: Block, output: Idx) -> Position:
        """The result's index along its channels, which have an axis for the group if need be."""
        return (block.group, output)[-(len(self.nest.shape) - 3) :]

    def _multiply(
        self,
        thread: CpuThread,
        left: Pointer,
        right: Pointer,
        height: int,
        width: int,
        following: Stream,
    ) -> list[Number]:
        vectors = thread.vectors(0, width, self.lanes)

        def step(k: Idx, sums: list[Number]) -> list[Number]:
            weights = [right.load(k * self.width + along) for along, _ in vectors]
            elements = (left.load(i * self.channels + k) for i in range(height))
            return _add_products(thread, elements, weights, sums)

        zeros = [constant(0, FLOAT32, lanes) for _ in range(height) for _, lanes in vectors]
        return unrolled_fold(self.channels, zeros, step, [following])

    def _transform_output(
        self, thread: CpuThread, block: Block, tile: Idx, column: Idx, along: Idx
    ) -> None:
        (image, top, left), span = self._corner(block.first + tile), self.method.span
        channel = self._channel(block, column + along)

        def sums(j: int) -> Line:
            return [thread.memory(self.sums).load((tile, i * span + j, along)) for i in range(span)]

        for i, row in enumerate(self._both_axes(thread, self.method.transform_output, sums)):
            with when(less(top + i, self.convolution.height)):
                for j, total in enumerate(row):
                    with when(less(left + j, self.convolution.width)):
                        thread.finish(self.nest, (image, top + i, left + j, *channel), [total])


def _add_products(
    thread: CpuThread, elements: Iterable[Number], weights: Sequence[Number], sums: Sequence[Number]
) -> list[Number]:
    """Adds each element times each vector of weights to a sum of its own."""
    pairs = ((element, weight) for element in elements for weight in weights)
    return [thread.machine.multiply_add(*pair, s) for pair, s in zip(pairs, sums, strict=True)]


def _load_column(pixels: Sequence[Sequence[Pointer]], along: Idx, j: int) -> Line:
    return [pixel.load(along) for pixel in pixels[j]]
