"""What Winograd's convolutions of floats and of integers share: blocks of tiles, and their jobs.

A job transforms the inputs of a block of tiles, or finds them transformed by an earlier launch. It
then multiplies them by a panel of the weights, and transforms the sums into outputs.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from baton.ir.index import greatest, is_open, least, typical
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.tiling import Shares, Tiling, opaque
from baton.passes.codegen.cpu.winograd_convolutions import Convolution, WinogradConfig
from baton.passes.codegen.cpu.winograd_methods import Line, Method, Transform
from baton.passes.codegen.emit import (
    Idx,
    all_of,
    ceil_div,
    delinearize,
    less,
    linearize,
    loop,
    when,
    within,
)
from baton.passes.codegen.kernels.placement import Nest, without_reshapes
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.stages import Array, Pad
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.plan.arena import ALIGNMENT


@dataclass(frozen=True)
class Block:
    """`count` tiles of one group from `first` on, whose transformed inputs start at `slot`."""

    group: Idx
    first: Idx
    count: Idx
    slot: Idx


class WinogradBlocks(ABC):
    """The base of both templates. A subclass gives its dtypes, its weights and its products."""

    pixel_dtype: np.dtype
    input_dtype: np.dtype
    """The dtype of the transformed inputs."""
    sum_dtype: np.dtype
    flushes = False
    """Whether subnormal floats count as zero."""

    def __init__(
        self,
        workspace: CpuWorkspace,
        nest: Nest,
        convolution: Convolution,
        config: WinogradConfig,
        method: Method,
    ) -> None:
        self.nest, self.convolution, self.config, self.method = nest, convolution, config, method
        self.points, self.channels = method.span**2, convolution.inputs
        self.lanes = workspace.lanes(self.sum_dtype)
        self.width = config.tile.panel * self.lanes
        self.columns = Tiling.by_size(convolution.outputs, self.width)
        self._reserve_blocks(workspace)
        self._prepare(workspace)
        self.pad = convolution.product.left.array.producer
        fill = self.pad.value if isinstance(self.pad, Pad) else 0
        self.zeros = workspace.padding(self.channels, fill, self.pixel_dtype)

    @abstractmethod
    def _prepare(self, workspace: CpuWorkspace) -> None:
        """Prepares the weights, and reserves any memory that only this template needs."""

    @abstractmethod
    def _transform_input(self, thread: CpuThread, group: Idx, tile: Idx, slot: Idx) -> None:
        """Emits the transform of one tile's inputs, into the place `slot` of `self.inputs`."""

    @abstractmethod
    def _panel(self, thread: CpuThread, block: Block, column: Idx, width: int) -> None:
        """Emits a block's outputs for the `width` channels from `column` on."""

    def _reserve_blocks(self, workspace: CpuWorkspace) -> None:
        """Cuts the tiles into blocks, and reserves memory for their inputs and their sums."""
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
        self.slots = (self.blocks.largest if config.is_fused else groups * self.tiles) + spare
        """How many tiles' transformed inputs are held at once."""
        # An odd number of cache lines between points keeps them out of each other's sets.
        line = ALIGNMENT // self.input_dtype.itemsize
        stride = (ceil_div(self.slots * self.channels, line) // 2 * 2 + 1) * line
        array = Array((self.points * stride,), self.input_dtype)
        self.inputs = workspace.reserve(array, is_private=config.is_fused)
        self.point_stride = opaque(stride)
        array = Array((self.blocks.largest + spare, self.points, self.width), self.sum_dtype)
        self.sums = workspace.reserve(array, is_private=True)

    def launches(self) -> list[CpuLaunch]:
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
                    slot = group * self.tiles + first
                    self._panel(thread, Block(group, first, count, slot), column, width)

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
        """The image, the row and the column at which a tile starts."""
        image, down, across = delinearize(tile, self.grid)
        return image, down * self.method.size, across * self.method.size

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

    def _tile_pixels(self, thread: CpuThread, group: Idx, corner: Position) -> list[list[Pointer]]:
        """The addresses of a tile's input pixels, column by column."""
        (image, top, left), span = corner, range(self.method.span)
        channel = group * self.channels
        return [
            [self._pixel(thread, (image, top + i, left + j, channel)) for i in span] for j in span
        ]

    def _store_inputs(
        self, thread: CpuThread, destination: Pointer, along: Idx, column: Callable[[int], Line]
    ) -> None:
        """Transforms the channels `along` of a tile, whose pixels `column(j)` loads."""
        rows = self._both_axes(thread, self.method.transform_input, column)
        for point, value in enumerate(value for row in rows for value in row):
            destination.store(point * self.point_stride + along, value)

    def _channel(self, block: Block, output: Idx) -> Position:
        """The result's index along its channels, which have an axis for the group if need be."""
        return (block.group, output)[-(len(self.nest.shape) - 3) :]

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
