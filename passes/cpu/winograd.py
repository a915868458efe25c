"""3x3 convolutions of stride 1 by Winograd's method, which needs far fewer multiplications.

The image is cut into overlapping tiles, each of which gives `m` by `m` outputs. Transformed, a
tile has `(m + 2)**2` points, and at each point the convolution is one plain matrix product. The
weights are transformed at compile time, and grow by `(m + 2)**2 / 9`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from baton.passes.cpu.matmul import iterations_of, prefetch_share, unrolled_fold
from baton.passes.cpu.registers import RegisterTile, most_rows, tile_cycles
from baton.passes.cpu.schedule import Phase, Task, Workspace
from baton.passes.cpu.tiling import Tiling
from baton.passes.emit import (
    Idx,
    Number,
    all_of,
    ceil_div,
    constant,
    delinearize,
    less,
    linearize,
    loop,
    when,
    within,
)
from baton.passes.emit.numbers import FLOAT32
from baton.passes.kernels.placement import Nest, through_moves, without_reshapes
from baton.passes.kernels.pointers import Pointer
from baton.passes.kernels.product import Product, gather
from baton.passes.kernels.stages import Array, Pad, Read, indices_of
from baton.passes.kernels.steps import Position

type Line = Sequence[Number]
type MultiplyAdd = Callable[[Number, float, Number], Number]

# What a core gets from main memory in a cycle. Large weights come from there on every run.
_BYTES_PER_CYCLE = 5


def _input_2(d: Line, _: MultiplyAdd) -> Line:
    return d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]


def _output_2(m: Line, _: MultiplyAdd) -> Line:
    return m[0] + m[1] + m[2], m[1] - m[2] + m[3]


def _input_4(d: Line, mad: MultiplyAdd) -> Line:
    even_1, odd_1 = mad(d[2], -4, d[4]), mad(d[1], -4, d[3])
    even_2, odd_2 = d[4] - d[2], d[3] - d[1]
    first, last = mad(d[0] - d[2], 4, even_2), mad(odd_2, -4, d[5] - d[3])
    return (
        first,
        even_1 + odd_1,
        even_1 - odd_1,
        mad(odd_2, 2, even_2),
        mad(odd_2, -2, even_2),
        last,
    )


def _output_4(m: Line, mad: MultiplyAdd) -> Line:
    even_1, odd_1, even_2, odd_2 = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return (
        m[0] + even_1 + even_2,
        mad(odd_2, 2, odd_1),
        mad(even_2, 4, even_1),
        mad(odd_2, 8, odd_1) + m[5],
    )


@dataclass(frozen=True)
class _Method:
    """The filter is a polynomial, evaluated at `points` and at infinity, and then scaled."""

    size: int
    points: Sequence[int]
    scales: Sequence[float]
    transform_input: Callable[[Line, MultiplyAdd], Line]
    transform_output: Callable[[Line, MultiplyAdd], Line]

    @property
    def span(self) -> int:
        return self.size + 2

    @property
    def filter_matrix(self) -> np.ndarray:
        finite = np.vander(self.points, 3, increasing=True) * np.array(self.scales)[:, None]
        return np.vstack([finite, [0, 0, 1]])


_METHODS = {
    2: _Method(2, (0, 1, -1), (1, 1 / 2, 1 / 2), _input_2, _output_2),
    4: _Method(4, (0, 1, -1, 2, -2), (1 / 4, -1 / 6, -1 / 6, 1 / 24, 1 / 24), _input_4, _output_4),
}


@dataclass(frozen=True)
class WinogradConfig:
    """A job is `block` tiles. If `is_fused`, it also transforms their inputs, into its cache."""

    size: int
    tile: RegisterTile
    block: int
    is_fused: bool


@dataclass(frozen=True)
class Convolution:
    product: Product
    weights: Read
    shape: tuple[int, ...]  # of the result: batch, height, width and channels
    channels: int
    config: WinogradConfig


def match_winograd(workspace: Workspace, product: Product) -> Convolution | None:
    """The convolution, if `product` is one that Winograd's method makes faster."""
    stage, weights = product.stage, through_moves(product.right)
    if workspace.strict_math or len(stage.shape) != 4 or product.depths[:-1] != [3, 3]:
        return None
    (n, h, w, _), (i, j, c) = indices_of(stage.symbols), indices_of(stage.inner)
    dtypes = {stage.outputs[0].dtype, product.left.array.dtype, weights.array.dtype}
    if product.left.index != (n, h + i, w + j, c) or product.batch or product.column != 3:
        return None
    if dtypes != {FLOAT32} or not weights.array.is_constant:
        return None
    if product.padding and (product.padding[1] != product.left or product.padding[0].before[-1]):
        return None
    shape = tuple(extent for extent in stage.shape if isinstance(extent, int))
    channels = product.depths[-1]
    if product.padding and product.padding[0].source.shape[-1] != channels:
        return None
    config = _default_config(workspace, shape, channels)
    return Convolution(product, weights, shape, channels, config) if config else None


