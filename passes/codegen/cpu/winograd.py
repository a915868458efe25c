"""3x3 convolutions of stride 1 by Winograd's method, which needs far fewer multiplications.

The image is cut into overlapping tiles, each of which gives `m` by `m` outputs. Transformed, a
tile has `(m + 2)**2` points, and at each point the convolution is one plain matrix product. The
weights are transformed at compile time, and grow by `(m + 2)**2 / 9`.

A tile that the method would get wrong is computed directly, so the plain weights are kept too.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from baton.passes.codegen.cpu.launch import CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.streams import Stream, unrolled_fold
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.cpu.winograd_blocks import Block, WinogradBlocks
from baton.passes.codegen.cpu.winograd_convolutions import Convolution, choose_config
from baton.passes.codegen.cpu.winograd_limits import suits_tile
from baton.passes.codegen.cpu.winograd_methods import METHODS, Line
from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Number,
    all_of,
    ceil_div,
    constant,
    fold,
    less,
    linearize,
    loop,
    loops,
    when,
)
from baton.passes.codegen.emit.numbers import BOOL, FLOAT32
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.stages import Array
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_sums

_FILTERS_AT_ONCE = 512


class Winograd(WinogradBlocks):
    """The template for float32."""

    pixel_dtype = input_dtype = sum_dtype = FLOAT32

    def __init__(self, workspace: CpuWorkspace, nest: Nest, convolution: Convolution) -> None:
        self.flushes, config = workspace.flushes_subnormals, choose_config(workspace, convolution)
        super().__init__(workspace, nest, convolution, config, METHODS[config.size])

    def _prepare(self, workspace: CpuWorkspace) -> None:
        flags = Array((self.slots,), BOOL)
        self.is_direct = workspace.reserve(flags, is_private=self.config.is_fused)
        both_axes = np.kron(self.method.filter_matrix, self.method.filter_matrix)
        self.weights = self._prepare_panels(workspace, both_axes)
        self.plain_weights = self._prepare_panels(workspace, np.eye(9), is_spare=True)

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

    def _exists(self, row: Idx, column: Idx) -> Condition:
        """Whether an output is inside the result. The last tiles hang over its edges."""
        return all_of(less(row, self.convolution.height), less(column, self.convolution.width))

    def _transform_input(self, thread: CpuThread, group: Idx, tile: Idx, slot: Idx) -> None:
        _, top, left = corner = self._corner(tile)
        pixels = self._tile_pixels(thread, group, corner)
        outputs = range(self.method.size)
        exists = [[self._exists(top + i, left + j) for i in outputs] for j in outputs]
        suits = suits_tile(thread, pixels, exists, self.channels, self.lanes)
        thread.pointers[self.is_direct].store(slot, ~suits)
        destination = thread.pointers[self.inputs] + slot * self.channels
        for start, lanes in Tiling.by_size(self.channels, self.lanes).each():
            along = start + thread.lane(lanes)
            self._store_inputs(thread, destination, along, partial(_load_column, pixels, along))

    def _panel(self, thread: CpuThread, block: Block, column: Idx, width: int) -> None:
        rows = Tiling.of_share(block.count, self.config.tile.rows)
        vectors = thread.vectors(0, width, self.lanes)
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


def _add_products(
    thread: CpuThread, elements: Iterable[Number], weights: Sequence[Number], sums: Sequence[Number]
) -> list[Number]:
    """Adds each element times each vector of weights to a sum of its own."""
    pairs = ((element, weight) for element in elements for weight in weights)
    return [thread.machine.multiply_add(*pair, s) for pair, s in zip(pairs, sums, strict=True)]


def _load_column(pixels: Sequence[Sequence[Pointer]], along: Idx, j: int) -> Line:
    return [pixel.load(along) for pixel in pixels[j]]