def _default_config(
    workspace: Workspace, shape: Sequence[int], channels: int
) -> WinogradConfig | None:
    batch, height, width, outputs = shape
    target, lanes = workspace.target, workspace.lanes(FLOAT32)
    vectors, panel = ceil_div(outputs, lanes), target.vector_registers // 8
    tile = RegisterTile(most_rows(target, panel), panel)

    def count(size: int) -> int:
        return batch * ceil_div(height, size) * ceil_div(width, size)

    def cycles(size: int) -> float:
        points = (size + 2) ** 2 if size > 1 else 9
        products = tile_cycles(tile, count(size), vectors) * points * (channels + 4)
        streaming = points * channels * outputs * FLOAT32.itemsize / _BYTES_PER_CYCLE
        transforms = 4 * points * count(size) * (ceil_div(channels, lanes) + vectors)
        return max(products, streaming) + transforms * (size > 1)

    size = min(_METHODS, key=cycles)
    if channels < lanes or cycles(size) > 0.85 * cycles(1):
        return None
    # A block's transformed inputs are read once for each panel, so they should stay in the cache.
    tile_bytes = (size + 2) ** 2 * channels * FLOAT32.itemsize
    block = max(target.cache_bytes(2) * 5 // 8 // tile_bytes // tile.rows, 3) * tile.rows
    blocks = ceil_div(count(size), block)
    return WinogradConfig(size, tile, block if blocks > 3 else count(size), is_fused=blocks > 3)


class Winograd:
    def __init__(self, workspace: Workspace, nest: Nest, convolution: Convolution) -> None:
        self.nest, self.convolution, self.config = nest, convolution, convolution.config
        self.method = _METHODS[self.config.size]
        self.points, self.channels = self.method.span**2, convolution.channels
        batch, height, width, self.outputs = convolution.shape
        self.grid = [batch, ceil_div(height, self.method.size), ceil_div(width, self.method.size)]
        self.lanes = workspace.lanes(FLOAT32)
        self.width = self.config.tile.panel * self.lanes
        self.columns = Tiling.by_size(self.outputs, self.width)
        self.blocks = self._blocks(math.prod(self.grid))

        held = self.blocks.largest if self.config.is_fused else math.prod(self.grid)
        # An odd number of cache lines between points keeps them out of each other's sets.
        self.point_stride = (ceil_div(held * self.channels, 16) | 1) * 16
        inputs = Array((self.points * self.point_stride,), FLOAT32)
        self.inputs = workspace.reserve(inputs, is_private=self.config.is_fused)
        sums = Array((self.blocks.largest, self.points, self.width), FLOAT32)
        self.sums = workspace.reserve(sums, is_private=True)
        shape = (self.columns.count, self.points, self.channels, self.width)
        self.weights = workspace.prepare(
            shape, FLOAT32, convolution.weights.array, self._transform_weights
        )
        self.pad = convolution.product.left.array.producer
        self.zeros = workspace.padding(
            self.channels, self.pad.value if isinstance(self.pad, Pad) else 0, FLOAT32
        )
        self.phases = self._phases()

    def _blocks(self, count: int) -> Tiling:
        """An even number of blocks where there are several, since cores come in pairs."""
        blocks = ceil_div(count, self.config.block)
        return Tiling.evenly(count, ceil_div(count, blocks + blocks % 2 if blocks > 1 else 1))

    def _transform_weights(self, data: np.ndarray) -> np.ndarray:
        stage = self.convolution.product.stage
        filters = gather(data, self.convolution.weights, [*stage.inner, stage.symbols[3]])
        both_axes = np.kron(self.method.filter_matrix, self.method.filter_matrix)
        panels = np.zeros((self.columns.count, self.points, self.channels, self.width), FLOAT32)
        with np.errstate(all="ignore"):
            for panel, start in zip(panels, range(0, self.outputs, self.width), strict=True):
                part = filters[..., start : start + self.width].astype(np.float64)
                panel[..., : part.shape[-1]] = (both_axes @ part.reshape(9, -1)).reshape(
                    self.points, self.channels, -1
                )
        return panels

    def _phases(self) -> list[Phase]:
        tile_work = 4 * self.points * self.channels / self.lanes
        panel_work = self.points * self.channels * self.blocks.largest * self.config.tile.panel / 2

        def fused(task: Task, _origin: Position, block: Idx) -> None:
            for first, count in self.blocks.at(block):
                with loop(count) as tile:
                    self._transform_input(task, first + tile, tile)
                for column, width in self.columns.each():
                    self._panel(task, first, count, 0, column, width)

        def inputs(task: Task, _origin: Position, tile: Idx) -> None:
            self._transform_input(task, tile, tile)

        def panels(task: Task, _origin: Position, job: Idx) -> None:
            block, panel = divmod(job, self.columns.count)
            for first, count in self.blocks.at(block):
                for column, width in self.columns.at(panel):
                    self._panel(task, first, count, first, column, width)

        name = f"winograd F({self.method.size},3)"
        if self.config.is_fused:
            return [Phase(name, self.blocks.count, panel_work * self.columns.count, fused)]
        return [
            Phase("input transform", math.prod(self.grid), tile_work, inputs),
            Phase(name, self.blocks.count * self.columns.count, panel_work, panels),
        ]

    def _corner(self, tile: Idx) -> tuple[Idx, Idx, Idx]:
        image, down, across = delinearize(tile, self.grid)
        return image, down * self.method.size, across * self.method.size

    def _both_axes(
        self,
        task: Task,
        transform: Callable[[Line, MultiplyAdd], Line],
        column: Callable[[int], Line],
    ) -> Iterator[Line]:
        """The rows of a transformed tile, one at a time, so that few values are alive at once."""
        multiply_add = task.machine.multiply_add
        columns = [transform(column(j), multiply_add) for j in range(self.method.span)]
        return (transform(row, multiply_add) for row in zip(*columns, strict=True))

    def _pixel(self, task: Task, image: Idx, down: Idx, across: Idx) -> Pointer:
        """The last tiles hang over the edge, and read padding there too."""
        index: Position
        array, index = self.convolution.product.left.array, (image, down, across, 0)
        if isinstance(self.pad, Pad):
            array, index = self.pad.source, self.pad.source_index(index)
        start = task.pointers[without_reshapes(array)] + linearize(index, array.shape)
        is_inside = all_of(*map(within, index, array.shape))
        return start.or_else(is_inside, task.pointers[self.zeros])

    def _transform_input(self, task: Task, tile: Idx, slot: Idx) -> None:
        (image, top, left), span = self._corner(tile), range(self.method.span)
        pixels = [[self._pixel(task, image, top + i, left + j) for i in span] for j in span]
        for start, lanes in Tiling.by_size(self.channels, self.lanes).each():
            along = start + task.lane(lanes)
            rows = self._both_axes(
                task, self.method.transform_input, partial(_load_column, pixels, along)
            )
            for point, value in enumerate(value for row in rows for value in row):
                task.pointers[self.inputs].store(
                    point * self.point_stride + slot * self.channels + along, value
                )

    def _panel(
        self, task: Task, first: Idx, count: int, slot: Idx, column: Idx, width: int
    ) -> None:
        panel_size = self.points * self.channels * self.width
        panel = task.pointers[self.weights] + column // self.width * panel_size
        rows = Tiling.evenly(count, self.config.tile.rows)
        with loop(self.points) as point, loop(rows.count) as tile:
            for row, height in rows.at(tile):
                left = task.pointers[self.inputs] + (
                    point * self.point_stride + (slot + row) * self.channels
                )
                right = panel + point * self.channels * self.width
                sums = self._multiply(task, left, right, height, width, (tile, rows.count))
                places = (
                    (i, along)
                    for i in range(height)
                    for along, _ in task.vectors(0, width, self.lanes)
                )
                for (i, along), total in zip(places, sums, strict=True):
                    task.memory(self.sums).store((row + i, point, along), total)
        with loop(count) as tile:
            for start, lanes in Tiling.by_size(width, self.lanes).each():
                self._transform_output(task, first + tile, tile, column, start + task.lane(lanes))

    def _multiply(
        self,
        task: Task,
        left: Pointer,
        right: Pointer,
        height: int,
        width: int,
        share: tuple[Idx, int],
    ) -> list[Number]:
        vectors = task.vectors(0, width, self.lanes)
        matrix_size, counts = self.channels * self.width, [share[1], iterations_of(self.channels)]

        def step(k: Idx, sums: list[Number]) -> list[Number]:
            weights = [right.load(k * self.width + along) for along, _ in vectors]
            following: list[Number] = []
            for i in range(height):
                element = left.load(i * self.channels + k)
                for weight in weights:
                    following.append(
                        task.machine.multiply_add(element, weight, sums[len(following)])
                    )
            return following

        def prefetch(iteration: Idx) -> None:
            prefetch_share(
                right + matrix_size,
                matrix_size,
                linearize([share[0], iteration], counts),
                math.prod(counts),
            )

        zeros = [constant(0, FLOAT32, lanes) for _ in range(height) for _, lanes in vectors]
        return unrolled_fold(self.channels, zeros, step, prefetch)

    def _transform_output(self, task: Task, tile: Idx, slot: Idx, column: Idx, along: Idx) -> None:
        (image, top, left), span = self._corner(tile), self.method.span
        _, height, width, _ = self.convolution.shape

        def sums(j: int) -> Line:
            return [task.memory(self.sums).load((slot, i * span + j, along)) for i in range(span)]

        for i, row in enumerate(self._both_axes(task, self.method.transform_output, sums)):
            with when(less(top + i, height)):
                for j, total in enumerate(row):
                    with when(less(left + j, width)):
                        task.finish(self.nest, (image, top + i, left + j, column + along), [total])


def _load_column(pixels: Sequence[Sequence[Pointer]], along: Idx, j: int) -> Line:
    return [pixel.load(along) for pixel in pixels[j]]
